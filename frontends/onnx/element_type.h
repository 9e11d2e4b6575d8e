// ONNX's element types.

#ifndef FERRITE_FRONTENDS_ONNX_ELEMENT_TYPE_H_
#define FERRITE_FRONTENDS_ONNX_ELEMENT_TYPE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"

namespace ferrite::onnx {

// The element type that has this number in ONNX.
absl::StatusOr<DType> ElementType(int64_t number);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_ELEMENT_TYPE_H_
