// Recognises weights that are integers with a zero point and a scale.

#ifndef FERRITE_SCHEDULER_GEMM_DEQUANTIZATION_H_
#define FERRITE_SCHEDULER_GEMM_DEQUANTIZATION_H_

#include <optional>

#include "ferrite/scheduler/plan/callback.h"

namespace ferrite {

// For Callback::dequantization. The codes must be contiguous; and for a type of
// 16 bits, each vector must be one aligned load.
std::optional<Dequantization> FindDequantization(const Callback& prologue);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_DEQUANTIZATION_H_
