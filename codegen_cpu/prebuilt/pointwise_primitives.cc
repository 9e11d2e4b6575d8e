// The primitives for pointwise operations and conversions.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/element_types.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/targets.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE \
  "ferrite/codegen_cpu/prebuilt/pointwise_primitives.cc"
#include "hwy/foreach_target.h"
// These are compiled for each target.
#include "ferrite/codegen_cpu/prebuilt/views-inl.h"
#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/cast-inl.h"
#include "ferrite/codegen_cpu/support/division-inl.h"
#include "ferrite/codegen_cpu/support/exp-inl.h"
#include "ferrite/codegen_cpu/support/log-inl.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/random-inl.h"
#include "ferrite/codegen_cpu/support/trigonometry-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {
namespace {

template <int kParts, class F, class Result, class... T>
HWY_INLINE void ApplyToLine(int64_t points, Cursor<Result> to,
                            Cursor<T>... from) {
  ForEachPadded<kParts>(points, [&](int64_t, auto at) FERRITE_LAMBDA {
    to.Write(at, F()(from.Read(at)...));
  });
}

template <int kParts, class F, class... T>
struct Applied {
  using Result = ElementOf<decltype(F()(hwy::DeclVal<Pack<T, 1>>()...))>;

  template <size_t... kOperands>
  static HWY_INLINE void ToLines(View result, Block block,
                                 std::index_sequence<kOperands...>,
                                 const Operands& operands) {
    const View from[] = {*operands[kOperands]...};
    for (int line = 0; line < block.lines; ++line) {
      ApplyToLine<kParts, F>(block.points, Cursor<Result>(result, line),
                             Cursor<T>(from[kOperands], line)...);
    }
  }

