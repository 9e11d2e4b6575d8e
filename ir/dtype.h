// Element types, and the rule that picks a common one for mixed operands.

#ifndef FERRITE_IR_DTYPE_H_
#define FERRITE_IR_DTYPE_H_

#include <array>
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
};

inline constexpr std::array kAllDTypes = {
    DType::kBool, DType::kI8,  DType::kI16, DType::kI32, DType::kI64,
    DType::kU8,   DType::kU16, DType::kU32, DType::kU64, DType::kF16,
    DType::kBF16, DType::kF32, DType::kF64,
};

// The spelling in the text form: "bool", "i8", "bf16" and so on.
std::string_view Name(DType type);
std::optional<DType> DTypeFromName(std::string_view name);

int ByteSize(DType type);

bool IsFloat(DType type);
bool IsSignedInteger(DType type);
bool IsUnsignedInteger(DType type);
// Bool is not an integer.
bool IsInteger(DType type);

// The type in which arithmetic on `type` is carried out: f32 for the storage
// types f16 and bf16, and `type` itself for the others.
DType ComputeType(DType type);

// The unsigned integer type of the same size.
DType BitsType(DType type);

// The common type of two tensors, as in PyTorch: i32 with f16 gives f16, f16
// with bf16 gives f32, u8 with i8 gives i16. There is none for u64 with a
// signed integer.
std::optional<DType> Promote(DType a, DType b);

template <typename Sink>
void AbslStringify(Sink& sink, DType type) {
  sink.Append(Name(type));
}

}  // namespace ferrite

#endif  // FERRITE_IR_DTYPE_H_
