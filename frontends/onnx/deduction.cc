#include "ferrite/frontends/onnx/deduction.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/folding.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

using enum PointwiseOp;

constexpr int64_t kLargestDenominator = 1 << 8;

int64_t CountOf(const TensorType& type) {
  return Product(type.shape).constant_term();
}

std::optional<Ratio> AsRatio(const Scalar& number) {
  if (!std::holds_alternative<double>(number))
    return Ratio{static_cast<int64_t>(Encode(number, DType::kI64))};
  for (int64_t denominator = 1; denominator <= kLargestDenominator;
       denominator *= 2) {
    const double numerator = std::get<double>(number) * denominator;
    if (std::abs(numerator) < 0x1p40 && numerator == std::floor(numerator))
      return Ratio{static_cast<int64_t>(numerator), denominator};
  }
  return std::nullopt;
}

std::vector<Element> FromKnown(const Known& known) {
  std::vector<Element> elements;
  if (const auto* tensor = std::get_if<std::shared_ptr<const Tensor>>(&known)) {
    for (int64_t i = 0; i < (*tensor)->size(); ++i)
      elements.push_back({AsRatio((*tensor)->Get(i))});
  } else {
    for (const Expr& formula : std::get<Formulas>(known))
      elements.push_back({Ratio{formula}});
  }
  return elements;
}

std::optional<Ratio> OfSplat(const Attribute& value) {
  if (const auto* size = std::get_if<Expr>(&value)) return Ratio{*size};
  if (const auto* flag = std::get_if<bool>(&value)) return AsRatio(*flag);
  return AsRatio(std::get<double>(value));
}

bool IsPowerOfTwo(const Expr& expr) {
  return std::has_single_bit(
      static_cast<uint64_t>(expr.AsConstant().value_or(0)));
}

// A node that only moves elements.
std::vector<Element> Move(const Graph& graph, const Node& node,
                          const std::vector<std::vector<Element>>& earlier) {
  std::vector<Element> table, result;
  std::deque<Known> indices;
  std::vector<const Tensor*> tensors;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const std::vector<Element>& elements = earlier[node.operands[i].node];
    if (i < CountMoved(node)) {
      table.insert(table.end(), elements.begin(), elements.end());
      continue;
    }
    Formulas formulas;
    for (const Element& element : elements)
      formulas.push_back(element.AsSize().value_or(Expr::Overflow()));
    const auto* tensor =
        std::get_if<std::shared_ptr<const Tensor>>(&indices.emplace_back(
            FromFormulas(formulas, graph.type(node.operands[i]))));
    if (tensor == nullptr) return {};
    tensors.push_back(tensor->get());
  }
  for (const int64_t source :
       FindSources(graph, node, tensors).value_or(std::vector<int64_t>()))
    result.push_back(table[source]);
  return result;
}

}  // namespace

std::vector<Element> Deduction::ElementsOf(Value value) {
  const Graph& graph = builder_.graph();
  std::set<Value> needed;
  for (std::vector<Value> wanted = {value}; !wanted.empty();) {
    const Value next = wanted.back();
    wanted.pop_back();
    if (elements_.contains(next) || !IsSmall(graph.type(next)) ||
        !needed.insert(next).second || known_.contains(next))
      continue;
    wanted.insert(wanted.end(), graph.nodes[next.node].operands.begin(),
                  graph.nodes[next.node].operands.end());
  }
  for (const Value next : needed) {
    Elements& elements = elements_[next] =
        known_.contains(next) ? FromKnown(known_.at(next)) : Deduce(next);
    elements.resize(CountOf(graph.type(next)));
    for (int64_t i = 0; i < std::ssize(elements); ++i) {
      if (!elements[i].value && elements[i].source == Value())
        elements[i] = {std::nullopt, next, i};
    }
  }
  Elements elements = elements_[value];
  for (Element& element : elements) {
    if (!element.value) element = elements_[element.source][element.position];
  }
  return elements;
}

// Empty if nothing is known.
Deduction::Elements Deduction::Deduce(Value value) {
  const Node& node = builder_.graph().nodes[value.node];
  if (node.operands.empty() || node.results.size() > 1 ||
      node.attributes.contains(kDefines))
    return {};
  Builder definition("");
  std::vector<Operand> operands;
  std::vector<Elements> results;
  for (const Value operand : node.operands) {
    if (!elements_.contains(operand)) return {};
    operands.emplace_back(
        definition.Input(absl::StrCat(results.size()), builder_.type(operand)));
    results.push_back(ElementsOf(operand));
  }
  ForEachSize(node, [&](const std::string& size) { definition.Size(size); });
  const std::vector<Value> outputs =
      definition.Expand(node.op, operands, node.attributes);
  if (outputs.empty()) return {};
  const Graph& graph = definition.graph();
  for (const Node& step : std::span(graph.nodes).subspan(results.size())) {
    if (step.results.size() > 1 || !IsSmall(step.results[0])) return {};
    results.push_back(Evaluate(graph, step, results));
    results.back().resize(CountOf(step.results[0]));
  }
  return results[outputs[0].node];
}

