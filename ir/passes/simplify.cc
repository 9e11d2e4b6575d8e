#include "ferrite/ir/passes/simplify.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/rewrite.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {
namespace {

using List = std::vector<Expr>;

// A node apart from what follows from it.
struct Application {
  std::string op;
  std::vector<Value> operands;
  Attributes attributes;
};

// Finds the node of a growing graph that equals a Node or an Application.
class NodeIndex {
 public:
  template <typename Key>
  std::optional<std::vector<Value>> Find(const Graph& graph, const Key& key) {
    for (; indexed_ < std::ssize(graph.nodes); ++indexed_) {
      const Node& node = graph.nodes[indexed_];
      if (node.primitive != Primitive::kInput &&
          node.primitive != Primitive::kConstant)
        by_hash_[HashOf(node)].push_back(indexed_);
    }
    for (const int id : by_hash_[HashOf(key)]) {
      const Node& node = graph.nodes[id];
      if (node.op != key.op || node.operands != key.operands ||
          !SameAttributes(node.attributes, key.attributes))
        continue;
      std::vector<Value> results;
      for (int i = 0; i < std::ssize(node.results); ++i)
        results.push_back({id, i});
      return results;
    }
    return std::nullopt;
  }

 private:
  static size_t HashOf(const auto& key) {
    return absl::HashOf(key.op, key.operands, key.attributes);
  }

  int indexed_ = 0;
  absl::flat_hash_map<size_t, absl::InlinedVector<int, 2>> by_hash_;
};

Application Splat(Attribute value, const TensorType& type) {
  return {"splat",
          {},
          {{"value", std::move(value)},
           {"dtype", type.dtype},
           {"shape", type.shape}}};
}

Application ConstantSplat(const Scalar& value, const TensorType& type) {
  return Splat(std::visit([](auto number) { return Attribute(number); }, value),
               type);
}

Scalar Convert(const Scalar& value, DType dtype) {
  return Decode(Encode(value, dtype), dtype);
}

// The value of each element, if `node` is a splat that depends on no size.
std::optional<Scalar> SplatValue(const Node& node) {
  if (node.primitive != Primitive::kSplat) return std::nullopt;
  const Attribute& value = node.attributes.find("value")->second;
  const DType dtype = node.results[0].dtype;
  if (const auto* number = std::get_if<double>(&value)) {
    return Convert(*number, dtype);
  }
  if (const auto* truth = std::get_if<bool>(&value)) {
    return Convert(*truth, dtype);
  }
  const std::optional<int64_t> integer = std::get<Expr>(value).AsConstant();
  if (!integer) return std::nullopt;
  return Convert(*integer, dtype);
}

bool AllAre(const List& list, int64_t value) {
  return std::ranges::all_of(list, [&](const Expr& x) { return x == value; });
}

// The `narrow` float of which `value` is an exact copy; or else `value`.
Value BeforeWidening(const Graph& graph, Value value, DType narrow) {
  const Node& node = graph.nodes[value.node];
  const bool is_widened = node.primitive == Primitive::kPointwise &&
                          node.pointwise == PointwiseOp::kCast &&
                          node.results[0].dtype == ComputeType(narrow) &&
                          graph.type(node.operands[0]).dtype == narrow;
  return is_widened ? node.operands[0] : value;
}

// The operand that `node` equals, provided that they have one type.
std::optional<Value> Identity(const Graph& graph, const Node& node) {
  using enum Primitive;
  const auto first_if = [&](bool condition) {
    return condition ? std::optional(node.operands[0]) : std::nullopt;
  };
  const auto is = [&](int operand, double value) {
    return IsSplatOf(graph.nodes[node.operands[operand].node], value);
  };
  const auto commutative = [&](double neutral) {
    return is(0, neutral) ? node.operands[1] : first_if(is(1, neutral));
  };
  switch (node.primitive) {
    case kReshape:
    case kBroadcast:
      return node.operands[0];
    case kPermute:
      return first_if(std::ranges::is_sorted(node.GetAxes("axes")));
    case kWindow:
      return first_if(AllAre(node.Get<List>("start"), 0) &&
                      AllAre(node.Get<List>("step"), 1));
    case kPad:
      return first_if(AllAre(node.Get<List>("before"), 0));
    case kConcat:
      return first_if(node.operands.size() == 1);
    case kReal:
    case kImag: {
      const Node& source = graph.nodes[node.operands[0].node];
      if (source.primitive != kComplex) return std::nullopt;
      return source.operands[node.primitive == kReal ? 0 : 1];
    }
    case kPointwise:
      break;
    default:
      return std::nullopt;
  }
  switch (node.pointwise) {
    case PointwiseOp::kCast:
      return BeforeWidening(graph, node.operands[0], node.results[0].dtype);
    case PointwiseOp::kBitcast:
      return node.operands[0];
    case PointwiseOp::kAdd:
      return commutative(-0.0);
    case PointwiseOp::kMul:
      return commutative(1);
    case PointwiseOp::kSub:
      return first_if(is(1, 0));
    case PointwiseOp::kDiv:
      return first_if(is(1, 1));
    case PointwiseOp::kSelect:
      if (!is(0, 0) && !is(0, 1)) return std::nullopt;
      return node.operands[is(0, 1) ? 1 : 2];
    default:
      return std::nullopt;
  }
}

std::optional<Application> FoldConstant(const Node& node) {
  if (node.data->size() != 1) return std::nullopt;
  const Scalar value = node.data->Get(0);
  // Some bits, such as a NaN's payload, do not survive as a number.
  if (Encode(value, node.data->dtype()) != node.data->GetBits(0)) {
    return std::nullopt;
  }
  return ConstantSplat(value, node.results[0]);
}

std::optional<Application> FoldCast(const Node& node, const Node& splat) {
  const TensorType& type = node.results[0];
  const DType from = splat.results[0].dtype;
  const std::optional<Scalar> value = SplatValue(splat);
  if (!value) {
    if (from != DType::kI64) return std::nullopt;
    return Splat(splat.Get<Expr>("value"), type);
  }
  // A Scalar holds the upper half of u64 as negative numbers.
  if (from == DType::kU64 && std::get<int64_t>(*value) < 0) return std::nullopt;
  return ConstantSplat(Convert(*value, type.dtype), type);
}

// `outer` of `inner`, two views of one kind, as one view.
std::optional<Node> MergeViews(const Graph& graph, const Node& outer,
                               const Node& inner) {
  Node merged = outer;
  merged.operands = inner.operands;
  const Shape& from = graph.type(inner.operands[0]).shape;
  const Shape& to = outer.results[0].shape;
  List axes, start, step;
  switch (outer.primitive) {
    case Primitive::kReshape:
      return merged;
    case Primitive::kBroadcast:
      for (size_t i = 0; i < to.size(); ++i) {
        // An extent that is 1 only by a requirement cannot be stretched.
        if (from[i] != 1 && from[i] != to[i]) return std::nullopt;
      }
      return merged;
    case Primitive::kPermute:
      for (const int axis : outer.GetAxes("axes")) {
        axes.push_back(inner.Get<List>("axes")[axis]);
      }
      merged.attributes["axes"] = axes;
      return merged;
    case Primitive::kWindow:
      for (size_t i = 0; i < to.size(); ++i) {
        const Expr& inner_step = inner.Get<List>("step")[i];
        start.push_back(inner.Get<List>("start")[i] +
                        inner_step * outer.Get<List>("start")[i]);
        step.push_back(inner_step * outer.Get<List>("step")[i]);
        if (start[i].overflowed() || step[i].overflowed()) return std::nullopt;
      }
      merged.attributes["start"] = start;
      merged.attributes["step"] = step;
      return merged;
    default:
      return std::nullopt;
  }
}

// 1 / `divisor`, if that is a splat whose reciprocal is exact.
std::optional<double> ExactReciprocal(const Node& divisor) {
  const std::optional<Scalar> value = SplatValue(divisor);
  if (!value) return std::nullopt;
  const double number = std::get<double>(*value);
  const double reciprocal = 1 / number;
  int exponent = 0;
  if (std::abs(std::frexp(number, &exponent)) != 0.5 ||
      !std::isnormal(reciprocal) ||
      Convert(reciprocal, divisor.results[0].dtype) != Scalar(reciprocal)) {
    return std::nullopt;
  }
  return reciprocal;
}

// The operands of each node have been simplified already, so one look at the
// nodes that produce them is enough.
class Simplifier {
 public:
  Replacement Visit(Builder& builder, const Node& node) {
    const Graph& graph = builder.graph();
    if (node.primitive == Primitive::kConstant) {
      const std::optional<Application> splat = FoldConstant(node);
      if (!splat) return std::nullopt;
      return Share(builder, *splat);
    }
    if (const std::optional<Value> same = Identity(graph, node);
        same && graph.type(*same) == node.results[0]) {
      return std::vector{*same};
    }
    if (IsView(node)) {
      const Node& source = graph.nodes[node.operands[0].node];
      if (source.primitive == Primitive::kSplat) {
        return Share(builder, Splat(source.attributes.find("value")->second,
                                    node.results[0]));
      }
      if (source.primitive == node.primitive) {
        if (const auto merged = MergeViews(graph, node, source)) {
          Replacement simpler = Visit(builder, *merged);
          return simpler ? simpler : CopyNode(builder, *merged);
        }
      }
    }
    if (node.primitive == Primitive::kPointwise) {
      if (const auto cheaper = Cheapen(builder, node)) {
        return Share(builder, *cheaper);
      }
    }
    return known_.Find(graph, node);
  }

