// Moves the norm of a single row into the thin GEMM that reads it. Each tile
// then computes it again while its weights are on their way, which on a GPU
// takes less than a launch.

#ifndef FERRITE_SCHEDULER_GEMM_ROW_NORM_H_
#define FERRITE_SCHEDULER_GEMM_ROW_NORM_H_

#include <optional>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

// `gemm`, with the body of `norm` in place of a load of its only result, which
// it no longer stores. Empty if they are not such a pair.
std::optional<Nest> WithNormInside(const Nest& norm, const Nest& gemm,
                                   const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_ROW_NORM_H_
