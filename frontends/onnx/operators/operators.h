// The ONNX operators that Ferrite supports; docs/onnx.md lists them. To add
// one, write a function and a row in the file of its family.

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_OPERATORS_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_OPERATORS_H_

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"

namespace ferrite::onnx {

inline constexpr int64_t kNewestOpset = 29;

struct Operator {
  using Translation = std::function<absl::StatusOr<Results>(Call&)>;

  std::string_view type;  // after its domain and a dot, unless that is ONNX's
  // The first opset whose definition of it the translation follows.
  int64_t since;
  // A letter for each input. Those after a '|' or a '?' may be left out (all
  // that follow, or just the next), and a final '*' repeats the last. Inputs
  // with a capital all have one element type.
  //
  //   t  any type      n  an integer or a float     f  a float
  //   b  bool          i  an integer                s  a sequence
  //   a  a tensor or a sequence
  std::string_view inputs;
  Translation translate;
};

using Operators = std::vector<Operator>;

// Null if there is no such operator.
const Operator* FindOperator(const OperatorId& id);

// Checks the inputs of `call` against `op`, and translates it.
absl::StatusOr<Items> Translate(const Operator& op, Call& call);

// For an operator that is defined by another, `type`. Its inputs are not
// checked.
absl::StatusOr<Results> Define(std::string_view type, Call& call);

// The families.
Operators AttentionOperators();
Operators ControlFlowOperators();
Operators ConversionOperators();
Operators ConvolutionOperators();
Operators CreationOperators();
Operators FourierOperators();
Operators FusedOperators();
Operators GroupedAttentionOperators();
Operators IndexingOperators();
Operators LinearAttentionOperators();
Operators MatrixOperators();
Operators MovementOperators();
Operators NarrowWeightOperators();
Operators NormalizationOperators();
Operators PointwiseOperators();
Operators PoolingOperators();
Operators QLinearOperators();
Operators RandomOperators();
Operators RecurrentOperators();
Operators ReductionOperators();
Operators ResizeOperators();
Operators RuntimeAttentionOperators();
Operators SelectionOperators();
Operators SequenceOperators();
Operators UnslidingOperators();
Operators WarpingOperators();

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_OPERATORS_H_