  static void Run(const View& result, const Operands& operands, Block block) {
    ToLines(result, block, std::index_sequence_for<T...>(), operands);
  }
};

// Applies a function of packs of the types T. Only the usual types repay the
// code for several parts at once.
template <class... T, class F>
Primitive* Of(F) {
  constexpr bool kIsUsual = ((!kIsWide<T> && !kIsFloat8<T>) && ...);
  return &Applied < kIsUsual ? 4 : 1, F, T... > ::Run;
}

template <class T>
Primitive* OnAny(PointwiseOp op) {
  switch (op) {
    case PointwiseOp::kMax:
      return Of<T, T>(FERRITE_CALL(Maximum));
    case PointwiseOp::kMin:
      return Of<T, T>(FERRITE_CALL(Minimum));
    case PointwiseOp::kEq:
      return Of<T, T>(FERRITE_CALL(Eq));
    case PointwiseOp::kNe:
      return Of<T, T>(FERRITE_CALL(Ne));
    case PointwiseOp::kLt:
      return Of<T, T>(FERRITE_CALL(Lt));
    case PointwiseOp::kLe:
      return Of<T, T>(FERRITE_CALL(Le));
    default:
      return nullptr;
  }
}

template <class T>
Primitive* OnNumbers(PointwiseOp op) {
  switch (op) {
    case PointwiseOp::kNeg:
      return Of<T>(FERRITE_CALL(Neg));
    case PointwiseOp::kAbs:
      return Of<T>(FERRITE_CALL(Abs));
    case PointwiseOp::kAdd:
      return Of<T, T>(FERRITE_CALL(Add));
    case PointwiseOp::kSub:
      return Of<T, T>(FERRITE_CALL(Sub));
    case PointwiseOp::kMul:
      return Of<T, T>(FERRITE_CALL(Mul));
    case PointwiseOp::kFmod:
      return Of<T, T>(FERRITE_CALL(Fmod));
    default:
      return OnAny<T>(op);
  }
}

template <class T>
Primitive* OnFloats(PointwiseOp op) {
  switch (op) {
    case PointwiseOp::kFma:
      return Of<T, T, T>(FERRITE_CALL(Fma));
    case PointwiseOp::kDiv:
      return Of<T, T>(FERRITE_CALL(Div));
    case PointwiseOp::kCopysign:
      return Of<T, T>(FERRITE_CALL(Copysign));
    case PointwiseOp::kFloor:
      return Of<T>(FERRITE_CALL(Floor));
    case PointwiseOp::kCeil:
      return Of<T>(FERRITE_CALL(Ceil));
    case PointwiseOp::kTrunc:
      return Of<T>(FERRITE_CALL(Trunc));
    case PointwiseOp::kRound:
      return Of<T>(FERRITE_CALL(Round));
    case PointwiseOp::kSqrt:
      return Of<T>(FERRITE_CALL(Sqrt));
    case PointwiseOp::kRsqrt:
      return Of<T>(FERRITE_CALL(Rsqrt));
    case PointwiseOp::kExp:
      return Of<T>(FERRITE_CALL(Exp));
    case PointwiseOp::kExp2:
      return Of<T>(FERRITE_CALL(Exp2));
    case PointwiseOp::kExpm1:
      return Of<T>(FERRITE_CALL(Expm1));
    case PointwiseOp::kLog:
      return Of<T>(FERRITE_CALL(Log));
    case PointwiseOp::kLog2:
      return Of<T>(FERRITE_CALL(Log2));
    case PointwiseOp::kLog1p:
      return Of<T>(FERRITE_CALL(Log1p));
    case PointwiseOp::kPow:
      return Of<T, T>(FERRITE_CALL(Pow));
    case PointwiseOp::kSin:
      return Of<T>(FERRITE_CALL(Sin));
    case PointwiseOp::kCos:
      return Of<T>(FERRITE_CALL(Cos));
    case PointwiseOp::kAtan2:
      return Of<T, T>(FERRITE_CALL(Atan2));
    case PointwiseOp::kTanh:
      return Of<T>(FERRITE_CALL(Tanh));
    case PointwiseOp::kErf:
      return Of<T>(FERRITE_CALL(Erf));
    case PointwiseOp::kSigmoid:
      return Of<T>(FERRITE_CALL(Sigmoid));
    default:
      return OnNumbers<T>(op);
  }
}

template <class T>
Primitive* OnBits(PointwiseOp op) {
  switch (op) {
    case PointwiseOp::kNot:
      return Of<T>(FERRITE_CALL(Not));
    case PointwiseOp::kAnd:
      return Of<T, T>(FERRITE_CALL(And));
    case PointwiseOp::kOr:
      return Of<T, T>(FERRITE_CALL(Or));
    case PointwiseOp::kXor:
      return Of<T, T>(FERRITE_CALL(Xor));
    default:
      return OnAny<T>(op);
  }
}

template <class T>
Primitive* OnIntegers(PointwiseOp op) {
  switch (op) {
    case PointwiseOp::kFloorDiv:
      return Of<T, T>(FERRITE_CALL(FloorDiv));
    case PointwiseOp::kTruncDiv:
      return Of<T, T>(FERRITE_CALL(TruncDiv));
    case PointwiseOp::kMod:
      return Of<T, T>(FERRITE_CALL(Mod));
    case PointwiseOp::kShiftLeft:
      return Of<T, T>(FERRITE_CALL(ShiftLeft));
    case PointwiseOp::kShiftRight:
      return Of<T, T>(FERRITE_CALL(ShiftRight));
    case PointwiseOp::kPhilox:
      return Of<U64, U64>(FERRITE_CALL(Philox));
    default:
      return Info(op).domain == Domain::kBits ? OnBits<T>(op)
                                              : OnNumbers<T>(op);
  }
}

Primitive* PointwiseFor(PointwiseOp op, DType type) {
  if (op == PointwiseOp::kSelect) {
    return prebuilt::WithBits(prebuilt::ValueBytes(type), []<class T>(T) {
      return Of<Bool, T, T>(FERRITE_CALL(Select));
    });
  }
  return prebuilt::WithElement(type, [&]<class T>(T) -> Primitive* {
    if constexpr (kIsBool<T>) {
      return OnBits<T>(op);
    } else if constexpr (kIsNarrow<T>) {
      return nullptr;
    } else if constexpr (kIsFloat<T>) {
      return OnFloats<T>(op);
    } else {
      return OnIntegers<T>(op);
    }
  });
}

template <class T>
inline constexpr bool kNeedsHub = kIsNarrow<T> && !kIsBool<T>;

// True if the narrow T converts to and from Other in one primitive. Bytes are
// how a bool is stored.
template <class T, class Other>
inline constexpr bool kIsHubOf =
    std::is_same_v<Other, F32> ||
    (std::is_same_v<Other, I32> && !kIsHalf<T> && !kIsFloat8<T>) ||
    (kIsBool<Other> && std::is_same_v<T, U8>);

Primitive* CastFor(DType from, DType to) {
  return prebuilt::WithElement(from, [&]<class From>(From) {
    return prebuilt::WithElement(to, []<class To>(To) -> Primitive* {
      if constexpr (std::is_same_v<From, To> ||
                    (kNeedsHub<From> && !kIsHubOf<From, To>) ||
                    (kNeedsHub<To> && !kIsHubOf<To, From>)) {
        return nullptr;
      } else {
        return Of<From>(FERRITE_CALL(Cast<To>));
      }
    });
  });
}

template <class T>
Primitive* ClampOf(PointwiseOp op) {
  const auto at_least = [](const auto& x, const auto& bound) FERRITE_LAMBDA {
    return AtLeast(x, Pack<T, 1>{{bound.parts[0]}});
  };
  const auto at_most = [](const auto& x, const auto& bound) FERRITE_LAMBDA {
    return AtMost(x, Pack<T, 1>{{bound.parts[0]}});
  };
  return op == PointwiseOp::kMax ? Of<T, T>(at_least) : Of<T, T>(at_most);
}

Primitive* ClampFor(PointwiseOp op, DType type) {
  return type == DType::kF32 ? ClampOf<F32>(op) : ClampOf<F64>(op);
}

Primitive* CopyFor(int bytes) {
  return prebuilt::WithBits(bytes, []<class T>(T) {
    const auto same = [](const auto& x) FERRITE_LAMBDA { return x; };
    return &Applied<4, decltype(same), T>::Run;
  });
}

}  // namespace
}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite::cpu::prebuilt {

Primitive* FindPointwise(Isa isa, PointwiseOp op, DType type) {
  return FERRITE_FOR_ISA(isa, PointwiseFor)(op, type);
}

Primitive* FindCast(Isa isa, DType from, DType to) {
  return FERRITE_FOR_ISA(isa, CastFor)(from, to);
}

Primitive* FindClamp(Isa isa, PointwiseOp op, DType type) {
  return FERRITE_FOR_ISA(isa, ClampFor)(op, type);
}

Primitive* FindCopy(Isa isa, int bytes) {
  return FERRITE_FOR_ISA(isa, CopyFor)(bytes);
}

}  // namespace ferrite::cpu::prebuilt
#endif  // HWY_ONCE
