// NumPy's .npy files, versions 1 to 3.
//
// NumPy has no bf16. It is written as float32, which is exact. It is read from
// float32, rounding to nearest, or from the two-byte void type as which
// ml_dtypes.bfloat16 is saved.

#ifndef FERRITE_TOOLS_NPY_H_
#define FERRITE_TOOLS_NPY_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::cli {

// Takes either byte order and either axis order. The result has the file's
// type, unless `wanted` is bf16 and the file can stand for that.
absl::StatusOr<Tensor> ParseNpy(std::string_view contents, DType wanted);

absl::StatusOr<std::string> SerializeNpy(const Tensor& tensor);

// The same on files; errors start with the path. Saving replaces the file in
// one step, so that no reader sees a part of it.
absl::StatusOr<Tensor> LoadNpy(const std::string& path, DType wanted);
absl::Status SaveNpy(const Tensor& tensor, const std::string& path);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_NPY_H_
