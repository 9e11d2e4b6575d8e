#include "ferrite/codegen_cpu/prebuilt/scattered_primitives.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "ferrite/codegen_cpu/prebuilt/element_types.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/support/elements.h"

namespace ferrite::cpu::prebuilt {
namespace {

// One line of a view. Elements may lie at any byte.
template <typename E>
class Line {
 public:
  Line(const View& view, int line)
      : data_(view.At(line, 0, 0)), stride_(view.step == 0 ? 0 : sizeof(E)) {}

  E operator[](int64_t point) const {
    E element;
    std::memcpy(&element, data_ + point * stride_, sizeof(E));
    return element;
  }

 private:
  const std::byte* data_;
  int64_t stride_;
};

struct NoOffsets {
  NoOffsets(const View&, int) {}
  int64_t operator[](int64_t) const { return 0; }
};

template <int kBytes, typename Offsets, bool kHasMask>
void Gather(const Access& access) {
  const auto [lines, points] = access.block;
  const int64_t stride = access.stride;
  const std::byte* const buffer = access.buffer;
  for (int line = 0; line < lines; ++line) {
    std::byte* const to = access.value.At(line, 0, 0);
    const int64_t first = access.firsts[line];
    if (kHasMask || first == Access::kMaskedOff)
      std::memset(to, 0, points * kBytes);
    if (first == Access::kMaskedOff) continue;
    const Offsets offsets(access.offsets, line);
    const Line<int32_t> mask(access.mask, line);
#pragma GCC unroll 4
    for (int64_t i = 0; i < points; ++i) {
      if (kHasMask && mask[i] == 0) continue;
      std::memcpy(to + i * kBytes,
                  buffer + (first + i * stride + offsets[i]) * kBytes, kBytes);
    }
  }
}

template <typename E, typename Offsets>
void Scatter(const Access& access) {
  const auto [lines, points] = access.block;
  const int64_t stride = access.stride;
  for (int line = 0; line < lines; ++line) {
    E* const to = reinterpret_cast<E*>(access.buffer);
    const int64_t first = access.firsts[line];
    const Offsets offsets(access.offsets, line);
    const Line<E> values(access.value, line);
#pragma GCC unroll 4
    for (int64_t i = 0; i < points; ++i)
      to[first + i * stride + offsets[i]] = values[i];
  }
}

// Returns `visit(element, std::type_identity<Offsets>())`.
template <typename Visit>
AccessPrimitive* WithTypes(AccessPattern pattern, const Visit& visit) {
  return WithBits(pattern.bytes, [&]<typename T>(T) {
    const Stored<T> element = 0;
    return pattern.offset_bytes == 0
               ? visit(element, std::type_identity<NoOffsets>())
           : pattern.offset_bytes == 4
               ? visit(element, std::type_identity<Line<int32_t>>())
               : visit(element, std::type_identity<Line<int64_t>>());
  });
}

}  // namespace

AccessPrimitive* FindScatteredLoad(AccessPattern pattern) {
  return WithTypes(pattern, [&]<typename E, typename Offsets>(
                                E, std::type_identity<Offsets>) {
    return pattern.has_mask ? &Gather<sizeof(E), Offsets, true>
                            : &Gather<sizeof(E), Offsets, false>;
  });
}

AccessPrimitive* FindScatteredStore(AccessPattern pattern) {
  return WithTypes(pattern, []<typename E, typename Offsets>(
                                E, std::type_identity<Offsets>) {
    return &Scatter<E, Offsets>;
  });
}

}  // namespace ferrite::cpu::prebuilt
