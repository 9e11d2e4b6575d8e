// Element types, and the rule that picks a common one for mixed operands.

#ifndef FERRITE_IR_DTYPE_H_
#define FERRITE_IR_DTYPE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ferrite {

// A bool occupies one byte: 0 is false and anything else reads as true.
enum class DType : uint8_t {
  kBool,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBF16,
  kF32,
  kF64,
  // The 8-bit floats, by their bits of exponent and fraction. Only e5m2 has
  // infinities. The two "fnuz" have no negative zero; its bits are their NaN.
  kF8E4M3FN,
  kF8E5M2,
  kF8E4M3FNUZ,
  kF8E5M2FNUZ,
  // Complex numbers: a real and then an imaginary f16, f32 or f64.
  kC32,
  kC64,
  kC128,
};

template <int kCount>
constexpr std::array<DType, kCount> FirstDTypes() {
  std::array<DType, kCount> types;
  for (int i = 0; i < kCount; ++i) types[i] = static_cast<DType>(i);
  return types;
}

inline constexpr auto kAllDTypes =
    FirstDTypes<static_cast<int>(DType::kC128) + 1>();
// All but the complex ones. Kernels and Scalars know no others.
inline constexpr auto kRealDTypes =
    FirstDTypes<static_cast<int>(DType::kC32)>();

namespace dtype_internal {

// In order of promotion, except that signed and unsigned rank equally.
enum Category : uint8_t { kBool, kUnsigned, kSigned, kFloat, kComplex };

struct Traits {
  std::string_view name;
  Category category;
  int bytes;
};

inline constexpr std::array<Traits, kAllDTypes.size()> kTraits = {{
    {"bool", kBool, 1},        {"i8", kSigned, 1},        {"i16", kSigned, 2},
    {"i32", kSigned, 4},       {"i64", kSigned, 8},       {"u8", kUnsigned, 1},
    {"u16", kUnsigned, 2},     {"u32", kUnsigned, 4},     {"u64", kUnsigned, 8},
    {"f16", kFloat, 2},        {"bf16", kFloat, 2},       {"f32", kFloat, 4},
    {"f64", kFloat, 8},        {"f8e4m3fn", kFloat, 1},   {"f8e5m2", kFloat, 1},
    {"f8e4m3fnuz", kFloat, 1}, {"f8e5m2fnuz", kFloat, 1}, {"c32", kComplex, 4},
    {"c64", kComplex, 8},      {"c128", kComplex, 16},
}};

constexpr const Traits& TraitsOf(DType type) {
  return kTraits[static_cast<size_t>(type)];
}

}  // namespace dtype_internal

// The spelling in the text form: "bool", "i8", "bf16" and so on.
std::string_view Name(DType type);
std::optional<DType> DTypeFromName(std::string_view name);

constexpr int ByteSize(DType type) {
  return dtype_internal::TraitsOf(type).bytes;
}

// A complex type is not a float.
constexpr bool IsFloat(DType type) {
  return dtype_internal::TraitsOf(type).category == dtype_internal::kFloat;
}
constexpr bool IsFloat8(DType type) {
  return IsFloat(type) && ByteSize(type) == 1;
}
constexpr bool IsComplex(DType type) {
  return dtype_internal::TraitsOf(type).category == dtype_internal::kComplex;
}
constexpr bool IsSignedInteger(DType type) {
  return dtype_internal::TraitsOf(type).category == dtype_internal::kSigned;
}
constexpr bool IsUnsignedInteger(DType type) {
  return dtype_internal::TraitsOf(type).category == dtype_internal::kUnsigned;
}
// Bool is not an integer.
constexpr bool IsInteger(DType type) {
  return IsSignedInteger(type) || IsUnsignedInteger(type);
}

// The type in which arithmetic on `type` is carried out: f32 for the storage
// types, which are the floats of 8 and 16 bits, and `type` itself for the
// others.
DType ComputeType(DType type);

// The type of a complex type's two components, and any other type itself.
DType ComponentType(DType type);
// The narrowest complex type that holds a real one.
DType ComplexType(DType real);

// The unsigned integer type of the same size as a real type.
DType BitsType(DType type);

// The common type of two tensors, as in PyTorch: i32 with f16 gives f16, f16
// with bf16 gives f32, u8 with i8 gives i16. There is none for u64 with a
// signed integer, nor for an 8-bit float with any other type.
std::optional<DType> Promote(DType a, DType b);

template <typename Sink>
void AbslStringify(Sink& sink, DType type) {
  sink.Append(Name(type));
}

}  // namespace ferrite

#endif  // FERRITE_IR_DTYPE_H_