 private:
  std::optional<Application> Cheapen(Builder& builder, const Node& node) {
    const Node& last = builder.graph().nodes[node.operands.back().node];
    if (last.primitive != Primitive::kSplat) return std::nullopt;
    if (node.pointwise == PointwiseOp::kCast) return FoldCast(node, last);
    if (node.pointwise != PointwiseOp::kDiv) return std::nullopt;
    const std::optional<double> reciprocal = ExactReciprocal(last);
    if (!reciprocal) return std::nullopt;
    Application product = {"mul", {node.operands[0]}, {}};
    for (const Value factor :
         Share(builder, Splat(*reciprocal, node.results[0]))) {
      product.operands.push_back(factor);
    }
    return product;
  }

  // Adds the node unless an equal one is there.
  std::vector<Value> Share(Builder& builder, const Application& application) {
    if (const Replacement known = known_.Find(builder.graph(), application))
      return *known;
    const auto& [op, operands, attributes] = application;
    return builder.Apply(op, {operands.begin(), operands.end()}, attributes);
  }

  NodeIndex known_;
};

}  // namespace

bool IsSplatOf(const Node& node, double value) {
  const std::optional<Scalar> actual = SplatValue(node);
  if (!actual) return false;
  const DType dtype = node.results[0].dtype;
  return Encode(*actual, dtype) == Encode(value, dtype);
}

absl::StatusOr<Graph> Simplify(Graph graph) {
  Simplifier simplifier;
  return Rewrite(std::move(graph),
                 [&](Builder& builder, const Node& node, int) {
                   return simplifier.Visit(builder, node);
                 });
}

}  // namespace ferrite
