// Takes B of a thin GEMM apart, if it only widens what it loads. Its template
// then does that in registers: each weight is used once, so a pass through
// memory for each operation would be nearly all the work.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_NARROW_WEIGHTS_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_NARROW_WEIGHTS_H_

#include <vector>

#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite::cpu::prebuilt {

// Returns nothing, or what takes the place of B: a direct Role::kB for the
// codes; and if those are integers, Role::kBZeroPoints and Role::kBScales. The
// lines of these two count B's vectors along K, and their lanes run along N.
std::vector<Callback> SplitNarrowWeights(const ThinGemm& kernel);

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_NARROW_WEIGHTS_H_
