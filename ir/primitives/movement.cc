#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/primitives/primitives.h"
#include "ferrite/ir/primitives/within.h"
#include "ferrite/ir/promotion.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

using List = std::vector<Expr>;

absl::Status CheckLengths(const Call& call,
                          std::initializer_list<std::string_view> keys,
                          size_t rank) {
  for (const std::string_view key : keys) {
    const size_t length = call.Get<List>(key).size();
    if (length != rank) {
      return Invalid("'", key, "' must have length ", rank, ", not ", length);
    }
  }
  return absl::OkStatus();
}

// Replaces an extent of -1 by whatever gives `count` elements.
absl::Status InferExtent(const Expr& count, Shape& shape) {
  const auto unknown = std::ranges::find(shape, Expr(-1));
  if (unknown == shape.end()) return absl::OkStatus();
  *unknown = 1;
  if (std::ranges::count(shape, Expr(-1)) > 0) {
    return Invalid("only one extent may be -1");
  }
  const Expr known = Product(shape);
  if (known.is_constant() && known.constant_term() <= 0) {
    return Invalid("the extents beside a -1 must be positive");
  }
  *unknown = FloorDiv(count, known);
  return absl::OkStatus();
}

absl::StatusOr<Results> Reshape(Call& call) {
  const Expr count = Product(call[0].shape());
  TensorType type = {call[0].dtype(), call.Get<Shape>("shape")};
  FERRITE_RETURN_IF_ERROR(InferExtent(count, type.shape));
  FERRITE_RETURN_IF_ERROR(call.sizes().CheckType(type));
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireEqual(
      Product(type.shape), count, "the shape ",
      ToString(call.Get<Shape>("shape")), " must hold ", count, " elements"));
  call.attributes()["shape"] = type.shape;
  return call.Add(Primitive::kReshape, type);
}

absl::StatusOr<Results> Permute(Call& call) {
  const Shape from = call[0].shape();
  FERRITE_RETURN_IF_ERROR(CheckLengths(call, {"axes"}, from.size()));
  FERRITE_ASSIGN_OR_RETURN(const std::vector<int> axes,
                           call.GetAxes("axes", from.size()));
  Shape shape;
  for (const int axis : axes) shape.push_back(from[axis]);
  call.attributes()["axes"] = AsList(axes);
  return call.Add(Primitive::kPermute, {call[0].dtype(), shape});
}

absl::StatusOr<Results> Broadcast(Call& call) {
  const Shape& shape = call.Get<Shape>("shape");
  call.operands()[0] = call[0].WithRank(shape.size());
  const Shape from = call[0].shape();
  if (from.size() != shape.size()) {
    return Invalid(ToString(from), " has more axes than ", ToString(shape));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (from[axis] == 1) continue;
    FERRITE_RETURN_IF_ERROR(call.sizes().RequireEqual(
        from[axis], shape[axis], "the extents ", from[axis], " and ",
        shape[axis], " must be equal"));
  }
  return call.Add(Primitive::kBroadcast, {call[0].dtype(), shape});
}

absl::StatusOr<Results> Window(Call& call) {
  const Shape from = call[0].shape();
  const TensorType type = {call[0].dtype(), call.Get<Shape>("shape")};
  FERRITE_RETURN_IF_ERROR(
      CheckLengths(call, {"start", "step", "shape"}, from.size()));
  FERRITE_RETURN_IF_ERROR(call.sizes().CheckType(type));
  for (size_t axis = 0; axis < from.size(); ++axis) {
    List steps(from.size());
    steps[axis] = call.Get<List>("step")[axis];
    FERRITE_RETURN_IF_ERROR(RequireWithin(
        call, type.shape, call.Get<List>("start")[axis], steps, from[axis],
        absl::StrCat("the elements read must lie within axis ", axis)));
  }
  return call.Add(Primitive::kWindow, type);
}

absl::StatusOr<Results> Strided(Call& call) {
  const TensorType type = {call[0].dtype(), call.Get<Shape>("shape")};
  FERRITE_RETURN_IF_ERROR(CheckLengths(call, {"strides"}, type.shape.size()));
  FERRITE_RETURN_IF_ERROR(call.sizes().CheckType(type));
  FERRITE_RETURN_IF_ERROR(
      RequireWithin(call, type.shape, call.Get<Expr>("offset"),
                    call.Get<List>("strides"), Product(call[0].shape()),
                    "the elements read must lie within the operand"));
  return call.Add(Primitive::kStrided, type);
}

