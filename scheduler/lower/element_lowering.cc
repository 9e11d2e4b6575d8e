#include "ferrite/scheduler/lower/element_lowering.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;
using List = std::vector<Expr>;

// The coordinates in `source` of the element `at` of its reshape. Each run of
// axes that both shapes share out alike is done on its own, so that a
// coordinate which lies outside its axis, under a mask, does not spill into
// other runs.
List Regrouped(std::span<const Expr> shape, std::span<const Expr> source,
               std::span<const Expr> at) {
  List from;
  while (!source.empty()) {
    size_t own = shape.size(), theirs = source.size();
    Expr count = 1;
    for (size_t i = 0; i < source.size() && theirs == source.size(); ++i) {
      count *= source[i];
      Expr same = 1;
      size_t axes = 0;
      while (axes < shape.size() && same != count) same *= shape[axes++];
      if (same != count || i + 1 == source.size()) continue;
      own = axes;
      theirs = i + 1;
    }
    for (Expr& coordinate :
         Unflatten(Dot(at.first(own), DenseStrides(shape.first(own))),
                   source.first(theirs)))
      from.push_back(std::move(coordinate));
    shape = shape.subspan(own);
    at = at.subspan(own);
    source = source.subspan(theirs);
  }
  return from;
}

}  // namespace

List ViewedCoordinates(const Node& node, const Shape& source, const List& at) {
  List from = at;
  switch (node.primitive) {
    case Primitive::kReshape:
      return Regrouped(node.results[0].shape, source, at);
    case Primitive::kStrided:
      return Unflatten(
          node.Get<Expr>("offset") + Dot(at, node.Get<List>("strides")),
          source);
    case Primitive::kSlide:
      from.resize(source.size());
      for (size_t i = 0; source.size() + i < at.size(); ++i) {
        Expr& step = from[node.GetInt("axis") + i];
        step = (node.Get<List>("stride")[i] * step) +
               (node.Get<List>("dilation")[i] * at[source.size() + i]);
      }
      break;
    case Primitive::kPermute: {
      const std::vector<int> axes = node.GetAxes("axes");
      for (size_t i = 0; i < at.size(); ++i) from[axes[i]] = at[i];
      break;
    }
    case Primitive::kWindow:
      for (size_t i = 0; i < at.size(); ++i) {
        from[i] =
            node.Get<List>("start")[i] + (node.Get<List>("step")[i] * at[i]);
      }
      break;
    default:  // A broadcast: Element sets each unit axis's coordinate to 0.
      break;
  }
  return from;
}

bool FollowsLoop(const Shape& shape, const List& at, int loop) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && at[axis].HasVariable(loop)) return true;
  }
  return false;
}

bool IsEmpty(std::span<const Expr> shape) {
  return std::ranges::find(shape, Expr(0)) != shape.end();
}

ElementLowering::ElementLowering(
    const Graph& graph, std::span<const Buffer> buffers,
    const absl::flat_hash_map<Value, int>& assigned, NestBuilder& builder)
    : graph_(graph),
      buffers_(buffers),
      assigned_(assigned),
      builder_(builder),
      ranges_(builder.ranges()) {}

std::vector<int> ElementLowering::nodes() const {
  std::vector<int> nodes = nodes_;
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  return nodes;
}

int ElementLowering::Element(Value value, Coordinates at, int mask) {
  const TensorType& type = graph_.type(value);
  if (mask != kNone && builder_.AsConstantBool(mask) == true) mask = kNone;
  if (IsEmpty(type.shape) ||
      (mask != kNone && builder_.AsConstantBool(mask) == false)) {
    return builder_.Constant(false, type.dtype);
  }
  for (size_t axis = 0; axis < at.size(); ++axis) {
    Expr& coordinate = at[axis];
    if (type.shape[axis] == 1) {
      coordinate = 0;
    } else if (!simple_.contains(coordinate)) {
      coordinate = *simple_.insert(ranges_.Simplify(coordinate)).first;
    }
  }
  // A load that is safe anyway can then move out of loops.
  if (mask != kNone && assigned_.contains(value) && IsWithin(at, type.shape))
    mask = kNone;
  auto key = std::make_tuple(value, at, mask);
  if (const auto known = elements_.find(key); known != elements_.end()) {
    return known->second;
  }
  int element = kNone;
  if (const auto place = assigned_.find(value);
      place != assigned_.end() &&
      !std::ranges::binary_search(recomputed_, value.node)) {
    element = builder_.Add(
        LoadOf(place->second, Dot(at, buffers_[place->second].strides), mask));
  } else {
    nodes_.push_back(value.node);
    element = Compute(graph_.nodes[value.node], at, mask);
  }
  elements_.emplace(std::move(key), element);
  return element;
}

bool ElementLowering::IsWithin(const Coordinates& at,
                               const Shape& shape) const {
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (IsGathered(at[axis]) || !ranges_.ProveNonNegative(at[axis]) ||
        !ranges_.ProveLess(at[axis], shape[axis]))
      return false;
  }
  return true;
}

