#include "ferrite/scheduler/lower/row_padding.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/staging.h"
#include "ferrite/scheduler/nest/context.h"

namespace ferrite {
namespace {

constexpr int64_t kLeastSide = 64;

// M, N and K.
std::array<Expr, 3> SidesOf(const Node& dot, const Graph& graph) {
  const Shape& a = graph.type(dot.operands[0]).shape;
  const Shape& b = graph.type(dot.operands[1]).shape;
  std::array<Expr, 3> sides = {1, 1, 1};
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (b[axis] == 1) sides[0] *= a[axis];
    if (a[axis] == 1) sides[1] *= b[axis];
    if (dot.results[0].shape[axis] == 1) sides[2] *= a[axis];
  }
  return sides;
}

}  // namespace

RowPadding::RowPadding(const Graph& graph, const ScheduleContext& context) {
  if (!context.target.needs_aligned_vectors) return;
  for (const Node& node : graph.nodes) {
    if (node.primitive != Primitive::kDot) continue;
    const std::array<Expr, 3> sides = SidesOf(node, graph);
    if (std::ranges::all_of(sides, [&](const Expr& side) {
          return context.Hint(side) >= kLeastSide;
        }))
      sides_.insert(sides_.end(), sides.begin(), sides.end());
  }
}

TensorType RowPadding::Pad(TensorType type, std::span<const int> order) const {
  std::vector<int> axes(type.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (!order.empty()) axes.assign(order.begin(), order.end());
  std::erase_if(axes, [&](int axis) { return type.shape[axis] == 1; });
  if (axes.size() < 2) return type;
  // A symbolic length is usually aligned, and then dense rows are faster.
  Expr& length = type.shape[axes.back()];
  if (length.is_constant() && std::ranges::count(sides_, length) > 0)
    length = AlignedPitch(length, type.dtype);
  return type;
}

}  // namespace ferrite