absl::StatusOr<Results> Slide(Call& call) {
  TensorType type = call[0].type();
  const List& steps = call.Get<List>("steps");
  FERRITE_ASSIGN_OR_RETURN(const int first,
                           call.GetAxis("axis", type.shape.size()));
  FERRITE_RETURN_IF_ERROR(
      CheckLengths(call, {"kernel", "stride", "dilation"}, steps.size()));
  if (first + steps.size() > type.shape.size())
    return Invalid("x has fewer than ", steps.size(), " axes from ", first,
                   " on");
  for (size_t i = 0; i < steps.size(); ++i) {
    const Expr& taps = call.Get<List>("kernel")[i];
    FERRITE_RETURN_IF_ERROR(RequireWithin(
        call, {steps[i], taps}, 0,
        {call.Get<List>("stride")[i], call.Get<List>("dilation")[i]},
        type.shape[first + i],
        absl::StrCat("the windows must lie within axis ", first + i)));
    type.shape[first + i] = steps[i];
    type.shape.push_back(taps);
  }
  call.attributes()["axis"] = first;
  return call.Add(Primitive::kSlide, type);
}

absl::StatusOr<Results> Pad(Call& call) {
  TensorType type = call[0].type();
  FERRITE_RETURN_IF_ERROR(
      CheckLengths(call, {"before", "after"}, type.shape.size()));
  if (call[1].rank() != 0) return Invalid("the fill must have rank 0");
  call.operands()[1] = call[1].Cast(type.dtype);
  for (size_t axis = 0; axis < type.shape.size(); ++axis) {
    type.shape[axis] +=
        call.Get<List>("before")[axis] + call.Get<List>("after")[axis];
  }
  return call.Add(Primitive::kPad, type);
}

absl::StatusOr<Results> Concat(Call& call) {
  Shape shape = call[0].shape();
  FERRITE_ASSIGN_OR_RETURN(const int axis, call.GetAxis("axis", shape.size()));
  FERRITE_ASSIGN_OR_RETURN(const DType dtype, CommonType(call));
  shape[axis] = 0;
  for (int i = 0; i < call.operand_count(); ++i) {
    const Shape part = call[i].shape();
    if (part.size() != shape.size()) return Invalid("the ranks must be equal");
    shape[axis] += part[axis];
    for (size_t other = 0; other < shape.size(); ++other) {
      FERRITE_RETURN_IF_ERROR(
          other == axis ? absl::OkStatus()
                        : call.sizes().RequireEqual(shape[other], part[other],
                                                    "the extents of axis ",
                                                    other, " must be equal"));
    }
    call.operands()[i] = call[i].Cast(dtype);
  }
  call.attributes()["axis"] = axis;
  return call.Add(Primitive::kConcat, {dtype, shape});
}

}  // namespace

void AddMovementPrimitives(Registry& registry) {
  using enum Parameter::Kind;
  const auto add = [&](std::string_view name, int min, int max,
                       Operator::Definition define,
                       std::vector<Parameter> parameters) {
    registry.AddPrimitive({name, min, max, Promotion::kSeparate,
                           std::move(define), std::move(parameters)});
  };
  add("reshape", 1, 1, Reshape, {{"shape", kSizes}});
  add("permute", 1, 1, Permute, {{"axes", kInts}});
  add("broadcast", 1, 1, Broadcast, {{"shape", kSizes}});
  add("window", 1, 1, Window,
      {{"start", kSizes}, {"step", kInts}, {"shape", kSizes}});
  add("strided", 1, 1, Strided,
      {{"shape", kSizes}, {"strides", kSizes}, {"offset", kSize, 0}});
  add("slide", 1, 1, Slide,
      {{"axis", kInt},
       {"steps", kSizes},
       {"kernel", kSizes},
       {"stride", kSizes},
       {"dilation", kSizes}});
  add("pad", 2, 2, Pad, {{"before", kSizes}, {"after", kSizes}});
  add("concat", 1, std::numeric_limits<int>::max(), Concat,
      {{"axis", kInt, 0}});
}

}  // namespace ferrite
