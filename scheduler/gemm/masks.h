// Finds what hides keys in the scores of attention.

#ifndef FERRITE_SCHEDULER_GEMM_MASKS_H_
#define FERRITE_SCHEDULER_GEMM_MASKS_H_

#include "absl/functional/function_ref.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {

struct MaskVisitor {
  // Is given a bool that hides a key wherever it is `hidden`, whatever else the
  // scores hold. Returns what is to take its place.
  absl::FunctionRef<int(int condition, bool hidden)> condition;
  // Is given any other term of the scores, which hides a key where it is -inf.
  absl::FunctionRef<void(int term)> term;
};

// Returns the scores `value`, with their conditions replaced.
int VisitMasks(NestBuilder& builder, int value, const MaskVisitor& visitor);

// The same for the scores of a back-to-back GEMM, whose conditions make them
// zero, or make an exponent -inf.
int VisitZeroingMasks(NestBuilder& builder, int value,
                      const MaskVisitor& visitor);

// Masks lie no further than this from the end of the scores.
inline constexpr int kMostMaskDepth = 8;

bool IsConstant(const Instruction& instruction, double value);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_MASKS_H_
