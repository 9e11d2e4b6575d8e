#include "ferrite/ir/interpreter/node.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/dot.h"
#include "ferrite/ir/interpreter/indexing.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/interpreter/pointwise.h"
#include "ferrite/ir/interpreter/reduce.h"
#include "ferrite/ir/interpreter/scan.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {
namespace {

// A node with one result, and all that is needed to compute it.
struct Call {
  const Tensor& operand(size_t position) const { return *operands[position]; }

  absl::StatusOr<Extents> List(std::string_view key) const {
    return EvaluateSizes(node.Get<std::vector<Expr>>(key), sizes);
  }

  absl::StatusOr<Tensor> Zeros() const {
    return Tensor::Zeros(node.results[0].dtype, shape);
  }

  absl::StatusOr<Tensor> Filled(uint64_t bits) const {
    FERRITE_ASSIGN_OR_RETURN(Tensor result, Zeros());
    for (int64_t i = 0; i < result.size(); ++i) result.SetBits(i, bits);
    return result;
  }

  const Node& node;
  std::span<const Tensor* const> operands;
  const SizeBindings& sizes;
  Extents shape;  // of the result
};

absl::StatusOr<Tensor> Splat(const Call& call) {
  const Attribute& value = call.node.attributes.at("value");
  Scalar number;
  if (const auto* size = std::get_if<Expr>(&value)) {
    FERRITE_ASSIGN_OR_RETURN(number, EvaluateSize(*size, call.sizes));
  } else if (const auto* flag = std::get_if<bool>(&value)) {
    number = *flag;
  } else {
    number = std::get<double>(value);
  }
  return call.Filled(Encode(number, call.node.results[0].dtype));
}

absl::StatusOr<Tensor> Iota(const Call& call) {
  FERRITE_ASSIGN_OR_RETURN(Tensor result, call.Zeros());
  const int64_t axis = call.node.GetInt("axis");
  const int64_t stride = StridedLayout::RowMajor(call.shape).strides[axis];
  for (int64_t i = 0; i < result.size(); ++i) {
    result.SetBits(i, i / stride % call.shape[axis]);
  }
  return result;
}

bool IsWithinRange(DType type, const OperandBits& operands) {
  const auto at_most = [&](uint64_t a, uint64_t b) {
    return EvaluatePointwise(PointwiseOp::kLe, type, DType::kBool, {a, b}) != 0;
  };
  const auto [x, least, most] = operands;
  return at_most(least, x) && at_most(x, most);
}

absl::StatusOr<Tensor> Pointwise(const Call& call) {
  FERRITE_ASSIGN_OR_RETURN(Tensor result, call.Zeros());
  const PointwiseOp op = call.node.pointwise;
  const DType type = call.operands.back()->dtype();
  const bool divides = IsIntegerDivision(op, type);
  for (int64_t i = 0; i < result.size(); ++i) {
    OperandBits bits = {};
    for (size_t k = 0; k < call.operands.size(); ++k) {
      bits[k] = call.operand(k).GetBits(i);
    }
    if (divides && bits[1] == 0) {
      return absl::OutOfRangeError(absl::StrCat(
          "integer division by zero in element ", i, " of ", call.node.op));
    }
    if (op == PointwiseOp::kCheckRange && !IsWithinRange(type, bits)) {
      return absl::OutOfRangeError(absl::StrCat(
          "value out of range in element ", i, " of ", call.node.op));
    }
    result.SetBits(i, EvaluatePointwise(op, type, result.dtype(), bits));
  }
  return result;
}

absl::StatusOr<Tensor> Reshape(const Call& call) {
  FERRITE_ASSIGN_OR_RETURN(Tensor result, call.Zeros());
  if (result.size() != call.operand(0).size()) {
    return absl::InvalidArgumentError("a reshape changes the element count");
  }
  std::ranges::copy(call.operand(0).bytes(), result.mutable_bytes().begin());
  return result;
}

absl::StatusOr<Tensor> Broadcast(const Call& call) {
  auto layout = StridedLayout::RowMajor(call.operand(0).shape());
  for (size_t axis = 0; axis < call.shape.size(); ++axis) {
    if (layout.shape[axis] == 1) layout.strides[axis] = 0;
  }
  layout.shape = call.shape;
  return ReadStrided(call.operand(0), layout);
}

// The part of a row-major tensor of shape `whole` that starts at `start`.
StridedLayout Box(const Extents& whole, const Extents& start, Extents shape) {
  auto layout = StridedLayout::RowMajor(whole);
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    layout.offset += start[axis] * layout.strides[axis];
  }
  layout.shape = std::move(shape);
  return layout;
}

absl::StatusOr<Tensor> Window(const Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Extents start, call.List("start"));
  FERRITE_ASSIGN_OR_RETURN(const Extents step, call.List("step"));
  StridedLayout layout = Box(call.operand(0).shape(), start, call.shape);
  for (size_t axis = 0; axis < step.size(); ++axis) {
    // A step that is never taken can be large enough to overflow.
    if (call.shape[axis] > 1) layout.strides[axis] *= step[axis];
  }
  return ReadStrided(call.operand(0), layout);
}

absl::StatusOr<Tensor> Strided(const Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Extents strides, call.List("strides"));
  FERRITE_ASSIGN_OR_RETURN(
      const int64_t offset,
      EvaluateSize(call.node.Get<Expr>("offset"), call.sizes));
  return ReadStrided(call.operand(0), {call.shape, strides, offset});
}

