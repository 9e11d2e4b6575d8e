// How a statement is carried out, where that shows in its bits or is worth
// deciding once. Generated and prebuilt kernels choose alike.

#ifndef FERRITE_CODEGEN_CPU_CHOICES_H_
#define FERRITE_CODEGEN_CPU_CHOICES_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu {

// True for a maximum or minimum of floats whose second operand is a constant
// and no NaN. It becomes AtLeast or AtMost.
bool IsClamp(const Code& code, const Instruction& pointwise);

// True for a kScan that RunningSum serves.
bool IsRunningSum(const Instruction& scan);

// For a kNonNegative: true if NonNegative in span-inl.h takes its lane stride.
bool HasShortStride(const Statement& bound);

// The kNonNegatives of which `mask` is the conjunction, if it is one.
std::optional<std::vector<int>> BoundsOf(const Code& code, int mask);

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_CHOICES_H_
