// A straight-line function of scalars, which any back end can inline: what a
// scan combines its elements with. subgraph.h makes one from a Graph.

#ifndef FERRITE_IR_SCALAR_FUNCTION_H_
#define FERRITE_IR_SCALAR_FUNCTION_H_

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"

namespace ferrite {

// Values are numbered: first the parameters, then the steps.
struct ScalarFunction {
  struct Step {
    friend bool operator==(const Step&, const Step&) = default;

    template <typename H>
    friend H AbslHashValue(H state, const Step& step) {
      return H::combine(std::move(state), step.op, step.type, step.operands,
                        step.bits);
    }

    std::optional<PointwiseOp> op;  // absent in a constant
    DType type = DType::kF32;
    std::vector<int> operands;  // earlier values
    uint64_t bits = 0;          // of a constant, as Encode gives them
  };

  // The start of a combiner of two tuples of `types`: its parameters are the
  // earlier tuple and then the later one.
  static ScalarFunction OfTwo(std::span<const DType> types);

  // The combiner that applies `op` to two values of `type`.
  static ScalarFunction Of(PointwiseOp op, DType type);

  // These add a step and return its value. `op` is not a cast or a bitcast.
  int Constant(Scalar value, DType type);
  int Apply(PointwiseOp op, std::vector<int> operands);

  int value_count() const { return parameters.size() + steps.size(); }
  DType type(int value) const;

  // The `op`, if this is Of(op, some type) or that with its operands swapped.
  std::optional<PointwiseOp> AsOperation() const;

  friend bool operator==(const ScalarFunction&,
                         const ScalarFunction&) = default;

  template <typename H>
  friend H AbslHashValue(H state, const ScalarFunction& function) {
    return H::combine(std::move(state), function.parameters, function.steps,
                      function.results);
  }

  std::vector<DType> parameters;
  std::vector<Step> steps;
  std::vector<int> results;
};

// A combiner is inlined several times over, and its tuples are in registers.
inline constexpr int kMaxCombinerSteps = 256;
inline constexpr int kMaxCombinedValues = 16;

// OK if `function` is well formed and makes a tuple of `types` from two such.
absl::Status CheckCombiner(const ScalarFunction& function,
                           std::span<const DType> types);

}  // namespace ferrite

#endif  // FERRITE_IR_SCALAR_FUNCTION_H_
