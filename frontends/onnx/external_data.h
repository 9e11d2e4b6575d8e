// The elements of tensors that a model keeps in other files.

#ifndef FERRITE_FRONTENDS_ONNX_EXTERNAL_DATA_H_
#define FERRITE_FRONTENDS_ONNX_EXTERNAL_DATA_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/mapped_file.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {

struct ExternalData {
  std::string location;  // relative to the model's folder
  int64_t offset = 0;
  std::optional<int64_t> length;
};

// The files of one model, each mapped once.
class ModelFiles {
 public:
  explicit ModelFiles(std::string model_path)
      : model_path_(std::move(model_path)) {}

  // Errors do not repeat a path.
  absl::StatusOr<std::shared_ptr<const MappedFile>> Model() {
    return Map(model_path_);
  }

  // Borrows a tensor of this type and shape. The location must not lead out of
  // the model's folder. If the model is itself a symbolic link, as in Bazel's
  // sandbox, its data may also be links into the folder that it really lies in;
  // or, if it is a blob of a Hugging Face cache, to other blobs of that cache.
  absl::StatusOr<Tensor> Read(const ExternalData& data, DType dtype,
                              const std::vector<int64_t>& shape);

 private:
  absl::StatusOr<std::shared_ptr<const MappedFile>> Map(
      const std::string& path);

  std::string model_path_;
  std::map<std::string, std::shared_ptr<const MappedFile>> mapped_;
};

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_EXTERNAL_DATA_H_
