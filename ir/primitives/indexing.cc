// The primitives whose addresses depend on data.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/primitives/primitives.h"
#include "ferrite/ir/primitives/within.h"
#include "ferrite/ir/promotion.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

// Positions within a row that is sorted take 32 bits.
constexpr int64_t kLongestSortedRow = int64_t{1} << 32;

// Checks the indices, which are the operands from `first` on, and gives the
// shape of the elements that they pick from the first operand.
absl::StatusOr<Shape> PickedShape(Call& call, int first) {
  const Shape from = call[0].shape();
  FERRITE_ASSIGN_OR_RETURN(const std::vector<int> axes,
                           call.GetAxes("axes", from.size()));
  if (axes.size() != call.operand_count() - first) {
    return Invalid("'axes' must have length ", call.operand_count() - first,
                   ", not ", axes.size());
  }
  if (!std::ranges::is_sorted(axes)) return Invalid("the axes must ascend");
  FERRITE_ASSIGN_OR_RETURN(Shape shape, CommonShape(call, first));
  for (int i = first; i < call.operand_count(); ++i) {
    if (!IsInteger(call[i].dtype())) {
      return Invalid("indices must be integers, not ", call[i].dtype());
    }
    call.operands()[i] = call[i].Broadcast(shape);
  }
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) shape.push_back(from[axis]);
  }
  // With this, a kernel can always read element 0 in place of a bad index.
  for (const int axis : axes) {
    FERRITE_RETURN_IF_ERROR(RequireWithin(
        call, shape, 0, std::vector<Expr>(shape.size()), from[axis],
        absl::StrCat("the indexed axis ", axis, " must not be empty")));
  }
  call.attributes()["axes"] = AsList(axes);
  return shape;
}

absl::StatusOr<Results> Gather(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Shape shape, PickedShape(call, 1));
  return call.Add(Primitive::kGather, {call[0].dtype(), shape});
}

absl::StatusOr<Results> Scatter(Call& call, Op op) {
  const TensorType type = call[0].type();
  if (type.dtype == DType::kBool && (op == Op::kAdd || op == Op::kMul)) {
    return call.Op(op == Op::kAdd ? "scatter_max" : "scatter_min",
                   call.operands(), call.attributes());
  }
  FERRITE_ASSIGN_OR_RETURN(const Shape shape, PickedShape(call, 2));
  call.operands()[1] = call[1].Cast(type.dtype).Broadcast(shape);
  Node node = call.AsNode(Primitive::kScatter);
  node.pointwise = op;
  node.results = {type};
  return call.Add(std::move(node));
}

absl::StatusOr<Results> SortWords(Call& call) {
  TensorType type = call[0].type();
  if (type.dtype != DType::kU64 || type.shape.empty())
    return Invalid("needs rows of u64");
  const Expr& count = call.Get<Expr>("count");
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
      type.shape.back() - count, "a row must have at least ", count,
      " elements"));
  FERRITE_RETURN_IF_ERROR(
      call.sizes().RequireNonNegative(kLongestSortedRow - type.shape.back(),
                                      "a row must have at most 2^32 elements"));
  type.shape.back() = count;
  return call.Add(Primitive::kSort, type);
}

}  // namespace

void AddIndexingPrimitives(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  const std::vector<Parameter> indexed = {{"axes", kInts},
                                          {"wrap", kBool, false}};
  registry.AddPrimitive(
      {"gather", 2, 1 + kMaxRank, kSeparate, Gather, indexed});
  for (const auto& [name, op] : {std::pair{"scatter", kOverwrite},
                                 {"scatter_add", Op::kAdd},
                                 {"scatter_mul", Op::kMul},
                                 {"scatter_max", Op::kMax},
                                 {"scatter_min", Op::kMin}}) {
    registry.AddPrimitive({name, 3, 2 + kMaxRank, kSeparate,
                           [op](Call& call) { return Scatter(call, op); },
                           indexed});
  }
  registry.AddPrimitive(
      {"sort_words", 1, 1, kSeparate, SortWords, {{"count", kSize}}});
}

}  // namespace ferrite
