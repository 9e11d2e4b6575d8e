// Reads ONNX's files. Errors do not repeat the path.

#ifndef FERRITE_FRONTENDS_ONNX_READER_H_
#define FERRITE_FRONTENDS_ONNX_READER_H_

#include <string>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {

// External data must lie within the model's folder.
absl::StatusOr<Model> ReadModel(const std::string& path);

// Reads a file that holds one TensorProto.
absl::StatusOr<Tensor> ReadTensorFile(const std::string& path);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_READER_H_
