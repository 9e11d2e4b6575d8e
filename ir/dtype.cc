#include "ferrite/ir/dtype.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

namespace ferrite {
namespace {

using dtype_internal::TraitsOf;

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
