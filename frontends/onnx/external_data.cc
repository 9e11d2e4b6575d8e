#include "ferrite/frontends/onnx/external_data.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <ios>
#include <iterator>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/mapped_file.h"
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

absl::StatusOr<std::shared_ptr<const MappedFile>> ModelFiles::Map(
    const std::string& path) {
  std::shared_ptr<const MappedFile>& known = mapped_[path];
  if (known != nullptr) return known;
  auto file = MappedFile::Open(path);
  if (file.ok()) return known = *std::move(file);
  return absl::Status(file.status().code(),
                      absl::StripPrefix(file.status().message(), path + ": "));
}

absl::StatusOr<Tensor> ModelFiles::Read(const ExternalData& data, DType dtype,
                                        const std::vector<int64_t>& shape) {
  FERRITE_ASSIGN_OR_RETURN(const fs::path path,
                           Locate(model_path_, data.location));
  FERRITE_ASSIGN_OR_RETURN(const auto file, Map(path));
  const Expr bytes =
      Product(Shape(shape.begin(), shape.end())) * ByteSize(dtype);
  const int64_t size =
      bytes.AsConstant().value_or(std::numeric_limits<int64_t>::max());
  if (data.length.value_or(size) != size) {
    return Invalid("its length is ", *data.length,
                   " bytes, but the tensor has ", size);
  }
  if (std::ssize(file->bytes()) - data.offset < size) {
    return Invalid("it does not have ", size, " bytes at offset ", data.offset);
  }
  return Tensor::Borrow(dtype, shape, file->bytes().substr(data.offset, size),
                        file);
}

}  // namespace ferrite::onnx
