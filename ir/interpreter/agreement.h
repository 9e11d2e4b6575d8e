// A comparison as the command makes and reports it.

#ifndef FERRITE_IR_INTERPRETER_AGREEMENT_H_
#define FERRITE_IR_INTERPRETER_AGREEMENT_H_

#include <optional>
#include <string>

#include "ferrite/ir/tensor.h"

namespace ferrite {

// What replaces parts of DefaultTolerance (compare.h).
struct ToleranceOverrides {
  std::optional<double> relative;
  std::optional<double> absolute;
};

struct Agreement {
  bool agrees = true;
  // Such as "2 of 64 elements differ at rtol 0.0001, atol 3e-05; worst: [3, 1]
  // is 0.25, expected 0.5".
  std::string description;
};

// Precondition: the tensors have one type and shape.
Agreement CheckAgreement(const Tensor& actual, const Tensor& expected,
                         const ToleranceOverrides& overrides = {});

}  // namespace ferrite

#endif  // FERRITE_IR_INTERPRETER_AGREEMENT_H_
