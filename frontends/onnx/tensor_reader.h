// Decodes ONNX's tensors.

#ifndef FERRITE_FRONTENDS_ONNX_TENSOR_READER_H_
#define FERRITE_FRONTENDS_ONNX_TENSOR_READER_H_

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/external_data.h"
#include "ferrite/frontends/onnx/schema.pb.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {

// `raw` is its raw_data within the model's file, if the message lacks that. A
// tensor of 4-bit integers comes as their bytes, in a row.
absl::StatusOr<Tensor> ReadTensor(const schema::TensorProto& proto,
                                  ModelFiles& files,
                                  std::optional<std::string_view> raw = {});

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_TENSOR_READER_H_
