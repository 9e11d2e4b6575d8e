#include "ferrite/frontends/onnx/folding.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/node.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

using Op = PointwiseOp;
using Operands = std::span<const Known* const>;
using SharedTensor = std::shared_ptr<const Tensor>;

bool MayHoldSizes(DType dtype) {
  return dtype == DType::kI64 || dtype == DType::kI32 || dtype == DType::kBool;
}

const Tensor* AsTensor(const Known& known) {
  const auto* tensor = std::get_if<SharedTensor>(&known);
  return tensor == nullptr ? nullptr : tensor->get();
}

// Precondition: IsSmall(shape).
Tensor Zeros(DType dtype, const Shape& shape) {
  std::vector<int64_t> extents;
  for (const Expr& extent : shape) extents.push_back(extent.constant_term());
  return *Tensor::Zeros(dtype, std::move(extents));
}

// 1 if `x` is positive, and otherwise 0.
Expr IsPositive(const Expr& x) {
  const Ranges ranges;
  if (ranges.ProveLess(0, x)) return 1;
  if (ranges.ProveNonNegative(-x)) return 0;
  return Min(Max(x, 0), 1);
}

Expr IsNonZero(const Expr& x) { return IsPositive(x) + IsPositive(-x); }

std::optional<Expr> Divide(Op op, const Expr& a, const Expr& b) {
  if (b == 0 || !Ranges().ProveNonNegative(b)) return std::nullopt;
  if (op == Op::kFloorDiv) return FloorDiv(a, b);
  if (op == Op::kMod) return Mod(a, b);
  const Expr quotient = Ranges().ProveNonNegative(a)
                            ? FloorDiv(a, b)
                            : FloorDiv(Max(a, 0), b) - FloorDiv(Max(-a, 0), b);
  return op == Op::kTruncDiv ? quotient : a - quotient * b;
}

std::optional<Formulas> FoldPointwise(const Node& node, Operands operands) {
  std::vector<Formulas> columns;
  for (const Known* operand : operands) {
    std::optional<Formulas> column = AsFormulas(*operand);
    if (!column) return std::nullopt;
    columns.push_back(*std::move(column));
  }
  Formulas result;
  for (size_t i = 0; i < columns[0].size(); ++i) {
    Formulas row;
    for (const Formulas& column : columns) row.push_back(column[i]);
    const std::optional<Expr> element =
        FoldOperation(node.pointwise, node.results[0].dtype, row);
    if (!element) return std::nullopt;
    result.push_back(*element);
  }
  return result;
}

// Only of a whole tensor, such as the product of a shape.
std::optional<Formulas> FoldReduction(const Node& node, const Formulas& x) {
  if (Product(node.results[0].shape) != 1 || node.results.size() != 1) {
    return std::nullopt;
  }
  Expr total = x[0];
  for (const Expr& next : std::span(x).subspan(1)) {
    if (node.combiner == Combiner::kSum) total += next;
    if (node.combiner == Combiner::kProduct) total *= next;
    if (node.combiner == Combiner::kMax) total = Max(total, next);
    if (node.combiner == Combiner::kMin) total = Min(total, next);
  }
  return Formulas{total};
}

std::optional<Formulas> FoldMovement(const Graph& graph, const Node& node,
                                     Operands operands) {
  Formulas table;
  std::vector<const Tensor*> indices;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (i >= CountMoved(node)) {
      if (indices.emplace_back(AsTensor(*operands[i])) == nullptr)
        return std::nullopt;
      continue;
    }
    const std::optional<Formulas> elements = AsFormulas(*operands[i]);
    if (!elements) return std::nullopt;
    table.insert(table.end(), elements->begin(), elements->end());
  }
  const std::optional<std::vector<int64_t>> sources =
      FindSources(graph, node, indices);
  if (!sources) return std::nullopt;
  Formulas result;
  for (const int64_t source : *sources) result.push_back(table[source]);
  return result;
}

// For a node that involves a size.
std::optional<Formulas> FoldSymbolic(const Graph& graph, const Node& node,
                                     Operands operands) {
  const TensorType& type = node.results[0];
  if (!MayHoldSizes(type.dtype)) return std::nullopt;
  switch (node.primitive) {
    case Primitive::kSplat: {
      const auto* size = std::get_if<Expr>(&node.attributes.at("value"));
      if (size == nullptr) return std::nullopt;
      return Formulas(Product(type.shape).constant_term(),
                      type.dtype == DType::kBool ? IsNonZero(*size) : *size);
    }
    case Primitive::kPointwise:
      return FoldPointwise(node, operands);
    case Primitive::kReduce: {
      const auto* formulas = std::get_if<Formulas>(operands[0]);
      return formulas ? FoldReduction(node, *formulas) : std::nullopt;
    }
    default:
      return CountMoved(node) > 0 ? FoldMovement(graph, node, operands)
                                  : std::nullopt;
  }
}

// Empty if the node cannot be folded.
std::vector<Known> FoldNode(const Graph& graph, const Node& node,
                            Operands operands) {
  if (!std::ranges::all_of(node.results, IsSmall)) return {};
  std::vector<const Tensor*> tensors;
  for (const Known* operand : operands) tensors.push_back(AsTensor(*operand));
  if (std::ranges::count(tensors, nullptr) == 0) {
    if (auto computed = interpreter::EvaluateNode(node, tensors, {});
        computed.ok()) {
      std::vector<Known> results;
      for (Tensor& tensor : *computed) {
        results.emplace_back(std::make_shared<const Tensor>(std::move(tensor)));
      }
      return results;
    }
    if (node.primitive != Primitive::kSplat) return {};
  }
  std::optional<Formulas> formulas = FoldSymbolic(graph, node, operands);
  if (!formulas) return {};
  for (Expr& formula : *formulas) {
    if (formula.overflowed()) return {};
    formula = Ranges().Simplify(formula);
  }
  return {FromFormulas(*std::move(formulas), node.results[0])};
}

}  // namespace