int ElementLowering::Compute(const Node& node, const Coordinates& at,
                             int mask) {
  switch (node.primitive) {
    case Primitive::kSplat:
      return Splat(node);
    case Primitive::kIota:
      return IndexValue(at[node.GetInt("axis")]);
    case Primitive::kPointwise:
      return Pointwise(node, at, mask);
    case Primitive::kPad:
      return Pad(node, at, mask);
    case Primitive::kConcat:
      return Concat(node, at, mask);
    case Primitive::kGather: {
      Location from = Locate(node, at, mask);
      return Element(node.operands[0], std::move(from.at), from.valid);
    }
    case Primitive::kDot:
      return Scores(node, at);
    case Primitive::kReal:
    case Primitive::kImag:
      return Component(node.operands[0], node.primitive == Primitive::kImag, at,
                       mask);
    default: {  // What is left, and not in memory, is a view.
      const Value source = node.operands[0];
      return Element(
          source, ViewedCoordinates(node, graph_.type(source).shape, at), mask);
    }
  }
}

Operands ElementLowering::Factors(const Node& node, const Coordinates& at) {
  return {Element(node.operands[0], at), Element(node.operands[1], at)};
}

// The only dot that is not in memory is that of attention's queries and keys.
// It sums over the last loop, and the keys lie along the one before.
int ElementLowering::Scores(const Node& node, Coordinates at) {
  const int features = builder_.loops().size() - 1;
  at[node.GetAxes("axes")[0]] = Expr::Variable(features);
  Operands factors = Factors(node, at);
  if (FollowsLoop(graph_.type(node.operands[0]).shape, at, features - 1))
    std::ranges::reverse(factors);
  return builder_.Add({.opcode = Opcode::kDot,
                       .type = node.results[0].dtype,
                       .scope = Scope::kGroup,
                       .operands = std::move(factors)});
}

int ElementLowering::Component(Value value, int which, Coordinates at,
                               int mask) {
  if (const auto place = assigned_.find(value); place != assigned_.end()) {
    const Expr element = Dot(at, buffers_[place->second].strides);
    return builder_.Add(LoadOf(place->second, 2 * element + which, mask));
  }
  nodes_.push_back(value.node);
  return Element(graph_.nodes[value.node].operands[which], std::move(at), mask);
}

Instruction ElementLowering::LoadOf(int buffer, const Expr& index, int mask) {
  Instruction load = {.opcode = Opcode::kLoad,
                      .type = ComponentType(buffers_[buffer].type.dtype),
                      .buffer = buffer,
                      .index = index,
                      .mask = mask};
  if (!IsGathered(index)) return load;
  const Expr address = ranges_.Simplify(index);
  const Expr gathered =
      SelectTerms(address, [&](const Expr& term) { return IsGathered(term); });
  load.index = address - gathered;
  if (gathered != 0) load.offset = IndexValue(gathered);
  return load;
}

int ElementLowering::Splat(const Node& node) {
  const DType type = node.results[0].dtype;
  const Attribute& value = node.attributes.find("value")->second;
  if (const auto* size = std::get_if<Expr>(&value)) {
    return builder_.Cast(builder_.Index(*size, DType::kI64), type);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return builder_.Constant(*real, type);
  }
  return builder_.Constant(node.Get<bool>("value"), type);
}

int ElementLowering::Pointwise(const Node& node, const Coordinates& at,
                               int mask) {
  Operands operands;
  for (Value operand : node.operands) {
    operands.push_back(Element(operand, at, mask));
  }
  const DType type = node.results[0].dtype;
  if (node.pointwise == Op::kCheckRange) {
    const int from_least = builder_.Apply(Op::kLe, {operands[1], operands[0]});
    const int within = builder_.Both(
        from_least, builder_.Apply(Op::kLe, {operands[0], operands[2]}));
    Report(Fault::kValueOutOfRange, node, builder_.Apply(Op::kNot, {within}),
           mask);
    return operands[0];
  }
  if (IsIntegerDivision(node.pointwise, type)) {
    const Instruction& divisor = builder_[operands[1]];
    const auto number = static_cast<int64_t>(divisor.bits);
    // A position stays an index, as the block `key // 128` of a mask does.
    if (const Instruction& dividend = builder_[operands[0]];
        dividend.opcode == Opcode::kIndex && type == DType::kI64 &&
        divisor.opcode == Opcode::kConstant && number > 0 &&
        (node.pointwise == Op::kFloorDiv || node.pointwise == Op::kMod)) {
      return builder_.Index(
          (node.pointwise == Op::kMod ? Mod : FloorDiv)(dividend.index, number),
          type);
    }
    if (divisor.opcode != Opcode::kConstant || divisor.bits == 0) {
      const int zero = builder_.Constant(int64_t{0}, type);
      Report(Fault::kDivisionByZero, node,
             builder_.Apply(Op::kEq, {operands[1], zero}), mask);
    }
  }
  return builder_.Add({.opcode = Opcode::kPointwise,
                       .type = type,
                       .op = node.pointwise,
                       .operands = std::move(operands)});
}

