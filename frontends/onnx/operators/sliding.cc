#include "ferrite/frontends/onnx/operators/sliding.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {

absl::StatusOr<Sliding> Sliding::Read(Call& call, Var x, Shape kernel) {
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "the input", 3));
  const int count = x.rank() - 2;
  Sliding sliding = {
      .auto_pad = call.Choice("auto_pad",
                              {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}),
      .kernel = AsSizes(call.Ints("kernel_shape"))};
  if (sliding.kernel.empty()) sliding.kernel = kernel;
  if (sliding.kernel.size() != count) {
    return Invalid("the kernel must have ", count, " spatial axes");
  }
  for (size_t i = 0; i < std::min(kernel.size(), sliding.kernel.size()); ++i) {
    call.tracer().RequireEqual(kernel[i], sliding.kernel[i],
                               "'kernel_shape' must be that of the weights");
  }
  FERRITE_ASSIGN_OR_RETURN(sliding.stride, PerAxis(call, "strides", count, 1));
  FERRITE_ASSIGN_OR_RETURN(sliding.dilation,
                           PerAxis(call, "dilations", count, 1));
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Expr> pads,
                           PerAxis(call, "pads", 2 * count, 0));
  sliding.before.assign(pads.begin(), pads.begin() + count);
  sliding.after.assign(pads.begin() + count, pads.end());
  for (int i = 0; sliding.auto_pad != "NOTSET" && i < count; ++i) {
    const Expr extent = x.dim(2 + i);
    const Expr last_start =
        (CeilDiv(extent, sliding.stride[i]) - 1) * sliding.stride[i];
    sliding.SetPadding(i, sliding.auto_pad == "VALID"
                              ? 0
                              : Max(last_start + sliding.Span(i) - extent, 0));
  }
  return sliding;
}

void Sliding::SetPadding(int axis, const Expr& total) {
  before[axis] =
      auto_pad == "SAME_UPPER" ? FloorDiv(total, 2) : CeilDiv(total, 2);
  after[axis] = total - before[axis];
}

Attributes Sliding::attributes() const {
  return {{"stride", stride},
          {"dilation", dilation},
          {"padding", before},
          {"padding_after", after}};
}

absl::StatusOr<std::vector<Expr>> PerAxis(Call& call, std::string_view name,
                                          int count, int64_t least) {
  const std::vector<int64_t> list =
      call.Ints(name, std::vector<int64_t>(count, least));
  if (list.size() != count) {
    return Invalid(Quote(name), " must have length ", count, ", not ",
                   list.size());
  }
  for (const int64_t entry : list) {
    if (entry < least || !std::in_range<int32_t>(entry)) {
      return Invalid(Quote(name), " cannot hold ", entry);
    }
  }
  return AsSizes(list);
}

}  // namespace ferrite::onnx
