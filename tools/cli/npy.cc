#include "ferrite/tools/cli/npy.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::cli {
namespace {

template <typename... Parts>
absl::Status Corrupt(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// The type in which a file holds the values of one that NumPy lacks.
DType StandIn(DType type) {
  if (type == DType::kC32) return DType::kC64;
  return type == DType::kBF16 || IsFloat8(type) ? DType::kF32 : type;
}

// NumPy's name for a type, without its byte order, such as "f4".
std::string TypeCode(DType type) {
  if (type == DType::kBool) return "b1";
  if (IsComplex(type)) return absl::StrCat("c", ByteSize(type));
  if (StandIn(type) != type) return absl::StrCat("V", ByteSize(type));
  const char* kind = IsFloat(type) ? "f" : IsSignedInteger(type) ? "i" : "u";
  return absl::StrCat(kind, ByteSize(type));
}

struct Header {
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<Extents> shape;
};

// Reads the Python dictionary that describes the array.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  std::optional<Header> Parse() {
    Header header;
    const bool parsed = Sequence("{", "}", [&] {
      const std::optional<std::string_view> key = String();
      if (!Take(":")) return false;
      if (key == "descr") return (header.descr = String()).has_value();
      if (key == "shape") return Tuple(header.shape.emplace());
      header.fortran_order = Take("True");
      return key == "fortran_order" && (*header.fortran_order || Take("False"));
    });
    if (!parsed || !header.descr || !header.fortran_order || !header.shape) {
      return std::nullopt;
    }
    return header;
  }

