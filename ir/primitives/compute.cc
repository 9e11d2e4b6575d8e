#include <algorithm>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/primitives/primitives.h"
#include "ferrite/ir/promotion.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

using enum Parameter::Kind;
using Op = PointwiseOp;

absl::StatusOr<Results> Splat(Call& call) {
  return call.Add(Primitive::kSplat,
                  {call.Get<DType>("dtype"), call.Get<Shape>("shape")});
}

absl::StatusOr<Results> Iota(Call& call) {
  const Shape shape = call.Get<Shape>("shape");
  FERRITE_ASSIGN_OR_RETURN(call.attributes()["axis"],
                           call.GetAxis("axis", shape.size()));
  return call.Add(Primitive::kIota, {DType::kI64, shape});
}

absl::Status CheckDomain(Domain domain, DType dtype) {
  if (Contains(domain, dtype)) return absl::OkStatus();
  return Invalid("not defined on ", dtype);
}

bool IsRounding(Op op) {
  return op == Op::kFloor || op == Op::kCeil || op == Op::kTrunc ||
         op == Op::kRound;
}

// What PyTorch means by `op` on a type that the primitive does not take.
std::optional<Var> Substitute(Call& call, Op op, DType dtype) {
  static constexpr struct {
    Op op;
    bool (*applies)(DType);
    std::string_view substitute;
  } kSubstitutes[] = {
      {Op::kAdd, [](DType type) { return type == DType::kBool; }, "or"},
      {Op::kMul, [](DType type) { return type == DType::kBool; }, "and"},
      {Op::kFloorDiv, IsFloat, "float_floor_div"},
      {Op::kTruncDiv, IsFloat, "float_trunc_div"},
      {Op::kMod, IsFloat, "float_mod"},
      {Op::kPow, IsInteger, "integer_pow"},
  };
  for (const auto& row : kSubstitutes) {
    if (row.op == op && row.applies(dtype)) {
      return call.Op(row.substitute, call.operands());
    }
  }
  if (IsRounding(op) && IsInteger(dtype)) {
    return call[0].Op("cast", {}, {{"dtype", dtype}});
  }
  return std::nullopt;
}

absl::StatusOr<DType> ResultType(Call& call, Op op, DType dtype) {
  if (op == Op::kSelect && call[0].dtype() != DType::kBool) {
    return Invalid("the condition must be bool, not ", call[0].dtype());
  }
  if (op != Op::kCast && op != Op::kBitcast) {
    return IsComparison(op) ? DType::kBool : dtype;
  }
  const DType target = call.Get<DType>("dtype");
  if (op == Op::kBitcast &&
      (target == DType::kBool || ByteSize(target) != ByteSize(dtype))) {
    return Invalid("the bits of ", dtype, " cannot be read as ", target);
  }
  return target;
}

absl::StatusOr<Results> Pointwise(Call& call, Op op) {
  const TensorType type = call[call.operand_count() - 1].type();
  if (std::optional<Var> result = Substitute(call, op, type.dtype)) {
    return *result;
  }
  FERRITE_RETURN_IF_ERROR(CheckDomain(Info(op).domain, type.dtype));
  FERRITE_ASSIGN_OR_RETURN(const DType dtype, ResultType(call, op, type.dtype));
  Node node = call.AsNode(Primitive::kPointwise);
  node.pointwise = op;
  node.results = {{dtype, type.shape}};
  return call.Add(std::move(node));
}

// PyTorch has rules of its own for a literal exponent, so pow has to see its
// operands before they are promoted.
absl::StatusOr<Results> Pow(Call& call) {
  const Operand& exponent = call.operands()[1];
  const auto* size = std::get_if<Expr>(&exponent);
  if (size ? size->is_constant() : !std::holds_alternative<Value>(exponent)) {
    return call.Op("scalar_pow", {call.operands()[0]},
                   {{"exponent", AsAttribute(exponent)}});
  }
  FERRITE_RETURN_IF_ERROR(PromoteOperands(call, Promotion::kCommon));
  return Pointwise(call, Op::kPow);
}