std::optional<Expr> FoldOperation(PointwiseOp op, DType result,
                                  std::span<const Expr> x) {
  const bool logical = result == DType::kBool;
  switch (op) {
    case Op::kCast:
      return logical ? IsNonZero(x[0]) : x[0];
    case Op::kSelect:
      return x[0] * x[1] + (1 - x[0]) * x[2];
    case Op::kNeg:
      return -x[0];
    case Op::kAbs:
      return Max(x[0], -x[0]);
    case Op::kAdd:
      return x[0] + x[1];
    case Op::kSub:
      return x[0] - x[1];
    case Op::kMul:
      return x[0] * x[1];
    case Op::kMax:
      return Max(x[0], x[1]);
    case Op::kMin:
      return Min(x[0], x[1]);
    case Op::kFloorDiv:
    case Op::kTruncDiv:
    case Op::kMod:
    case Op::kFmod:
      return Divide(op, x[0], x[1]);
    case Op::kEq:
      return 1 - IsNonZero(x[0] - x[1]);
    case Op::kNe:
      return IsNonZero(x[0] - x[1]);
    case Op::kLt:
      return IsPositive(x[1] - x[0]);
    case Op::kLe:
      return IsPositive(x[1] - x[0] + 1);
    default:
      break;
  }
  if (logical && op == Op::kNot) return 1 - x[0];
  if (logical && op == Op::kAnd) return Min(x[0], x[1]);
  if (logical && op == Op::kOr) return Max(x[0], x[1]);
  if (logical && op == Op::kXor) return IsNonZero(x[0] - x[1]);
  return std::nullopt;
}

size_t CountMoved(const Node& node) {
  using enum Primitive;
  if (node.primitive == kGather ||
      (node.primitive == kScatter && node.pointwise == kOverwrite))
    return FirstIndexOperand(node);
  return IsView(node) || node.primitive == kPad || node.primitive == kConcat
             ? node.operands.size()
             : 0;
}

// A node that only moves elements moves their positions just as well.
std::optional<std::vector<int64_t>> FindSources(
    const Graph& graph, Node node, std::span<const Tensor* const> indices) {
  std::deque<Tensor> positions;
  std::vector<const Tensor*> operands;
  int64_t next = 0;
  for (const Value operand : std::span(node.operands).first(CountMoved(node))) {
    Tensor& tensor =
        positions.emplace_back(Zeros(DType::kI64, graph.type(operand).shape));
    for (int64_t k = 0; k < tensor.size(); ++k) tensor.SetBits(k, next++);
    operands.push_back(&tensor);
  }
  operands.insert(operands.end(), indices.begin(), indices.end());
  node.results[0].dtype = DType::kI64;
  const auto moved = interpreter::EvaluateNode(node, operands, {});
  if (!moved.ok()) return std::nullopt;
  std::vector<int64_t> sources;
  for (int64_t k = 0; k < moved->front().size(); ++k)
    sources.push_back(moved->front().GetBits(k));
  return sources;
}

bool IsSmall(const TensorType& type) {
  const auto is_short = [](const Expr& extent) {
    return extent.is_constant() &&
           extent.constant_term() <= kMostFoldedElements;
  };
  return std::ranges::all_of(type.shape, is_short) &&
         is_short(Product(type.shape));
}

std::optional<Formulas> AsFormulas(const Known& known) {
  const Tensor* tensor = AsTensor(known);
  if (tensor == nullptr) return std::get<Formulas>(known);
  if (IsFloat(tensor->dtype()) || !IsSmall(tensor->type())) return std::nullopt;
  Formulas formulas;
  for (int64_t i = 0; i < tensor->size(); ++i) {
    const int64_t element = Encode(tensor->Get(i), DType::kI64);
    if (element < 0 && tensor->dtype() == DType::kU64) return std::nullopt;
    formulas.emplace_back(element);
  }
  return formulas;
}

Known FromFormulas(Formulas formulas, const TensorType& type) {
  if (!std::ranges::all_of(formulas, &Expr::is_constant)) return formulas;
  Tensor tensor = Zeros(type.dtype, type.shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    tensor.Set(i, formulas[i].constant_term());
  }
  return std::make_shared<const Tensor>(std::move(tensor));
}

std::optional<std::vector<Known>> Fold(const Graph& graph, Operands inputs) {
  std::vector<std::vector<Known>> results(graph.nodes.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    results[graph.inputs[i].value.node] = {*inputs[i]};
  }
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.primitive == Primitive::kInput) continue;
    std::vector<const Known*> operands;
    for (const Value value : node.operands) {
      operands.push_back(&results[value.node][value.result]);
    }
    results[id] = FoldNode(graph, node, operands);
    if (results[id].empty()) return std::nullopt;
  }
  std::vector<Known> outputs;
  for (const GraphOutput& output : graph.outputs) {
    outputs.push_back(results[output.value.node][output.value.result]);
  }
  return outputs;
}

}  // namespace ferrite::onnx
