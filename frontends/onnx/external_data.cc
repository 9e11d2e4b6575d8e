#include "ferrite/frontends/onnx/external_data.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <ios>
#include <iterator>
#include <limits>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kOutside = "it must lie within the model's folder";

bool IsInside(const fs::path& file, const fs::path& folder) {
  return !folder.empty() &&
         std::ranges::mismatch(folder, file).in1 == folder.end();
}

// The root of the Hugging Face cache in which `file` is a blob, or else empty.
// A blob is ROOT/REPOSITORY/blobs/HASH, or ROOT/blobs/PREFIX/HASH if
// repositories share it.
fs::path HubCache(const fs::path& file) {
  const fs::path inner = file.parent_path(), outer = inner.parent_path();
  const bool is_blob =
      inner.filename() == "blobs" || outer.filename() == "blobs";
  return is_blob ? outer.parent_path() : fs::path();
}

// True if `file` is kept with `model`. Neither path may have links.
bool IsStoredWith(const fs::path& file, const fs::path& model) {
  const fs::path cache = HubCache(model);
  return IsInside(file, model.parent_path()) ||
         (!cache.empty() && HubCache(file) == cache);
}

absl::StatusOr<fs::path> Locate(const fs::path& model,
                                const std::string& location) {
  const fs::path relative = location;
  if (relative.is_absolute() || std::ranges::count(relative, "..") > 0 ||
      absl::StrContains(location, '\0')) {
    return Invalid(kOutside);
  }
  const fs::path folder = model.has_parent_path() ? model.parent_path() : ".";
  std::error_code error;
  fs::path file = fs::canonical(folder / relative, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read it");
  if (!IsInside(file, fs::canonical(folder, error)) &&
      !IsStoredWith(file, fs::canonical(model, error))) {
    return Invalid(kOutside);
  }
  if (!fs::is_regular_file(file, error)) return Invalid("it is not a file");
  return file;
}

}  // namespace

absl::StatusOr<Tensor> ReadExternalData(const std::string& model_path,
                                        const ExternalData& data, DType dtype,
                                        const std::vector<int64_t>& shape) {
  FERRITE_ASSIGN_OR_RETURN(const fs::path path,
                           Locate(model_path, data.location));
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read it");
  FERRITE_RETURN_IF_ERROR(RefuseLfsPointer(file));
  const Expr bytes =
      Product(Shape(shape.begin(), shape.end())) * ByteSize(dtype);
  const int64_t size =
      bytes.AsConstant().value_or(std::numeric_limits<int64_t>::max());
  if (data.length.value_or(size) != size) {
    return Invalid("its length is ", *data.length,
                   " bytes, but the tensor has ", size);
  }
  file.seekg(0, std::ios::end);
  if (static_cast<int64_t>(file.tellg()) - data.offset < size) {
    return Invalid("it does not have ", size, " bytes at offset ", data.offset);
  }
  FERRITE_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Zeros(dtype, shape));
  file.seekg(data.offset)
      .read(reinterpret_cast<char*>(tensor.mutable_bytes().data()), size);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read it");
  return tensor;
}

}  // namespace ferrite::onnx
