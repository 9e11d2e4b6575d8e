// Literal values, and their exact encodings in each real element type.

#ifndef FERRITE_IR_SCALAR_H_
#define FERRITE_IR_SCALAR_H_

#include <cstdint>
#include <string>
#include <variant>

#include "ferrite/ir/dtype.h"

namespace ferrite {

// A number as it was written, before it is given an element type. A u64 above
// 2^63 - 1 is held as the int64_t with the same bits.
using Scalar = std::variant<bool, int64_t, double>;

// The bits of `value` converted to `type`, in the low ByteSize(type) bytes,
// with zeros above. Converts as the cast operation does (see ops.h).
uint64_t Encode(Scalar value, DType type);

// The value that `bits` stand for in `type`. Exact.
Scalar Decode(uint64_t bits, DType type);
// The same for a float, with no variant to build.
double DecodeFloat(uint64_t bits, DType type);

// The ends of the range of `type`; for floats, the infinities.
Scalar Lowest(DType type);
Scalar Highest(DType type);

// "true", "-3", "0.1", "2.0", "-inf", "nan": the shortest text that reads back
// as the same alternative with the same value.
std::string ToString(const Scalar& value);

}  // namespace ferrite

#endif  // FERRITE_IR_SCALAR_H_
