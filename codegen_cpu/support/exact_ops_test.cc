// Compares every exact operation and cast, on every type, with the interpreter.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

#include "ferrite/codegen_cpu/support/testing.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/interpreter/pointwise.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "gtest/gtest.h"

#ifndef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codegen_cpu/support/exact_ops_test.cc"

namespace ferrite::cpu {
namespace {

using interpreter::OperandBits;

// An operation under test. `apply` reads and writes 64 elements.
struct Probe {
  PointwiseOp op;
  DType type, result;
  void (*apply)(const void* a, const void* b, const void* c, void* out);
};
constexpr int kBatch = 64;

}  // namespace
}  // namespace ferrite::cpu
#endif

#include "hwy/foreach_target.h"  // IWYU pragma: keep
// Each of these is included once for each target.
#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/cast-inl.h"
#include "ferrite/codegen_cpu/support/division-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/random-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {
namespace {

using Op = PointwiseOp;

// The element types, in the order of DType.
template <class... T>
struct TypeList {
  template <class U>
  static constexpr DType kDType = [] {
    int position = 0;
    (void)((std::is_same_v<U, T> || (++position, false)) || ...);
    return static_cast<DType>(position);
  }();
};
using AllTypes = TypeList<Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16,
                          F32, F64, F8E4M3FN, F8E5M2, F8E4M3FNUZ, F8E5M2FNUZ>;

// Out of line, so that they are compiled once and not for each operation.
template <class T>
HWY_NOINLINE void Get(const void* from, int i, Pack<T, 1>& x) {
  x = Load<T>(Whole<1>(), static_cast<const Stored<T>*>(from) + i);
}
template <class T>
HWY_NOINLINE void Put(const Pack<T, 1>& x, void* to, int i) {
  Store(Whole<1>(), static_cast<Stored<T>*>(to) + i, x);
}

template <class T, class Result, auto kFunction, class First = T>
void Apply(const void* a, const void* b, const void* c, void* out) {
  Pack<First, 1> x;
  Pack<T, 1> y, z;
  for (int i = 0; i < kBatch; i += kLanes) {
    Get(a, i, x);
    Get(b, i, y);
    Get(c, i, z);
    if constexpr (requires { kFunction(x); }) {
      Put<Result>(kFunction(x), out, i);
    } else if constexpr (requires { kFunction(x, y); }) {
      Put<Result>(kFunction(x, y), out, i);
    } else {
      Put<Result>(kFunction(x, y, z), out, i);
    }
  }
}

template <class T>
struct ProbesOf {
  template <auto kFunction, class Result = T, class First = T>
  void Try(Op op) {
    probes.push_back({op, AllTypes::kDType<T>, AllTypes::kDType<Result>,
                      Apply<T, Result, kFunction, First>});
  }

  template <class To>
  void TryConversions() {
    Try<Cast<To, T, 1>, To>(Op::kCast);
    if constexpr (sizeof(Stored<To>) == sizeof(Stored<T>) && !kIsBool<To> &&
                  !kIsBool<T>) {
      Try<Bitcast<To, T, 1>, To>(Op::kBitcast);
    }
  }

  template <class... To>
  void TryAll(TypeList<To...>) {
    constexpr bool kIsStorage = kIsHalf<T> || kIsFloat8<T>;
    (TryConversions<To>(), ...);
    if constexpr (std::is_same_v<T, U64>) Try<Philox<1, 1>>(Op::kPhilox);
    Try<Select<T, 1, 1, 1>, T, Bool>(Op::kSelect);
    if constexpr (!kIsStorage) {
      Try<Eq<T, 1, 1>, Bool>(Op::kEq);
      Try<Ne<T, 1, 1>, Bool>(Op::kNe);
      Try<Lt<T, 1, 1>, Bool>(Op::kLt);
      Try<Le<T, 1, 1>, Bool>(Op::kLe);
      Try<Maximum<T, 1, 1>>(Op::kMax);
      Try<Minimum<T, 1, 1>>(Op::kMin);
    }
    if constexpr (!kIsStorage && !kIsBool<T>) {
      Try<Neg<T, 1>>(Op::kNeg);
      Try<Abs<T, 1>>(Op::kAbs);
      Try<Add<T, 1, 1>>(Op::kAdd);
      Try<Sub<T, 1, 1>>(Op::kSub);
      Try<Mul<T, 1, 1>>(Op::kMul);
      Try<Fmod<T, 1, 1>>(Op::kFmod);
    }
    if constexpr (!kIsStorage && !kIsFloat<T>) {
      Try<Not<T, 1>>(Op::kNot);
      Try<And<T, 1, 1>>(Op::kAnd);
      Try<Or<T, 1, 1>>(Op::kOr);
      Try<Xor<T, 1, 1>>(Op::kXor);
    }
    if constexpr (kIsFloat<T>) {
      Try<Fma<T, 1, 1, 1>>(Op::kFma);
      Try<Div<T, 1, 1>>(Op::kDiv);
      Try<Copysign<T, 1, 1>>(Op::kCopysign);
      Try<Floor<T, 1>>(Op::kFloor);
      Try<Ceil<T, 1>>(Op::kCeil);
      Try<Trunc<T, 1>>(Op::kTrunc);
      Try<Round<T, 1>>(Op::kRound);
      Try<Sqrt<T, 1>>(Op::kSqrt);
    } else if constexpr (!kIsStorage && !kIsBool<T>) {
      Try<FloorDiv<T, 1, 1>>(Op::kFloorDiv);
      Try<TruncDiv<T, 1, 1>>(Op::kTruncDiv);
      Try<Mod<T, 1, 1>>(Op::kMod);
      Try<ShiftLeft<T, 1, 1>>(Op::kShiftLeft);
      Try<ShiftRight<T, 1, 1>>(Op::kShiftRight);
    }
  }

