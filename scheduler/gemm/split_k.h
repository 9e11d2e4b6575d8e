// Split-K: a flattened GEMM with too few tiles for the machine,
//
//   loops [1, 128, 128] reducing [65536]
//
// becomes one whose batch has a matrix for each part of K, and which only
// stores its sums; and a reduction that adds those up and runs the epilogue:
//
//   loops [64, 128, 128] reducing [1024]
//   loops [16384] reducing [64]

#ifndef FERRITE_SCHEDULER_GEMM_SPLIT_K_H_
#define FERRITE_SCHEDULER_GEMM_SPLIT_K_H_

#include <cstdint>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {

// Makes `nest` the first of those, and returns the second. With one part, that
// only runs the epilogue.
ArrangedNest SeparateEpilogue(Nest& nest, int64_t parts, NestProgram& program,
                              const ScheduleContext& context);

Pieces SplitK(const Nest& nest, NestProgram& program,
              const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_SPLIT_K_H_