absl::StatusOr<Tensor> Slide(const Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Extents stride, call.List("stride"));
  FERRITE_ASSIGN_OR_RETURN(const Extents dilation, call.List("dilation"));
  Extents strides = StridedLayout::RowMajor(call.operand(0).shape()).strides;
  const int64_t first = call.node.GetInt("axis");
  for (size_t i = 0; i < stride.size(); ++i) {
    const int64_t unit = strides[first + i];
    // Where nothing moves, the distance may be anything.
    const auto scaled = [&](int64_t distance, size_t axis) {
      return call.shape[axis] > 1 ? unit * distance : 0;
    };
    strides[first + i] = scaled(stride[i], first + i);
    strides.push_back(scaled(dilation[i], strides.size()));
  }
  return ReadStrided(call.operand(0), {call.shape, strides});
}

absl::StatusOr<Tensor> Pad(const Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Extents before, call.List("before"));
  FERRITE_ASSIGN_OR_RETURN(Tensor result,
                           call.Filled(call.operand(1).GetBits(0)));
  const Extents& whole = call.operand(0).shape();
  Extents from, to, kept;
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    from.push_back(std::max<int64_t>(-before[axis], 0));
    to.push_back(std::max<int64_t>(before[axis], 0));
    kept.push_back(
        std::min(whole[axis] - from[axis], call.shape[axis] - to[axis]));
    if (kept[axis] <= 0) return result;
  }
  FERRITE_ASSIGN_OR_RETURN(
      const Tensor inside,
      ReadStrided(call.operand(0), Box(whole, from, kept)));
  WriteStrided(inside, Box(call.shape, to, kept), result);
  return result;
}

absl::StatusOr<Tensor> Concat(const Call& call) {
  FERRITE_ASSIGN_OR_RETURN(Tensor result, call.Zeros());
  const int64_t axis = call.node.GetInt("axis");
  Extents start(call.shape.size());
  for (const Tensor* piece : call.operands) {
    WriteStrided(*piece, Box(call.shape, start, piece->shape()), result);
    start[axis] += piece->shape()[axis];
  }
  return result;
}

absl::StatusOr<Tensor> Complex(const Call& call) {
  FERRITE_ASSIGN_OR_RETURN(Tensor result, call.Zeros());
  Tensor components = result.Components();
  for (int64_t i = 0; i < components.size(); ++i)
    components.CopyElement(i, call.operand(i % 2), i / 2);
  std::ranges::copy(components.bytes(), result.mutable_bytes().begin());
  return result;
}

absl::StatusOr<Tensor> Component(const Call& call, int which) {
  FERRITE_ASSIGN_OR_RETURN(Tensor result, call.Zeros());
  const Tensor components = call.operand(0).Components();
  for (int64_t i = 0; i < result.size(); ++i)
    result.CopyElement(i, components, 2 * i + which);
  return result;
}

absl::StatusOr<Tensor> Evaluate(const Call& call) {
  switch (call.node.primitive) {
    case Primitive::kConstant:
      return *call.node.data;
    case Primitive::kSplat:
      return Splat(call);
    case Primitive::kIota:
      return Iota(call);
    case Primitive::kPointwise:
      return Pointwise(call);
    case Primitive::kReshape:
      return Reshape(call);
    case Primitive::kPermute:
      return Permute(call.operand(0), call.node.GetAxes("axes"));
    case Primitive::kBroadcast:
      return Broadcast(call);
    case Primitive::kWindow:
      return Window(call);
    case Primitive::kStrided:
      return Strided(call);
    case Primitive::kSlide:
      return Slide(call);
    case Primitive::kPad:
      return Pad(call);
    case Primitive::kConcat:
      return Concat(call);
    case Primitive::kGather:
      return Gather(call.node, call.operands, call.shape);
    case Primitive::kScatter:
      return Scatter(call.node, call.operands);
    case Primitive::kDot:
      return SumOfProducts(call.operand(0), call.operand(1),
                           call.node.GetAxes("axes"), call.shape);
    case Primitive::kSort:
      return SortWords(call.operand(0), call.shape);
    case Primitive::kComplex:
      return Complex(call);
    case Primitive::kReal:
      return Component(call, 0);
    case Primitive::kImag:
      return Component(call, 1);
    case Primitive::kCall:
      return absl::UnimplementedError(absl::StrCat(
          "the interpreter cannot call the outside function \"",
          absl::Utf8SafeCEscape(call.node.Get<std::string>("function")), "\""));
    case Primitive::kInput:
    case Primitive::kReduce:
    case Primitive::kScan:
    case Primitive::kSoftmaxDot:
    case Primitive::kReadSize:
    case Primitive::kIf:
    case Primitive::kFor:
    case Primitive::kWhile:
    case Primitive::kComposite:
      break;
  }
  return absl::InternalError(absl::StrCat("cannot interpret ", call.node.op));
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> EvaluateNode(
    const Node& node, std::span<const Tensor* const> operands,
    const SizeBindings& sizes) {
  if (node.primitive == Primitive::kReduce) {
    return Reduce(node.combiner, *operands[0], node.GetAxes("axes"));
  }
  if (node.primitive == Primitive::kScan) {
    return Scan(node.Get<ScalarFunction>("combine"), operands,
                node.GetInt("axis"));
  }
  FERRITE_ASSIGN_OR_RETURN(Extents shape,
                           EvaluateSizes(node.results[0].shape, sizes));
  FERRITE_ASSIGN_OR_RETURN(Tensor result,
                           Evaluate({node, operands, sizes, std::move(shape)}));
  std::vector<Tensor> results;
  results.push_back(std::move(result));
  return results;
}

}  // namespace ferrite::interpreter
