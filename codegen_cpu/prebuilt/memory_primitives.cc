// The primitives that move vectors between buffers and views.

#include <cstddef>
#include <cstdint>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/element_types.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/scattered_primitives.h"
#include "ferrite/codegen_cpu/prebuilt/targets.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ferrite/codegen_cpu/prebuilt/memory_primitives.cc"
#include "hwy/foreach_target.h"
// These are compiled for each target.
#include "ferrite/codegen_cpu/prebuilt/views-inl.h"
#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/cache-inl.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/nibbles-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "ferrite/codegen_cpu/support/transpose-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {
namespace {

using prebuilt::Access;
using prebuilt::AccessPattern;
using prebuilt::AccessPrimitive;
using Stride = AccessPattern::Stride;

template <class T>
HWY_INLINE Stored<T>* ElementsOf(const Access& access) {
  return reinterpret_cast<Stored<T>*>(access.buffer);
}

// Fills each line by `make(position, span, masks)`, or with zeros.
template <class T, int kParts, class Make>
HWY_INLINE void Fill(const Access& given, int64_t stride, const Make& make) {
  const Access access = given;
  for (int line = 0; line < access.block.lines; ++line) {
    const int64_t first = access.firsts[line];
    Cursor<T> to(access.value, line);
    Cursor<Bool> masks(access.mask, line);
    if (first == Access::kMaskedOff) {
      for (int i = 0; i < access.block.points; i += kLanes)
        to.Write(Whole<1>(), Splat<T>(0));
      continue;
    }
    ForEachExactly<kParts>(access.block.points,
                           [&](int64_t i, auto at) FERRITE_LAMBDA {
                             to.Write(at, make(first + i * stride, at, masks));
                           });
  }
}

template <class T, int kStride, bool kHasMask>
void LoadLines(const Access& access) {
  const Stored<T>* const buffer = ElementsOf<T>(access);
  Fill<T, kStride == 1 && !kHasMask ? 4 : 1>(
      access, kStride,
      [&](int64_t i, auto at, [[maybe_unused]] Cursor<Bool>& masks)
          FERRITE_LAMBDA {
            if constexpr (kStride == 1 && kHasMask) {
              return LoadMasked<T>(at, buffer + i, masks.Read(at));
            } else if constexpr (kStride == 1) {
              return Load<T>(at, buffer + i);
            } else if constexpr (kHasMask) {
              return LoadEveryOther<T>(at, buffer + i, masks.Read(at));
            } else {
              return LoadEveryOther<T>(at, buffer + i);
            }
          });
}

template <class T>
void SplatLines(const Access& given) {
  const Access access = given;
  for (int line = 0; line < access.block.lines; ++line) {
    const int64_t first = access.firsts[line];
    const auto value = first == Access::kMaskedOff
                           ? Splat<T>(0)
                           : LoadUniform<T>(ElementsOf<T>(access) + first);
    Cursor<T> to(access.value, line);
    for (int i = 0; i < access.block.points; i += kLanes)
      to.Write(Whole<1>(), value);
  }
}

AccessPrimitive* LoadFor(AccessPattern pattern) {
  return prebuilt::WithBits(pattern.bytes, [&]<class T>(T) {
    const Stride stride =
        pattern.offset_bytes == 0 ? pattern.stride : Stride::kAny;
    if (stride == Stride::kZero && !pattern.has_mask) return &SplatLines<T>;
    if (stride == Stride::kOne)
      return pattern.has_mask ? &LoadLines<T, 1, true>
                              : &LoadLines<T, 1, false>;
    if constexpr (!kIsWide<T>) {
      if (stride == Stride::kTwo)
        return pattern.has_mask ? &LoadLines<T, 2, true>
                                : &LoadLines<T, 2, false>;
    }
    return prebuilt::FindScatteredLoad(pattern);
  });
}

void LoadNibbleLines(const Access& access) {
  const int32_t* const buffer = ElementsOf<I32>(access);
  Fill<I32, 4>(access, 1, [&](int64_t i, auto at, auto&) FERRITE_LAMBDA {
    return LoadNibbles<I32>(at, buffer, i);
  });
}

template <class T>
void CountLines(const Access& access) {
  const int64_t stride = access.stride;
  Fill<T, 1>(access, stride, [&](int64_t i, auto at, auto&) FERRITE_LAMBDA {
    return Iota<T>(at, i, stride);
  });
}

void CompareLines(const Access& access) {
  const int stride = access.stride;
  Fill<Bool, 4>(access, stride, [&](int64_t i, auto at, auto&) FERRITE_LAMBDA {
    return NonNegative(at, i, stride);
  });
}

template <class T>
void StoreLines(const Access& given) {
  const Access access = given;
  for (int line = 0; line < access.block.lines; ++line) {
    Stored<T>* const to = ElementsOf<T>(access) + access.firsts[line];
    Cursor<T> values(access.value, line);
    ForEachExactly<4>(access.block.points,
                      [&](int64_t i, auto at) FERRITE_LAMBDA {
                        Stream(at, to + i, values.Read(at), access.streams);
                      });
  }
}

AccessPrimitive* StoreFor(AccessPattern pattern) {
  if (pattern.stride != Stride::kOne || pattern.offset_bytes != 0)
    return prebuilt::FindScatteredStore(pattern);
  return prebuilt::WithBits(pattern.bytes,
                            []<class T>(T) { return &StoreLines<T>; });
}

template <class T>
HWY_INLINE Pack<T, 1> Combine(PointwiseOp op, const Pack<T, 1>& old,
                              const Pack<T, 1>& value) {
  if constexpr (!kIsBool<T>) {
    if (op == PointwiseOp::kAdd) return old + value;
    if (op == PointwiseOp::kMul) return old * value;
  }
  if (op == PointwiseOp::kMax) return Maximum(old, value);
  return op == PointwiseOp::kMin ? Minimum(old, value) : value;
}

template <class T>
HWY_NOINLINE void UpdateLines(PointwiseOp op, const Access& access) {
  constexpr int kBytes = sizeof(Stored<T>);
  const bool is_contiguous = access.stride == 1 && access.mask.step == 0 &&
                             access.offsets.data == nullptr;
  for (int line = 0; line < access.block.lines; ++line) {
    if (access.firsts[line] == Access::kMaskedOff) continue;
    Stored<T>* const first = ElementsOf<T>(access) + access.firsts[line];
    const auto values = [&](int64_t i) {
      return reinterpret_cast<Stored<T>*>(access.value.At(line, i, kBytes));
    };
    if (is_contiguous) {
      ForEachExactly<1>(access.block.points,
                        [&](int64_t i, auto at) FERRITE_LAMBDA {
                          Store(at, first + i,
                                Combine(op, Load<T>(at, first + i),
                                        Load<T>(Padded(at), values(i))));
                        });
      continue;
    }
    for (int64_t i = 0; i < access.block.points; ++i) {
      if (access.mask.data != nullptr && access.mask.IntegerAt(line, i, 4) == 0)
        continue;
      Stored<T>* to = first + i * access.stride;
      if (access.offsets.data != nullptr)
        to += access.offsets.IntegerAt(line, i, 8);
      StoreUniform(to,
                   Combine(op, LoadUniform<T>(to), LoadUniform<T>(values(i))));
    }
  }
}

template <class T, PointwiseOp kOp>
void UpdateBy(const Access& access) {
  UpdateLines<T>(kOp, access);
}

AccessPrimitive* UpdateFor(PointwiseOp op, DType type) {
  if (op == kOverwrite) {
    return prebuilt::WithBits(
        ByteSize(type), []<class T>(T) { return &UpdateBy<T, kOverwrite>; });
  }
  return prebuilt::WithElement(type, [&]<class T>(T) -> AccessPrimitive* {
    if constexpr (kIsHalf<T> || kIsFloat8<T>) {
      return nullptr;
    } else {
      return op == PointwiseOp::kAdd   ? &UpdateBy<T, PointwiseOp::kAdd>
             : op == PointwiseOp::kMul ? &UpdateBy<T, PointwiseOp::kMul>
             : op == PointwiseOp::kMax ? &UpdateBy<T, PointwiseOp::kMax>
                                       : &UpdateBy<T, PointwiseOp::kMin>;
    }
  });
}

template <class E, bool kIsInward>
void Transpose(const prebuilt::Transposition& block) {
  E* const buffer = reinterpret_cast<E*>(block.buffer);
  E* const scratch = reinterpret_cast<E*>(block.scratch);
  const BlockShape shape = {block.points, block.crosses, block.pitch,
                            block.scratch_pitch};
  if constexpr (kIsInward) {
    TransposeInAnyChannels(buffer, scratch, shape);
  } else {
    TransposeOutAnyChannels(buffer, scratch, shape);
  }
}

prebuilt::TransposePrimitive* TransposeFor(int bytes, bool is_inward) {
  return prebuilt::WithBits(bytes, [&]<class T>(T) {
    return is_inward ? &Transpose<Stored<T>, true>
                     : &Transpose<Stored<T>, false>;
  });
}

AccessPrimitive* IotaFor(DType type) {
  return type == DType::kI32 ? &CountLines<I32> : &CountLines<I64>;
}

}  // namespace
}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite::cpu::prebuilt {

AccessPrimitive* FindLoad(Isa isa, AccessPattern pattern) {
  return FERRITE_FOR_ISA(isa, LoadFor)(pattern);
}

AccessPrimitive* FindStore(Isa isa, AccessPattern pattern) {
  return FERRITE_FOR_ISA(isa, StoreFor)(pattern);
}

AccessPrimitive* FindNibbleLoad(Isa isa) {
  return FERRITE_FOR_ISA(isa, LoadNibbleLines);
}

AccessPrimitive* FindUpdate(Isa isa, PointwiseOp op, DType type) {
  return FERRITE_FOR_ISA(isa, UpdateFor)(op, type);
}

AccessPrimitive* FindIota(Isa isa, DType type) {
  return FERRITE_FOR_ISA(isa, IotaFor)(type);
}

AccessPrimitive* FindNonNegative(Isa isa) {
  return FERRITE_FOR_ISA(isa, CompareLines);
}

TransposePrimitive* FindTranspose(Isa isa, int bytes, bool is_inward) {
  return FERRITE_FOR_ISA(isa, TransposeFor)(bytes, is_inward);
}

}  // namespace ferrite::cpu::prebuilt
#endif  // HWY_ONCE