Deduction::Elements Deduction::Evaluate(const Graph& definition,
                                        const Node& node,
                                        const std::vector<Elements>& earlier) {
  const DType to = node.results[0].dtype;
  Elements result(CountOf(node.results[0]));
  if (node.primitive == Primitive::kSplat)
    return Elements(result.size(), {OfSplat(node.attributes.at("value"))});
  if (CountMoved(node) > 0) return Move(definition, node, earlier);
  if (node.primitive == Primitive::kReduce && result.size() == 1) {
    if (node.combiner != Combiner::kMax && node.combiner != Combiner::kMin)
      return {};
    const Elements& row = earlier[node.operands[0].node];
    for (size_t i = 0; i < row.size(); ++i) {
      std::optional<Ratio>& best = result[0].value;
      if (!row[i].value || (i > 0 && !best)) return {};
      best = i == 0 ? row[i].value
                    : Compute(node.combiner == Combiner::kMax ? kMax : kMin, to,
                              to, {*best, *row[i].value});
    }
  }
  if (node.primitive != Primitive::kPointwise) return result;
  const DType from = definition.type(node.operands.back()).dtype;
  for (size_t i = 0; i < result.size(); ++i) {
    const auto operand = [&](int k) {
      return earlier[node.operands[k].node][i];
    };
    std::vector<Ratio> ratios;
    for (int k = 0; k < std::ssize(node.operands); ++k) {
      if (const std::optional<Ratio> ratio = operand(k).value)
        ratios.push_back(*ratio);
    }
    if (node.pointwise == kSelect && operand(0).value &&
        ratios[0].numerator.is_constant()) {
      result[i] = operand(ratios[0].numerator == 0 ? 2 : 1);
    } else if (ratios.size() == node.operands.size()) {
      result[i].value = Compute(node.pointwise, from, to, ratios);
    } else if (node.pointwise == kCast &&
               (from == to || (IsSignedInteger(from) && to == DType::kI64))) {
      result[i] = operand(0);
    }
  }
  return result;
}

std::optional<Ratio> Deduction::Compute(PointwiseOp op, DType from, DType to,
                                        const std::vector<Ratio>& x) {
  const auto& [a, p, is_rounded] = x.front();
  const auto& [b, q, other_is_rounded] = x.back();
  const Ranges ranges;
  const auto integer =
      [&](PointwiseOp integer_op,
          const std::vector<Expr>& operands) -> std::optional<Ratio> {
    const std::optional<Expr> result = FoldOperation(integer_op, to, operands);
    if (!result || result->overflowed()) return std::nullopt;
    return Ratio{ranges.Simplify(*result)};
  };
  if (!IsFloat(from)) {
    if (IsFloat(to)) return Exactly(x[0], to);
    if (to != DType::kI64 && to != DType::kI32 && to != DType::kBool)
      return std::nullopt;
    std::vector<Expr> operands;
    for (const Ratio& ratio : x) operands.push_back(ratio.numerator);
    return integer(op, operands);
  }
  if (op == kFloor) return Ratio{FloorDiv(a, p)};
  if (op == kCeil) return Ratio{CeilDiv(a, p)};
  if (op == kTrunc || (op == kCast && (to == DType::kI64 || to == DType::kI32)))
    return integer(kTruncDiv, {a, p});
  if (op == kCast && from == to) return x[0];
  if (is_rounded || other_is_rounded) return std::nullopt;
  if (IsComparison(op)) return integer(op, {a * q, b * p});
  switch (op) {
    case kCast:
      return Exactly(x[0], to);
    case kNeg:
      return Ratio{-a, p};
    case kMul:
      return Exactly({a * b, p * q}, to);
    case kDiv:
      if (b == 0 || !ranges.ProveNonNegative(b)) return std::nullopt;
      return Exactly({a * q, p * b, !IsPowerOfTwo(b)}, to);
    case kAdd:
    case kSub:
    case kMax:
    case kMin: {
      const int64_t common = std::max(p.constant_term(), q.constant_term());
      const std::optional<Ratio> sum =
          integer(op, {a * FloorDiv(common, p), b * FloorDiv(common, q)});
      return sum ? Exactly({sum->numerator, common}, to) : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

// `ratio`, on the condition that `type` has the digits for its numerator.
std::optional<Ratio> Deduction::Exactly(Ratio ratio, DType type) {
  if ((type != DType::kF32 && type != DType::kF64) ||
      ratio.numerator.overflowed() || ratio.denominator.overflowed())
    return std::nullopt;
  const Expr room = (int64_t{1} << (type == DType::kF32 ? 24 : 53)) -
                    Max(ratio.numerator, -ratio.numerator);
  if (room.overflowed() || Ranges().ProveLess(room, 0)) return std::nullopt;
  builder_.Require({room, false,
                    absl::StrCat("a size passes through ", type,
                                 ", and must be exact there")});
  if (const std::optional<Expr> whole =
          ExactDiv(ratio.numerator, ratio.denominator))
    return Ratio{*whole};
  return ratio;
}

}  // namespace ferrite::onnx
