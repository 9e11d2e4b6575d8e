// The scan primitive, on whole tensors.

#ifndef FERRITE_IR_INTERPRETER_SCAN_H_
#define FERRITE_IR_INTERPRETER_SCAN_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {

// Elements are grouped as a tree, so rounding errors grow only with the
// logarithm of the length.
absl::StatusOr<std::vector<Tensor>> Scan(
    const ScalarFunction& combine, std::span<const Tensor* const> operands,
    int axis);

}  // namespace ferrite::interpreter

#endif  // FERRITE_IR_INTERPRETER_SCAN_H_
