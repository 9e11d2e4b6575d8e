// Decodes ONNX's tensors.

#ifndef FERRITE_FRONTENDS_ONNX_TENSOR_READER_H_
#define FERRITE_FRONTENDS_ONNX_TENSOR_READER_H_

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/external_data.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/schema.pb.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {

// `raw` is its raw_data within the model's file, if the message lacks that.
absl::StatusOr<Tensor> ReadTensor(const schema::TensorProto& proto,
                                  ModelFiles& files,
                                  std::optional<std::string_view> raw = {});

// If `proto` is of a narrow type, describes it, and makes it a tensor of its
// bytes.
std::optional<Packed> TakeAsBytes(schema::TensorProto& proto);

// The elements that such bytes stand for.
absl::StatusOr<Tensor> Unpack(const Tensor& bytes, const Packed& packed);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_TENSOR_READER_H_
