// Decodes ONNX's tensors.

#ifndef FERRITE_FRONTENDS_ONNX_TENSOR_READER_H_
#define FERRITE_FRONTENDS_ONNX_TENSOR_READER_H_

#include <istream>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/outline.h"
#include "ferrite/frontends/onnx/schema.pb.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {

// The raw_data of a tensor, which its message lacks.
struct RawData {
  std::istream& file;
  FileRange range;
};

// `path` is the file that holds `proto`, and locates its external data.
absl::StatusOr<Tensor> ReadTensor(const schema::TensorProto& proto,
                                  const std::string& path,
                                  const std::optional<RawData>& raw = {});

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_TENSOR_READER_H_
