// Turns a contraction into the kernel of a template.

#ifndef FERRITE_SCHEDULER_TEMPLATES_H_
#define FERRITE_SCHEDULER_TEMPLATES_H_

#include <optional>
#include <span>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/packing.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {

// Returns the flattened nest, after any that lay out its operands and before
// one that finishes its sums, through temporaries of `program`.
std::vector<Nest> ArrangeContraction(const Nest& nest, NestProgram& program,
                                     ConstantPacker& packer,
                                     const ScheduleContext& context);

// Where a product has symbolic rows that may be few: the number of those rows.
// At most kFewRows of them are for an ordinary reduction.
std::optional<Expr> RowsThatMayBeFew(const Nest& nest,
                                     std::span<const Buffer> buffers,
                                     const ScheduleContext& context);

// The kernel for a flattened nest. It still names the plan's buffers and sizes.
Kernel DraftTemplate(Nest nest, std::span<const Buffer> buffers,
                     const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_TEMPLATES_H_
