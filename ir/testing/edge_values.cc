#include "ferrite/ir/testing/edge_values.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/scalar.h"

namespace ferrite {
namespace {

std::vector<uint64_t> EdgeFloats(DType type) {
  const uint64_t infinity = Encode(HUGE_VAL, type);
  const uint64_t least_normal = infinity & -infinity;
  std::vector<uint64_t> values = {0,
                                  1,
                                  least_normal - 1,
                                  least_normal,
                                  infinity - 1,
                                  infinity,
                                  infinity | (least_normal >> 1),  // NaN
                                  Encode(0.5, type) - 1,
                                  Encode(1.0, type) - 1,
                                  Encode(1.0, type) + 1};
  for (const double value :
       {// Ordinary numbers, and those that round to an even integer.
        1e-20, 1e-5, 0.1, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.14159265, 9.5,
        0x1p23 - 0.5, 0x1p23 + 1, 0x1p52 - 0.5, 0x1p52 + 1,
        // Where exponentials leave the range.
        88.5, 100.0, 709.5, 740.0,
        // The limits of the integer types.
        127.5, 128.0, 255.0, 300.0, 40000.0, 0x1p31, 0x1.8p31, 0x1p32, 0x1p63,
        0x1.8p63, 0x1p64,
        // Ties in f16 and bf16, and one that rounding to f32 first creates.
        1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-8, 1 + 0x3p-8, 0x3p-25, 65520.0,
        1 + 0x1p-11 + 0x1p-40}) {
    values.push_back(Encode(value, type));
  }
  const uint64_t sign = Encode(-0.0, type);
  for (const uint64_t value : std::vector(values)) {
    values.push_back(value | sign);
  }
  return values;
}

std::vector<uint64_t> EdgeIntegers(DType type) {
  std::vector<uint64_t> wide = {0, 1, 2, 3, 7, 9, 15, 17, 31, 33, 63, 65, 100};
  for (const int power : {3, 4, 5, 6, 7, 8, 15, 16, 31, 32, 63}) {
    wide.push_back(uint64_t{1} << power);
    wide.push_back((uint64_t{1} << power) - 1);
  }
  // Just above a tie in f32 or f64: converting in two steps rounds down.
  wide.insert(wide.end(), {0x1000001, 0x20000000000001, 0x4000004000000001,
                           0x8000008000000001, 0x8000000000000401});
  std::vector<uint64_t> values;
  for (const uint64_t value : wide) {
    values.push_back(Encode(static_cast<int64_t>(value), type));
    values.push_back(Encode(static_cast<int64_t>(-value), type));
  }
  return values;
}

}  // namespace

std::vector<uint64_t> EdgeValues(DType type) {
  std::vector<uint64_t> values =
      IsFloat(type) ? EdgeFloats(type) : EdgeIntegers(type);
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

}  // namespace ferrite