 private:
  bool Take(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  template <typename Item>
  bool Sequence(std::string_view open, std::string_view close, Item item) {
    if (!Take(open)) return false;
    while (!Take(close)) {
      if (!item()) return false;
      if (!Take(",")) return Take(close);
    }
    return true;
  }

  std::optional<std::string_view> String() {
    const size_t end = Take("'")    ? rest_.find('\'')
                       : Take("\"") ? rest_.find('"')
                                    : std::string_view::npos;
    if (end == std::string_view::npos) return std::nullopt;
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool Tuple(Extents& shape) {
    return Sequence("(", ")", [&] {
      const auto [end, error] = std::from_chars(
          rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      rest_.remove_prefix(end - rest_.data());
      Take("L");  // as Python 2 wrote long integers
      return error == std::errc() && shape.back() >= 0;
    });
  }

  std::string_view rest_;
};

// Removes all that precedes the elements from `contents`.
absl::StatusOr<Header> TakeHeader(std::string_view& contents) {
  if (!absl::ConsumePrefix(&contents, kNpySignature)) {
    return Corrupt("not a .npy file");
  }
  if (contents.size() < 6) return Corrupt("the header is cut short");
  const int version = static_cast<uint8_t>(contents[0]);
  if (version < 1 || version > 3) {
    return Corrupt("unknown .npy version ", version);
  }
  const size_t start = version == 1 ? 4 : 6;
  size_t length = 0;
  for (size_t i = start; i-- > 2;) {
    length = length << 8 | static_cast<uint8_t>(contents[i]);
  }
  if (contents.size() < start + length) {
    return Corrupt("the header is cut short");
  }
  const std::string_view text = contents.substr(start, length);
  contents.remove_prefix(start + length);
  if (std::optional<Header> header = HeaderParser(text).Parse()) {
    return *std::move(header);
  }
  return Corrupt("the header does not describe a plain array: ",
                 absl::CEscape(absl::StripAsciiWhitespace(text).substr(0, 99)));
}

absl::StatusOr<DType> ElementType(std::string_view descr, DType wanted) {
  const bool has_order = descr.find_first_of("<>|=") == 0;
  const std::string_view code = descr.substr(has_order ? 1 : 0);
  if (code == TypeCode(wanted)) return wanted;
  for (const DType type : kAllDTypes) {
    // Raw bytes do not say which 8-bit float they are.
    if (code == TypeCode(type) && !IsFloat8(type)) return type;
  }
  return Corrupt("elements of type '", absl::CEscape(descr),
                 "' are not supported");
}

// Comes before allocating, which a corrupt shape could make huge.
absl::Status CheckLength(DType type, const Extents& shape, int64_t bytes) {
  double needed = ByteSize(type);
  for (const int64_t extent : shape) needed *= static_cast<double>(extent);
  if (needed == static_cast<double>(bytes)) return absl::OkStatus();
  return Corrupt(needed > bytes ? "the file is cut short" : "the file runs on",
                 ": it has ", bytes, " bytes for the elements of ",
                 ToString(TensorType{type, {shape.begin(), shape.end()}}));
}

absl::StatusOr<Tensor> Convert(const Tensor& source, DType type) {
  FERRITE_ASSIGN_OR_RETURN(Tensor result, Tensor::Zeros(type, source.shape()));
  const Tensor from = source.Components();
  Tensor to = result.Components();
  for (int64_t i = 0; i < from.size(); ++i) to.Set(i, from.Get(i));
  std::ranges::copy(to.bytes(), result.mutable_bytes().begin());
  return result;
}

}  // namespace

absl::StatusOr<Tensor> ParseNpy(std::string_view contents, DType wanted) {
  FERRITE_ASSIGN_OR_RETURN(const Header header, TakeHeader(contents));
  FERRITE_ASSIGN_OR_RETURN(const DType type,
                           ElementType(*header.descr, wanted));
  Extents shape = *header.shape;
  FERRITE_RETURN_IF_ERROR(CheckLength(type, shape, std::ssize(contents)));
  if (*header.fortran_order) std::ranges::reverse(shape);
  FERRITE_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Zeros(type, shape));
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  std::ranges::copy(std::as_bytes(std::span(contents)), bytes.begin());
  if (header.descr->starts_with('>')) {
    const int width = ByteSize(ComponentType(type));
    for (size_t at = 0; at < bytes.size(); at += width) {
      std::ranges::reverse(bytes.subspan(at, width));
    }
  }
  if (*header.fortran_order) {
    std::vector<int> reversed(shape.size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    FERRITE_ASSIGN_OR_RETURN(tensor, Permute(tensor, reversed));
  }
  if (wanted != type && StandIn(wanted) == type) {
    return Convert(tensor, wanted);
  }
  return tensor;
}

absl::StatusOr<std::string> SerializeNpy(const Tensor& tensor) {
  if (const DType type = StandIn(tensor.dtype()); type != tensor.dtype()) {
    FERRITE_ASSIGN_OR_RETURN(const Tensor wide, Convert(tensor, type));
    return SerializeNpy(wide);
  }
  std::string header = absl::StrCat(
      "{'descr': '", ByteSize(tensor.dtype()) == 1 ? "|" : "<",
      TypeCode(tensor.dtype()), "', 'fortran_order': False, 'shape': (",
      absl::StrJoin(tensor.shape(), ", "),
      tensor.shape().size() == 1 ? "," : "", "), }");
  // The elements start at a multiple of 64 bytes.
  header.append(63 - (kNpySignature.size() + 4 + header.size()) % 64, ' ');
  header += '\n';
  std::string contents(kNpySignature);
  contents += {1, 0, static_cast<char>(header.size()),
               static_cast<char>(header.size() >> 8)};
  contents += header;
  contents.append(reinterpret_cast<const char*>(tensor.bytes().data()),
                  tensor.bytes().size());
  return contents;
}

absl::StatusOr<Tensor> LoadNpy(const std::string& path, DType wanted) {
  FERRITE_ASSIGN_OR_RETURN(const std::string contents, ReadFile(path));
  absl::StatusOr<Tensor> tensor = ParseNpy(contents, wanted);
  if (tensor.ok()) return tensor;
  return absl::Status(tensor.status().code(),
                      absl::StrCat(path, ": ", tensor.status().message()));
}

absl::Status SaveNpy(const Tensor& tensor, const std::string& path) {
  FERRITE_ASSIGN_OR_RETURN(const std::string contents, SerializeNpy(tensor));
  return ReplaceFile(path, contents);
}

}  // namespace ferrite::cli
