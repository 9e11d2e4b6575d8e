#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/promotion.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// A splat of f16 or bf16 would keep its value unrounded, so this casts one.
absl::StatusOr<Results> Full(Call& call) {
  const Attribute& value = call.attribute("value");
  const DType dtype = call.Has("dtype") ? call.Get<DType>("dtype")
                                        : DefaultType(AsOperand(value));
  return call
      .Op("splat", {},
          {{"value", value},
           {"dtype", ComputeType(dtype)},
           {"shape", call.attribute("shape")}})
      .Cast(dtype);
}

absl::StatusOr<Var> IntegerRange(Call& call) {
  const Expr& start = call.Get<Expr>("start");
  const Expr& stop = call.Get<Expr>("stop");
  const Expr& step = call.Get<Expr>("step");
  const Ranges ranges;
  const int direction = ranges.ProveLess(step, 0) ? -1 : 1;
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
      step * direction - 1, "the step must not be 0"));
  const Expr count = ranges.Simplify(
      Max(CeilDiv((stop - start) * direction, step * direction), 0));
  return call.Op("iota", {}, {{"shape", count}}) * step + start;
}

std::optional<double> ConstantNumber(const Attribute& attribute) {
  if (const auto* number = std::get_if<double>(&attribute)) return *number;
  if (const auto* size = std::get_if<Expr>(&attribute)) {
    return size->AsConstant();
  }
  return std::nullopt;
}

// In f64, so that the error does not grow along the range.
absl::StatusOr<Var> FloatRange(Call& call) {
  const std::optional<double> start = ConstantNumber(call.attribute("start"));
  const std::optional<double> stop = ConstantNumber(call.attribute("stop"));
  const std::optional<double> step = ConstantNumber(call.attribute("step"));
  if (!start || !stop || !step) {
    return Invalid("the arguments must be all integers or all constants");
  }
  const double count = std::ceil((*stop - *start) / *step);
  if (!std::isfinite(count) || count > 0x1p62) {
    return Invalid("the range must be finite");
  }
  const Expr extent = count > 0 ? static_cast<int64_t>(count) : 0;
  return call.Op("iota", {}, {{"shape", extent}}).Cast(DType::kF64) * *step +
         *start;
}

absl::StatusOr<Results> Arange(Call& call) {
  bool integral = true;
  for (const std::string_view key : {"start", "stop", "step"}) {
    integral &= std::holds_alternative<Expr>(call.attribute(key));
  }
  FERRITE_ASSIGN_OR_RETURN(const Var range,
                           integral ? IntegerRange(call) : FloatRange(call));
  if (call.Has("dtype")) return range.Cast(call.Get<DType>("dtype"));
  return integral ? range : range.Cast(DType::kF32);
}

}  // namespace

void AddCreationComposites(Registry& registry) {
  using enum Parameter::Kind;
  const Parameter dtype = Parameter::Optional("dtype", kType);
  registry.AddComposite({"full",
                         0,
                         0,
                         Promotion::kAsWritten,
                         Full,
                         {{"shape", kSizes}, {"value", kScalar}, dtype}});
  registry.AddComposite({"arange",
                         0,
                         0,
                         Promotion::kAsWritten,
                         Arange,
                         {{"stop", kScalar},
                          {"start", kScalar, 0},
                          {"step", kScalar, 1},
                          dtype}});
}

}  // namespace ferrite
