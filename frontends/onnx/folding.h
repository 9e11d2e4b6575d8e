// Computes small tensors while a model is imported.
//
// ONNX passes shapes, axes and bounds as tensors, and computes them with its
// ordinary operators. Folding those into the size algebra is what keeps a
// model's dimensions symbolic.

#ifndef FERRITE_FRONTENDS_ONNX_FOLDING_H_
#define FERRITE_FRONTENDS_ONNX_FOLDING_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {

// Nothing of more elements is computed.
inline constexpr int64_t kMostFoldedElements = 1024;

// Integers or bools, in row-major order, of which some depend on sizes.
using Formulas = std::vector<Expr>;

// The elements of a tensor of static shape.
using Known = std::variant<std::shared_ptr<const Tensor>, Formulas>;

// True if the shape is static, and within kMostFoldedElements.
bool IsSmall(const TensorType& type);

// The elements as sizes. Empty for floats, and for a tensor that is not small.
std::optional<Formulas> AsFormulas(const Known& known);

// A tensor in place of formulas that are all constant. Precondition:
// IsSmall(type).
Known FromFormulas(Formulas formulas, const TensorType& type);

// One element of a pointwise operation on integers. A bool is 0 or 1.
std::optional<Expr> FoldOperation(PointwiseOp op, DType result,
                                  std::span<const Expr> x);

// If `node` only moves elements, from how many of its operands; otherwise 0.
size_t CountMoved(const Node& node);

// For each element of such a node's result, its position in those operands, end
// to end. `indices` are the other operands. Precondition: all are small.
std::optional<std::vector<int64_t>> FindSources(
    const Graph& graph, Node node, std::span<const Tensor* const> indices);

// The outputs of a graph of primitives, given its inputs. Empty if a step is
// not small, would fault, or does to a size what the algebra cannot express.
// Formulas do not wrap around, so it is for the caller to keep them in range.
std::optional<std::vector<Known>> Fold(const Graph& graph,
                                       std::span<const Known* const> inputs);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_FOLDING_H_
