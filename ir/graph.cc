#include "ferrite/ir/graph.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

int64_t Node::GetInt(std::string_view key) const {
  return Get<Expr>(key).constant_term();
}

std::vector<int> Node::GetAxes(std::string_view key) const {
  std::vector<int> axes;
  for (const Expr& axis : Get<std::vector<Expr>>(key)) {
    axes.push_back(static_cast<int>(axis.constant_term()));
  }
  return axes;
}

bool IsPointwise(const Node& node, PointwiseOp op) {
  return node.primitive == Primitive::kPointwise && node.pointwise == op;
}

bool IsView(const Node& node) {
  using enum Primitive;
  const Primitive kind = node.primitive;
  return kind == kReshape || kind == kPermute || kind == kBroadcast ||
         kind == kWindow || kind == kStrided || kind == kSlide;
}

bool IsContraction(const Node& node) {
  return node.primitive == Primitive::kDot ||
         node.primitive == Primitive::kSoftmaxDot;
}

int FirstIndexOperand(const Node& node) {
  if (node.primitive == Primitive::kGather) return 1;
  return node.primitive == Primitive::kScatter ? 2 : 0;
}

bool HasReducedPrecision(const Node& node) {
  return node.attributes.contains("reduced_precision");
}

Shape DotShape(const Shape& a, const Shape& b) {
  Shape shape = a;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) shape[axis] = b[axis];
  }
  return shape;
}

DType AccumulatorType(DType dtype) {
  return IsInteger(dtype) && ByteSize(dtype) < 4 ? DType::kI32
                                                 : ComputeType(dtype);
}

std::vector<std::vector<int>> UsersOf(const Graph& graph) {
  const int count = std::ssize(graph.nodes);
  std::vector<std::vector<int>> users(count);
  for (int id = 0; id < count; ++id) {
    for (const Value operand : graph.nodes[id].operands)
      users[operand.node].push_back(id);
  }
  for (const GraphOutput& output : graph.outputs)
    users[output.value.node].push_back(count);
  return users;
}

}  // namespace ferrite
