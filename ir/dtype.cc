#include "ferrite/ir/dtype.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace ferrite {
namespace {

// In order of promotion, except that signed and unsigned rank equally.
enum class Category : uint8_t { kBool, kUnsigned, kSigned, kFloat };

struct Traits {
  std::string_view name;
  Category category;
  int bytes;
};

constexpr std::array<Traits, kAllDTypes.size()> kTraits = {{
    {"bool", Category::kBool, 1},
    {"i8", Category::kSigned, 1},
    {"i16", Category::kSigned, 2},
    {"i32", Category::kSigned, 4},
    {"i64", Category::kSigned, 8},
    {"u8", Category::kUnsigned, 1},
    {"u16", Category::kUnsigned, 2},
    {"u32", Category::kUnsigned, 4},
    {"u64", Category::kUnsigned, 8},
    {"f16", Category::kFloat, 2},
    {"bf16", Category::kFloat, 2},
    {"f32", Category::kFloat, 4},
    {"f64", Category::kFloat, 8},
}};

const Traits& TraitsOf(DType type) {
  return kTraits[static_cast<size_t>(type)];
}

std::optional<DType> SignedWiderThan(DType type) {
  for (DType wider : {DType::kI16, DType::kI32, DType::kI64}) {
    if (ByteSize(wider) > ByteSize(type)) return wider;
  }
  return std::nullopt;
}

}  // namespace

std::string_view Name(DType type) { return TraitsOf(type).name; }

std::optional<DType> DTypeFromName(std::string_view name) {
  for (DType type : kAllDTypes) {
    if (Name(type) == name) return type;
  }
  return std::nullopt;
}

int ByteSize(DType type) { return TraitsOf(type).bytes; }

bool IsFloat(DType type) { return TraitsOf(type).category == Category::kFloat; }

bool IsSignedInteger(DType type) {
  return TraitsOf(type).category == Category::kSigned;
}

bool IsUnsignedInteger(DType type) {
  return TraitsOf(type).category == Category::kUnsigned;
}

bool IsInteger(DType type) {
  return IsSignedInteger(type) || IsUnsignedInteger(type);
}

DType ComputeType(DType type) {
  return IsFloat(type) && ByteSize(type) < 4 ? DType::kF32 : type;
}

DType BitsType(DType type) {
  return *std::ranges::find_if(kAllDTypes, [&](DType other) {
    return IsUnsignedInteger(other) && ByteSize(other) == ByteSize(type);
  });
}

std::optional<DType> Promote(DType a, DType b) {
  if (a == b) return a;
  if (TraitsOf(a).category < TraitsOf(b).category) std::swap(a, b);
  if (TraitsOf(a).category == TraitsOf(b).category) {
    if (ByteSize(a) == ByteSize(b)) return DType::kF32;  // f16 with bf16
    return ByteSize(a) > ByteSize(b) ? a : b;
  }
  if (IsSignedInteger(a) && IsUnsignedInteger(b) &&
      ByteSize(a) <= ByteSize(b)) {
    return SignedWiderThan(b);
  }
  return a;
}

}  // namespace ferrite
