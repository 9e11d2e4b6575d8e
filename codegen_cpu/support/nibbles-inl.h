// Loads integers of 4 bits, which lie two to a byte with the low one first.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_NIBBLES_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_NIBBLES_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_NIBBLES_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_NIBBLES_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// The kLanes nibbles from `bytes` on, one in each lane.
template <class T>
HWY_INLINE Register<T> SpreadNibbles(const uint8_t* bytes) {
  const Tag<U32> d;
  uint32_t words[2] = {};
  hwy::CopyBytes<kLanes / 2>(bytes, words);
  const auto lane = hn::Iota(d, 0);
  auto word = hn::Set(d, words[0]);
  if constexpr (kLanes > 8)
    word = hn::ConcatLowerLower(d, hn::Set(d, words[1]), word);
  const auto shift = hn::ShiftLeft<2>(hn::And(lane, hn::Set(d, 7)));
  return hn::BitCast(Tag<T>(), hn::And(hn::Shr(word, shift), hn::Set(d, 15)));
}

}  // namespace internal

// The nibbles of `buffer` from the even number `first` on.
template <class T, class Span>
HWY_INLINE Pack<T, Span::kParts> LoadNibbles(Span at, const Stored<T>* buffer,
                                             int64_t first) {
  const uint8_t* bytes =
      reinterpret_cast<const uint8_t*>(buffer) + (first >> 1);
  if constexpr (kIsPartial<Span>) {
    uint8_t padded[kLanes / 2] = {};
    for (int i = 0; 2 * i < at.count; ++i) padded[i] = bytes[i];
    return {{internal::SpreadNibbles<T>(padded)}};
  } else {
    return MakePack<T, Span::kParts>([&](int part) FERRITE_LAMBDA {
      return internal::SpreadNibbles<T>(bytes + part * kLanes / 2);
    });
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
