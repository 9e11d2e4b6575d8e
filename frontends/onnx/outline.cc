#include "ferrite/frontends/onnx/outline.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "ferrite/frontends/onnx/schema.pb.h"

namespace ferrite::onnx {
namespace {

// Protobuf's wire types, which are the low bits of a field's tag.
enum Wire { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

// The field that leads to the weights, in each message on the way there.
constexpr uint64_t kPath[] = {schema::ModelProto::kGraphFieldNumber,
                              schema::GraphProto::kInitializerFieldNumber,
                              schema::TensorProto::kRawDataFieldNumber};
constexpr int kTensorLevel = 2;

// Protobuf parses no more than this.
constexpr uint64_t kMostBytes = std::numeric_limits<int32_t>::max();

void AppendVarint(uint64_t value, std::string& message) {
  for (; value >= 0x80; value >>= 7) message += static_cast<char>(value | 0x80);
  message += static_cast<char>(value);
}

// Each step returns false if the file is malformed, or if what it reads would
// pass the offset `end`.
class Outliner {
 public:
  Outliner(std::string_view file, Outline& outline)
      : file_(file), outline_(outline) {}

  bool CopyMessage(int level, int64_t end, std::string& copy) {
    if (level == kTensorLevel) outline_.raw_data.emplace_back();
    while (position_ < end) {
      if (!CopyField(level, end, copy)) return false;
    }
    return true;
  }

 private:
  bool CopyField(int level, int64_t end, std::string& copy) {
    uint64_t tag = 0;
    uint64_t number = 0;  // the field's value, or its length
    if (!ReadVarint(end, tag) || tag == 0) return false;
    const uint64_t wire = tag % 8;
    if (wire == kFixed32 || wire == kFixed64) {
      AppendVarint(tag, copy);
      return CopyBytes(wire == kFixed32 ? 4 : 8, end, copy);
    }
    if ((wire != kVarint && wire != kDelimited) || !ReadVarint(end, number))
      return false;
    if (wire == kDelimited && tag / 8 == kPath[level]) {
      return std::cmp_less_equal(number, end - position_) &&
             Follow(level, number, copy);
    }
    AppendVarint(tag, copy);
    AppendVarint(number, copy);
    return wire == kVarint || CopyBytes(number, end, copy);
  }

  // Takes the contents of the field kPath[level].
  bool Follow(int level, int64_t size, std::string& copy) {
    if (level == kTensorLevel) {
      outline_.raw_data.back() = file_.substr(position_, size);
      position_ += size;
      return true;
    }
    std::string inner;
    if (!CopyMessage(level + 1, position_ + size, inner)) return false;
    AppendVarint(kPath[level] * 8 + kDelimited, copy);
    AppendVarint(inner.size(), copy);
    copy += inner;
    return true;
  }

  bool ReadVarint(int64_t end, uint64_t& value) {
    for (int shift = 0; shift < 64 && position_++ < end; shift += 7) {
      const auto byte = static_cast<uint8_t>(file_[position_ - 1]);
      value |= static_cast<uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }

  bool CopyBytes(uint64_t size, int64_t end, std::string& copy) {
    if (std::cmp_greater(size, end - position_) ||
        copy.size() + size > kMostBytes)
      return false;
    copy += file_.substr(position_, size);
    position_ += size;
    return true;
  }

  std::string_view file_;
  Outline& outline_;
  int64_t position_ = 0;
};

}  // namespace

std::optional<Outline> ReadOutline(std::string_view file) {
  Outline outline;
  if (Outliner(file, outline).CopyMessage(0, std::ssize(file), outline.message))
    return outline;
  return std::nullopt;
}

}  // namespace ferrite::onnx