int ElementLowering::Pad(const Node& node, Coordinates at, int mask) {
  const Shape& source = graph_.type(node.operands[0]).shape;
  int inside = builder_.Constant(!IsEmpty(source), DType::kBool);
  for (size_t axis = 0; axis < at.size(); ++axis) {
    const Expr& before = node.Get<List>("before")[axis];
    if (before == 0 && node.Get<List>("after")[axis] == 0) continue;
    at[axis] = at[axis] - before;
    inside = builder_.Both(inside, InRange(at[axis], source[axis]));
  }
  const int element =
      Element(node.operands[0], std::move(at), builder_.Both(mask, inside));
  return builder_.Apply(Op::kSelect,
                        {inside, element, Element(node.operands[1], {})});
}

int ElementLowering::Concat(const Node& node, const Coordinates& at, int mask) {
  const int64_t axis = node.GetInt("axis");
  Coordinates within = at;
  int element = kNone;
  for (Value piece : node.operands) {
    const Expr& extent = graph_.type(piece).shape[axis];
    if (extent == 0) continue;
    const int inside = InRange(within[axis], extent);
    const int own = Element(piece, within, builder_.Both(mask, inside));
    element = element == kNone
                  ? own
                  : builder_.Apply(Op::kSelect, {inside, own, element});
    within[axis] = within[axis] - extent;
  }
  return element;
}

ElementLowering::Location ElementLowering::Locate(const Node& node,
                                                  const Coordinates& at,
                                                  int mask) {
  const int first = FirstIndexOperand(node);
  const Shape& source = graph_.type(node.operands[0]).shape;
  const std::vector<int> axes = node.GetAxes("axes");
  const auto others =
      at.begin() + std::ssize(graph_.type(node.operands[first]).shape);
  Coordinates from(others, at.end());
  int valid = builder_.Constant(true, DType::kBool);
  Operands lookups;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Value indices = node.operands[first + i];
    const Expr& extent = source[axes[i]];
    int index = builder_.Cast(
        Element(indices, Coordinates(at.begin(), others), mask), DType::kI64);
    // An iota that stays in range is an ordinary coordinate.
    if (const Instruction& known = builder_[index];
        known.opcode == Opcode::kIndex &&
        ranges_.ProveNonNegative(known.index) &&
        ranges_.ProveLess(known.index, extent)) {
      from.insert(from.begin() + axes[i], known.index);
      continue;
    }
    const int zero = builder_.Constant(int64_t{0}, DType::kI64);
    const int limit = builder_.Index(extent, DType::kI64);
    lookups.insert(lookups.end(), {index, limit});
    if (node.Get<bool>("wrap") && IsSignedInteger(graph_.type(indices).dtype)) {
      index = builder_.Apply(Op::kSelect,
                             {builder_.Apply(Op::kLt, {index, zero}),
                              builder_.Apply(Op::kAdd, {index, limit}), index});
    }
    valid = builder_.Both(valid, builder_.Apply(Op::kLe, {zero, index}));
    valid = builder_.Both(valid, builder_.Apply(Op::kLt, {index, limit}));
    from.insert(from.begin() + axes[i], Gathered(index, extent));
  }
  Report(Fault::kIndexOutOfRange, node, builder_.Apply(Op::kNot, {valid}), mask,
         std::move(lookups));
  return {std::move(from), builder_.Both(mask, valid)};
}

Expr ElementLowering::Gathered(int value, const Expr& extent) {
  gathered_.push_back(value);
  return ranges_.AddVariable(extent);
}

bool ElementLowering::IsGathered(const Expr& index) const {
  return VariablesOf(index) >> builder_.loops().size() != 0;
}

int ElementLowering::IndexValue(const Expr& index) {
  return builder_.ExpandIndex(
      index, DType::kI64, [&](const Expr& part) -> std::optional<int> {
        if (!IsGathered(part)) return builder_.Index(part, DType::kI64);
        const Atom* atom = part.AsAtom();
        if (atom == nullptr || !atom->is_leaf()) return std::nullopt;
        return gathered_[atom->id - builder_.loops().size()];
      });
}

int ElementLowering::NonNegative(const Expr& index) {
  if (!IsGathered(index)) return builder_.NonNegative(index);
  return builder_.Apply(
      Op::kLe, {builder_.Constant(int64_t{0}, DType::kI64), IndexValue(index)});
}

int ElementLowering::InRange(const Expr& coordinate, const Expr& extent) {
  const int from_start = NonNegative(coordinate);
  return builder_.Both(from_start, NonNegative(extent - 1 - coordinate));
}

void ElementLowering::Report(Fault fault, const Node& node, int condition,
                             int mask, Operands details) {
  details.insert(details.begin(), builder_.Both(mask, condition));
  builder_.Add({.opcode = Opcode::kCheck,
                .type = DType::kBool,
                .operands = std::move(details),
                .bits = static_cast<uint64_t>(fault),
                .culprit = {static_cast<int>(&node - graph_.nodes.data())}});
}

}  // namespace ferrite