// A number that is cast goes straight to the type, not by way of f32.
absl::StatusOr<Results> Cast(Call& call) {
  const Operand& x = call.operands()[0];
  if (std::holds_alternative<Value>(x)) return Pointwise(call, Op::kCast);
  return call.Op("full", {},
                 {{"shape", Shape()},
                  {"value", AsAttribute(x)},
                  {"dtype", call.attribute("dtype")}});
}

Operator PointwiseOperator(const PointwiseInfo& info) {
  const Op op = info.op;
  Operator result = {info.name, info.arity, info.arity, Promotion::kCommon,
                     [op](Call& call) { return Pointwise(call, op); }};
  if (op == Op::kCast || op == Op::kBitcast) {
    result.parameters = {{"dtype", kType}};
  }
  if (op == Op::kPow || op == Op::kCast) {
    result.promotion = Promotion::kAsWritten;
    result.define = op == Op::kPow ? Pow : Cast;
  } else if (op == Op::kSelect) {
    result.promotion = Promotion::kSelect;
  } else if (info.domain == Domain::kFloat && !IsRounding(op)) {
    result.promotion = Promotion::kFloat;
  }
  return result;
}

absl::StatusOr<Results> Reduce(Call& call, const CombinerInfo& info) {
  TensorType type = call[0].type();
  FERRITE_RETURN_IF_ERROR(CheckDomain(info.domain, type.dtype));
  FERRITE_ASSIGN_OR_RETURN(std::vector<int> axes,
                           call.GetAxes("axes", type.shape.size()));
  std::ranges::sort(axes);
  call.attributes()["axes"] = AsList(axes);
  for (const int axis : axes) type.shape[axis] = 1;

  Node node = call.AsNode(Primitive::kReduce);
  node.combiner = info.combiner;
  node.results.assign(info.results, type);
  if (IsArgCombiner(info.combiner)) node.results[1].dtype = DType::kI64;
  return call.Add(std::move(node));
}

absl::StatusOr<Results> SumOfProducts(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const DType dtype, CommonType(call));
  if (dtype == DType::kBool) return Invalid("not defined on bool");
  FERRITE_ASSIGN_OR_RETURN(Shape shape, CommonShape(call));
  FERRITE_RETURN_IF_ERROR(call.sizes().CheckType({DType::kU8, shape}));
  FERRITE_ASSIGN_OR_RETURN(std::vector<int> axes,
                           call.GetAxes("axes", shape.size()));
  std::ranges::sort(axes);
  call.attributes()["axes"] = AsList(axes);
  if (call.Has("reduced_precision") && (!call.Get<bool>("reduced_precision") ||
                                        AccumulatorType(dtype) != DType::kF32))
    call.attributes().erase("reduced_precision");
  for (const int i : {0, 1})
    call.operands()[i] = call[i].Cast(dtype).WithRank(shape.size());
  FERRITE_RETURN_IF_ERROR(call.status());
  shape = DotShape(call[0].shape(), call[1].shape());
  for (const int axis : axes) shape[axis] = 1;
  return call.Add(Primitive::kDot, {AccumulatorType(dtype), shape});
}

absl::StatusOr<Results> SoftmaxDot(Call& call) {
  const DType dtype = call[0].dtype(), values = call[1].dtype();
  if (!IsFloat(values) || dtype != AccumulatorType(values)) {
    return Invalid(
        "the values must be floats, and the scores of the type in which those "
        "are summed");
  }
  if (call[0].rank() != call[1].rank())
    return Invalid("the scores and the values must have one rank");
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           call.GetAxis("axis", call[0].rank()));
  call.attributes()["axis"] = axis;
  Shape rows = call[0].shape(), columns = call[1].shape();
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireEqual(
      rows[axis], columns[axis], "the inner extents ", rows[axis], " and ",
      columns[axis], " must be equal"));
  FERRITE_ASSIGN_OR_RETURN(const Shape points, CommonShape(call));
  FERRITE_RETURN_IF_ERROR(call.sizes().CheckType({DType::kU8, points}));
  rows[axis] = columns[axis] = 1;
  Node node = call.AsNode(Primitive::kSoftmaxDot);
  node.results = {
      {dtype, DotShape(rows, columns)}, {dtype, rows}, {dtype, rows}};
  return call.Add(std::move(node));
}

