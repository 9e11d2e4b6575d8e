// NumPy's .npy files, versions 1 to 3.
//
// NumPy has no bf16, 8-bit floats or c32. They are written as float32 or
// complex64, which is exact. They are read from those, or from raw bytes, which
// is how the types of ml_dtypes are saved.

#ifndef FERRITE_TOOLS_CLI_NPY_H_
#define FERRITE_TOOLS_CLI_NPY_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::cli {

inline constexpr std::string_view kNpySignature = "\x93NUMPY";

// Takes either byte order and either axis order. The result has the file's
// type, unless it can stand for `wanted`.
absl::StatusOr<Tensor> ParseNpy(std::string_view contents, DType wanted);

absl::StatusOr<std::string> SerializeNpy(const Tensor& tensor);

// The same on files; errors start with the path. Saving replaces the file in
// one step, so that no reader sees a part of it.
absl::StatusOr<Tensor> LoadNpy(const std::string& path, DType wanted);
absl::Status SaveNpy(const Tensor& tensor, const std::string& path);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_NPY_H_
