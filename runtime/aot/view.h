// The typed tensors that a compiled library takes.

#ifndef FERRITE_RUNTIME_AOT_VIEW_H_
#define FERRITE_RUNTIME_AOT_VIEW_H_

#include <array>
#include <complex>  // IWYU pragma: export
#include <cstddef>
#include <cstdint>
#include <optional>

namespace ferrite::aot {

// C++20 has no such types, so these only hold the bits.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};
struct Float8E4M3FN {
  uint8_t bits;
};
struct Float8E5M2 {
  uint8_t bits;
};
struct Float8E4M3FNUZ {
  uint8_t bits;
};
struct Float8E5M2FNUZ {
  uint8_t bits;
};
struct Complex32 {
  Float16 real, imag;
};

// The caller's memory, on the library's device.
//
//   View<const float, 2> matrix = {values.data(), {rows, 8}};
template <typename T, size_t kRank>
struct View {
  // The number of elements.
  int64_t size() const {
    int64_t product = 1;
    for (int64_t extent : shape) product *= extent;
    return product;
  }

  T* data = nullptr;
  std::array<int64_t, kRank> shape = {};
  // In elements. If absent, the tensor is row-major.
  std::optional<std::array<int64_t, kRank>> strides = std::nullopt;
};

}  // namespace ferrite::aot

#endif  // FERRITE_RUNTIME_AOT_VIEW_H_
