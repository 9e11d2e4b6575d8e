// Einsum, as a chain of dots from left to right.

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_EINSUM_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_EINSUM_H_

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"

namespace ferrite::onnx {

absl::StatusOr<Results> Einsum(Call& call);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_EINSUM_H_
