// What both targets' rules for tiling a template start from, and give.

#ifndef FERRITE_SCHEDULER_TEMPLATE_PROBLEM_H_
#define FERRITE_SCHEDULER_TEMPLATE_PROBLEM_H_

#include <cmath>
#include <cstdint>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/slots.h"

namespace ferrite {

struct Problem {
  Problem(const Kernel& kernel, const ScheduleContext& context)
      : batches(context.Hint(kernel.loops.extents[kBatchLoop])),
        rows(context.Hint(kernel.loops.extents[kRowLoop])),
        columns(context.Hint(kernel.loops.extents[kColumnLoop])),
        depth(context.Hint(kernel.loops.extents[kDepthLoop])),
        bytes(ByteSize(OperandTypeOf(kernel))) {}

  // How many tiles the busiest core gets.
  double Rounds(const Tiling& tiling, int cores) const {
    return std::ceil(
        static_cast<double>(batches) *
        RoundUp(DivideUp(rows, tiling.cross_tile), tiling.row_blocks) *
        DivideUp(columns, tiling.vector_tile) / cores);
  }

  int64_t batches, rows, columns, depth;
  int bytes;  // of an operand's element
};

struct TemplateTiling {
  Tiling tiling;
  double cycles = 0;  // an estimate, for comparing ways to do one product
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_TEMPLATE_PROBLEM_H_