absl::StatusOr<Results> Scan(Call& call) {
  const Shape shape = call[0].shape();
  FERRITE_ASSIGN_OR_RETURN(call.attributes()["axis"],
                           call.GetAxis("axis", shape.size()));
  std::vector<DType> dtypes;
  for (int i = 0; i < call.operand_count(); ++i) {
    dtypes.push_back(call[i].dtype());
    call.operands()[i] = call[i].Broadcast(shape);
  }
  FERRITE_RETURN_IF_ERROR(call.status());
  FERRITE_RETURN_IF_ERROR(
      CheckCombiner(call.Get<ScalarFunction>("combine"), dtypes));
  Node node = call.AsNode(Primitive::kScan);
  for (const DType dtype : dtypes) node.results.push_back({dtype, shape});
  return call.Add(std::move(node));
}

absl::StatusOr<Results> Complex(Call& call) {
  const TensorType type = call[0].type();
  const DType complex = ComplexType(type.dtype);
  if (ComponentType(complex) != type.dtype)
    return Invalid("needs f16, f32 or f64, not ", type.dtype);
  return call.Add(Primitive::kComplex, {complex, type.shape});
}

absl::StatusOr<Results> Component(Call& call, Primitive which) {
  const TensorType type = call[0].type();
  if (!IsComplex(type.dtype))
    return Invalid("needs a complex type, not ", type.dtype);
  return call.Add(which, {ComponentType(type.dtype), type.shape});
}

absl::StatusOr<Results> CallFunction(Call& call) {
  Node node = call.AsNode(Primitive::kCall);
  node.results = call.Get<std::vector<TensorType>>("results");
  return call.Add(std::move(node));
}

}  // namespace

void AddComputePrimitives(Registry& registry) {
  using enum Promotion;
  registry.AddPrimitive(
      {"splat",
       0,
       0,
       kAsWritten,
       Splat,
       {{"value", kScalar}, {"dtype", kType}, {"shape", kSizes, Shape()}}});
  registry.AddPrimitive(
      {"iota", 0, 0, kAsWritten, Iota, {{"shape", kSizes}, {"axis", kInt, 0}}});
  registry.AddPrimitive({"call",
                         0,
                         std::numeric_limits<int>::max(),
                         kSeparate,
                         CallFunction,
                         {{"function", kFunction}, {"results", kTensorTypes}}});
  registry.AddPrimitive({"scan",
                         1,
                         kMaxCombinedValues,
                         kSeparate,
                         Scan,
                         {{"axis", kInt}, {"combine", kCombiner}}});
  registry.AddPrimitive(
      {"dot",
       2,
       2,
       kSeparate,
       SumOfProducts,
       {{"axes", kInts}, Parameter::Optional("reduced_precision", kBool)}});
  registry.AddPrimitive(
      {"softmax_dot", 2, 2, kSeparate, SoftmaxDot, {{"axis", kInt}}});
  registry.AddPrimitive({"complex", 2, 2, kFloat, Complex});
  for (const auto& [name, which] :
       {std::pair{"real", Primitive::kReal}, {"imag", Primitive::kImag}}) {
    registry.AddPrimitive({name, 1, 1, kSeparate, [which](Call& call) {
                             return Component(call, which);
                           }});
  }
  for (const PointwiseInfo& info : AllPointwiseOps()) {
    registry.AddPrimitive(PointwiseOperator(info));
  }
  for (const CombinerInfo& info : AllCombiners()) {
    const auto define = [info](Call& call) { return Reduce(call, info); };
    registry.AddPrimitive(
        {info.name, 1, 1, kSeparate, define, {{"axes", kInts}}});
  }
}

}  // namespace ferrite
