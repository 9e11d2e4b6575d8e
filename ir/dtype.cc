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
enum class Category : uint8_t { kBool, kUnsigned, kSigned, kFloat, kComplex };

struct Traits {
  std::string_view name;
  Category category;
  int bytes;
};

constexpr std::array<Traits, kAllDTypes.size()> kTraits = {{
    {"bool", Category::kBool, 1},        {"i8", Category::kSigned, 1},
    {"i16", Category::kSigned, 2},       {"i32", Category::kSigned, 4},
    {"i64", Category::kSigned, 8},       {"u8", Category::kUnsigned, 1},
    {"u16", Category::kUnsigned, 2},     {"u32", Category::kUnsigned, 4},
    {"u64", Category::kUnsigned, 8},     {"f16", Category::kFloat, 2},
    {"bf16", Category::kFloat, 2},       {"f32", Category::kFloat, 4},
    {"f64", Category::kFloat, 8},        {"f8e4m3fn", Category::kFloat, 1},
    {"f8e5m2", Category::kFloat, 1},     {"f8e4m3fnuz", Category::kFloat, 1},
    {"f8e5m2fnuz", Category::kFloat, 1}, {"c32", Category::kComplex, 4},
    {"c64", Category::kComplex, 8},      {"c128", Category::kComplex, 16},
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

bool IsFloat8(DType type) { return IsFloat(type) && ByteSize(type) == 1; }

bool IsComplex(DType type) {
  return TraitsOf(type).category == Category::kComplex;
}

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

DType ComponentType(DType type) {
  if (type == DType::kC32) return DType::kF16;
  if (type == DType::kC64) return DType::kF32;
  return type == DType::kC128 ? DType::kF64 : type;
}

DType ComplexType(DType real) {
  if (real == DType::kF16) return DType::kC32;
  return real == DType::kF64 ? DType::kC128 : DType::kC64;
}

DType BitsType(DType type) {
  return *std::ranges::find_if(kAllDTypes, [&](DType other) {
    return IsUnsignedInteger(other) && ByteSize(other) == ByteSize(type);
  });
}

std::optional<DType> Promote(DType a, DType b) {
  if (a == b) return a;
  if (IsFloat8(a) || IsFloat8(b)) return std::nullopt;
  if (IsComplex(a) || IsComplex(b)) {
    return ComplexType(*Promote(ComponentType(a), ComponentType(b)));
  }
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
