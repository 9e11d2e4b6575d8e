// Matrix products, as dots of views.

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// Multiplies each row of `a` by each row of `b`, in the accumulator's type.
absl::StatusOr<Var> RowsByRows(Call& call, Var a, Var b) {
  FERRITE_RETURN_IF_ERROR(call.status());
  const Expr depth = a.shape().back();
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireEqual(
      depth, b.shape().back(), "the inner extents ", depth, " and ",
      b.shape().back(), " must be equal"));
  const Var rows = Unsqueeze(a, -2);
  return DotAlong(call, rows, Unsqueeze(b, -3), {-1})
      .Op("squeeze", {}, {{"axis", -1}});
}

absl::StatusOr<DType> ProductType(Call& call) {
  if (call.Has("dtype")) return call.Get<DType>("dtype");
  if (call[0].dtype() != call[1].dtype())
    return Invalid("operands of different types need a 'dtype'");
  return call[0].dtype();
}

// `a` times the transpose of `b`, either of which may be a vector.
absl::StatusOr<Var> TimesTransposed(Call& call, Var a, Var b) {
  if (a.rank() == 0 || b.rank() == 0)
    return Invalid("the operands must have axes");
  FERRITE_ASSIGN_OR_RETURN(Var product,
                           RowsByRows(call, a.WithRank(2), b.WithRank(2)));
  if (a.rank() == 1) product = product.Op("squeeze", {}, {{"axis", -2}});
  if (b.rank() == 1) product = product.Op("squeeze", {}, {{"axis", -1}});
  return product;
}

absl::StatusOr<Results> MatMul(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const DType dtype, ProductType(call));
  FERRITE_ASSIGN_OR_RETURN(
      const Var product,
      TimesTransposed(call, call[0],
                      call[1].rank() > 1 ? Transposed(call[1]) : call[1]));
  return product.Cast(dtype);
}

absl::StatusOr<Results> Linear(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const DType dtype, ProductType(call));
  if (call[1].rank() > 2)
    return Invalid("the weight must be a matrix or a vector");
  FERRITE_ASSIGN_OR_RETURN(const Var product,
                           TimesTransposed(call, call[0], call[1]));
  if (call.operand_count() == 2) return product.Cast(dtype);
  return (product + call[2].Cast(product.dtype()).Broadcast(product.shape()))
      .Cast(dtype);
}

}  // namespace

void AddProductComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  const Parameter dtype = Parameter::Optional("dtype", kType);
  registry.AddComposite(
      {"matmul", 2, 2, kSeparate, MatMul, {dtype, ReducedPrecision()}});
  registry.AddComposite(
      {"linear", 2, 3, kSeparate, Linear, {dtype, ReducedPrecision()}});
}

}  // namespace ferrite