  std::vector<Probe>& probes;
};

template <class... T>
void AddProbes(TypeList<T...> types, std::vector<Probe>& probes) {
  (ProbesOf<T>{probes}.TryAll(types), ...);
}

void ListProbes(std::vector<Probe>& probes) { AddProbes(AllTypes(), probes); }

}  // namespace
}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite::cpu {
namespace {

HWY_EXPORT(ListProbes);

// Values at which operations change their behaviour.
std::vector<uint64_t> EdgeValues(DType type) {
  std::vector<uint64_t> values;
  for (int power : {0, 1, 3, 4, 5, 6, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63}) {
    for (int64_t near : {-1, 0, 1}) {
      const uint64_t value = (uint64_t{1} << power) + near;
      values.push_back(Encode(static_cast<int64_t>(value), type));
      values.push_back(Encode(static_cast<int64_t>(-value), type));
    }
  }
  if (!IsFloat(type)) return values;
  using Double = std::numeric_limits<double>;
  for (double value :
       {0.0, 0.25, 0.5, 1.5, 2.5, 0x1.fffffep-2, 8388607.5, 65519.9, 65520.0,
        0x1p-25, 0x1.8p-24, 0x1p64, 1e-45, 3.4e38, Double::denorm_min(),
        Double::max(), Double::infinity(), Double::quiet_NaN()}) {
    values.push_back(Encode(value, type));
    values.push_back(Encode(-value, type));
  }
  return values;
}

// An edge value, random bits, or a random number of any size.
std::vector<uint64_t> Samples(DType type, int count, std::mt19937_64& random) {
  const std::vector<uint64_t> edges = EdgeValues(type);
  std::vector<uint64_t> samples = edges;
  while (samples.size() < count) {
    const int64_t number = static_cast<int64_t>(random()) >> random() % 64;
    const uint64_t bits = random() >> (64 - 8 * ByteSize(type));
    const uint64_t choices[] = {
        edges[random() % edges.size()], edges[random() % edges.size()],
        type == DType::kBool ? bits % 2 : bits,
        IsFloat(type) ? Encode(number / 64.0, type) : Encode(number, type)};
    samples.push_back(choices[random() % 4]);
  }
  return samples;
}

bool Agree(const Probe& probe, uint64_t got, uint64_t want) {
  if (got == want) return true;
  const bool keeps_bits =
      probe.op == PointwiseOp::kSelect || probe.op == PointwiseOp::kBitcast;
  if (keeps_bits || !IsFloat(probe.result)) return false;
  const double a = DecodeFloat(got, probe.result);
  const double b = DecodeFloat(want, probe.result);
  const bool either_zero =
      probe.op == PointwiseOp::kMax || probe.op == PointwiseOp::kMin;
  return (std::isnan(a) && std::isnan(b)) || (either_zero && a == b);
}

void Check(const Probe& probe) {
  constexpr int kCount = 32 * kBatch;
  std::mt19937_64 random(1);
  const DType types[] = {
      probe.op == PointwiseOp::kSelect ? DType::kBool : probe.type, probe.type,
      probe.type};
  std::vector<uint64_t> samples[3];
  for (int i = 0; i < 3; ++i) {
    samples[i] = Samples(types[i], kCount, random);
    if (i > 0) std::ranges::shuffle(samples[i], random);
  }
  for (int first = 0; first < kCount; first += kBatch) {
    alignas(8) char data[4][8 * kBatch];
    for (int i = 0; i < 3 * kBatch; ++i) {
      const int bytes = ByteSize(types[i % 3]);
      std::memcpy(data[i % 3] + i / 3 * bytes, &samples[i % 3][first + i / 3],
                  bytes);
    }
    probe.apply(data[0], data[1], data[2], data[3]);
    for (int i = 0; i < kBatch; ++i) {
      const OperandBits in = {samples[0][first + i], samples[1][first + i],
                              samples[2][first + i]};
      if (IsIntegerDivision(probe.op, probe.type) && in[1] == 0) continue;
      uint64_t got = 0;
      const int bytes = ByteSize(probe.result);
      std::memcpy(&got, data[3] + i * bytes, bytes);
      const uint64_t want = interpreter::EvaluatePointwise(probe.op, probe.type,
                                                           probe.result, in);
      ASSERT_TRUE(Agree(probe, got, want))
          << Info(probe.op).name << " from " << Name(probe.type) << " to "
          << Name(probe.result) << std::hex << " on " << in[0] << ", " << in[1]
          << ", " << in[2] << " gives " << got << ", not " << want;
    }
  }
}

FERRITE_TEST_EACH_TARGET(ExactOpsTest);

TEST_P(ExactOpsTest, AgreeWithTheInterpreter) {
  std::vector<Probe> probes;
  HWY_DYNAMIC_DISPATCH(ListProbes)(probes);
  ASSERT_GT(probes.size(), kRealDTypes.size() * kRealDTypes.size());
  for (const Probe& probe : probes) Check(probe);
}

}  // namespace
}  // namespace ferrite::cpu
#endif  // HWY_ONCE
