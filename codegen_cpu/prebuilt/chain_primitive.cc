#include "ferrite/codegen_cpu/prebuilt/chain_primitive.h"

#include <cstddef>
#include <cstdint>
#include <span>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/targets.h"
#include "ferrite/codegen_cpu/support/elements.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ferrite/codegen_cpu/prebuilt/chain_primitive.cc"
#include "hwy/foreach_target.h"
// These are compiled for each target.
#include "ferrite/codegen_cpu/prebuilt/views-inl.h"
#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/cache-inl.h"
#include "ferrite/codegen_cpu/support/cast-inl.h"
#include "ferrite/codegen_cpu/support/exp-inl.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {
namespace {

using prebuilt::Link;

// A link, with the bytes between its operand's parts: along a sweep, and from
// one sweep to the next.
struct Step {
  Link::Code code;
  std::byte* first;
  int64_t stride, across;
};

constexpr auto kExpFunction = FERRITE_CALL(Exp);
constexpr auto kErfFunction = FERRITE_CALL(Erf);
constexpr auto kTanhFunction = FERRITE_CALL(Tanh);
constexpr auto kSigmoidFunction = FERRITE_CALL(Sigmoid);

// The accumulator holds any type as the bits of an f32.
using Bits = Pack<F32, 1>;

template <class T>
HWY_INLINE Pack<T, 1> As(Bits x) {
  const auto integers = hn::BitCast(Tag<I32>(), x.parts[0]);
  if constexpr (kIsBool<T>) {
    return {{hn::MaskFromVec(integers)}};
  } else {
    return {{integers}};
  }
}

HWY_INLINE Bits BitsOf(Pack<I32, 1> x) {
  return {{hn::BitCast(Tag<F32>(), x.parts[0])}};
}

HWY_INLINE Bits BitsOf(Pack<Bool, 1> x) {
  return BitsOf(Pack<I32, 1>{{hn::VecFromMask(Tag<I32>(), x.parts[0])}});
}

HWY_INLINE Bits Choose(Bits condition, Bits yes, Bits no) {
  return Select(As<Bool>(condition), yes, no);
}

template <class F>
HWY_INLINE auto Masked(F comparison) {
  return [=](Bits a, Bits b)
             FERRITE_LAMBDA { return BitsOf(comparison(a, b)); };
}

template <class F>
HWY_INLINE auto Reversed(F function) {
  return [=](Bits a, Bits b) FERRITE_LAMBDA { return function(b, a); };
}

// Out of line, so that it takes no registers from the other links.
template <class F>
HWY_NOINLINE void ApplyInPlace(F function, float* values, int count) {
  ForEachPadded<4>(count, [&](int64_t i, auto at) FERRITE_LAMBDA {
    Store(at, values + i, function(Load<F32>(at, values + i)));
  });
}

// The accumulator, for kParts of a sweep.
template <int kParts>
class Strip {
 public:
  HWY_INLINE Strip() { Clear(parts_); }

  HWY_INLINE void MoveTo(int64_t sweep, int64_t first) {
    sweep_ = sweep;
    first_ = first;
  }

  template <class T>
  HWY_INLINE void Take(const Step& step) {
    ForEach<T>(step, [&](int i, Stored<T>* from) FERRITE_LAMBDA {
      parts_[i] = Cast<F32>(Load<T>(Whole<1>(), from));
    });
  }

  template <class T>
  HWY_INLINE void Put(const Step& step) {
    ForEach<T>(step, [&](int i, Stored<T>* to) FERRITE_LAMBDA {
      Store(Whole<1>(), to, Cast<T>(parts_[i]));
    });
  }

  // Its parts are neighbours.
  HWY_INLINE void PutAround(const Step& step) {
    constexpr int kSpan = kParts < 4 ? kParts : 4;
    FERRITE_UNROLL
    for (int i = 0; i < kParts; i += kSpan) {
      Stream(Whole<kSpan>(), At<F32>(step, i),
             MakePack<F32, kSpan>(
                 [&](int j) FERRITE_LAMBDA { return parts_[i + j].parts[0]; }));
    }
  }

  HWY_INLINE void Fetch(const Step& step) const {
    for (int64_t i = 0; i < kParts * step.stride; i += internal::kLineBytes)
      internal::PrefetchLine(At<U8>(step, 0), i);
  }

  // `function` takes the accumulator, and the operands of `steps`.
  template <class F, class... Steps>
  HWY_INLINE void Apply(F function, const Steps&... steps) {
    FERRITE_UNROLL
    for (int i = 0; i < kParts; ++i)
      parts_[i] =
          function(parts_[i], Load<F32>(Whole<1>(), At<F32>(steps, i))...);
  }

  template <class F>
  HWY_INLINE void Call(F function) {
    HWY_ALIGN float values[kParts * kLanes];
    FERRITE_UNROLL
    for (int i = 0; i < kParts; ++i)
      Store(Whole<1>(), values + i * kLanes, parts_[i]);
    ApplyInPlace(function, values, kParts * kLanes);
    FERRITE_UNROLL
    for (int i = 0; i < kParts; ++i)
      parts_[i] = Load<F32>(Whole<1>(), values + i * kLanes);
  }

 private:
  // Four parts can be addressed from one pointer.
  template <class T>
  HWY_INLINE Stored<T>* At(const Step& step, int part) const {
    std::byte* quad = step.first + sweep_ * step.across + first_ * step.stride;
    if (part >= 4) quad += 4 * step.stride;
    // Or the compiler would add the stride again and again.
    asm("" : "+r"(quad));
    return reinterpret_cast<Stored<T>*>(quad + part % 4 * step.stride);
  }

  // `step` is a copy, which no store can change.
  template <class T, class Visit>
  HWY_INLINE void ForEach(Step step, const Visit& visit) const {
    FERRITE_UNROLL
    for (int i = 0; i < kParts; ++i) visit(i, At<T>(step, i));
  }

  int64_t sweep_ = 0, first_ = 0;
  Bits parts_[kParts];
};

// A link that takes the operand after its own moves `next` on to that.
template <int kParts>
HWY_INLINE void RunLink(const Step*& next, Strip<kParts>& x) {
  using enum Link::Code;
  const Step& step = *next;
  switch (step.code) {
    case kLoad:
      return x.template Take<F32>(step);
    case kLoadI32:
      return x.template Take<I32>(step);
    case kLoadI8:
      return x.template Take<I8>(step);
    case kLoadU8:
      return x.template Take<U8>(step);
    case kLoadF16:
      return x.template Take<F16>(step);
    case kLoadBF16:
      return x.template Take<BF16>(step);
    case kAdd:
      return x.Apply(FERRITE_CALL(Add), step);
    case kSub:
      return x.Apply(FERRITE_CALL(Sub), step);
    case kMul:
      return x.Apply(FERRITE_CALL(Mul), step);
    case kDiv:
      return x.Apply(FERRITE_CALL(Div), step);
    case kMaximum:
      return x.Apply(FERRITE_CALL(Maximum), step);
    case kMinimum:
      return x.Apply(FERRITE_CALL(Minimum), step);
    case kAtLeast:
      return x.Apply(FERRITE_CALL(AtLeast), step);
    case kAtMost:
      return x.Apply(FERRITE_CALL(AtMost), step);
    case kReversedSub:
      return x.Apply(Reversed(FERRITE_CALL(Sub)), step);
    case kReversedDiv:
      return x.Apply(Reversed(FERRITE_CALL(Div)), step);
    case kLt:
      return x.Apply(Masked(FERRITE_CALL(Lt)), step);
    case kReversedLt:
      return x.Apply(Reversed(Masked(FERRITE_CALL(Lt))), step);
    case kLe:
      return x.Apply(Masked(FERRITE_CALL(Le)), step);
    case kReversedLe:
      return x.Apply(Reversed(Masked(FERRITE_CALL(Le))), step);
    case kAddI32:
      return x.Apply(
          [](Bits a, Bits b)
              FERRITE_LAMBDA { return BitsOf(As<I32>(a) + As<I32>(b)); },
          step);
    case kFma:
      return x.Apply(FERRITE_CALL(Fma), step, *++next);
    case kReversedFma:
      return x.Apply([](Bits c, Bits a, Bits b)
                         FERRITE_LAMBDA { return Fma(a, b, c); },
                     step, *++next);
    case kSelect:
      return x.Apply(FERRITE_CALL(Choose), step, *++next);
    case kKeepIf:
      return x.Apply([](Bits yes, Bits c, Bits no)
                         FERRITE_LAMBDA { return Choose(c, yes, no); },
                     step, *++next);
    case kKeepUnless:
      return x.Apply([](Bits no, Bits yes, Bits c)
                         FERRITE_LAMBDA { return Choose(c, yes, no); },
                     step, *++next);
    case kBoolToI32:
      return x.Apply(
          [](Bits a) FERRITE_LAMBDA { return BitsOf(Cast<I32>(As<Bool>(a))); });
    case kSquare:
      return x.Apply([](Bits a) FERRITE_LAMBDA { return a * a; });
    case kNeg:
      return x.Apply(FERRITE_CALL(Neg));
    case kAbs:
      return x.Apply(FERRITE_CALL(Abs));
    case kRound:
      return x.Apply(FERRITE_CALL(Round));
    case kExp:
      return x.Call(kExpFunction);
    case kErf:
      return x.Call(kErfFunction);
    case kTanh:
      return x.Call(kTanhFunction);
    case kSigmoid:
      return x.Call(kSigmoidFunction);
    case kStore:
      return x.template Put<F32>(step);
    case kStoreI8:
      return x.template Put<I8>(step);
    case kStoreU8:
      return x.template Put<U8>(step);
    case kStoreBF16:
      return x.template Put<BF16>(step);
    case kStream:
      return x.PutAround(step);
    case kPrefetch:
      return x.Fetch(step);
    default:
      __builtin_unreachable();
  }
}

// Takes strips of kParts from each sweep, between `first` and `parts`. Returns
// where they end.
template <int kParts>
HWY_NOINLINE int RunStrips(std::span<const Step> steps, int sweeps, int first,
                           int parts) {
  const int end = first + (parts - first) / kParts * kParts;
  Strip<kParts> x;
  for (int64_t sweep = 0; sweep < sweeps; ++sweep) {
    for (int64_t i = first; i < end; i += kParts) {
      x.MoveTo(sweep, i);
      for (const Step* step = steps.data(); step != steps.data() + steps.size();
           ++step)
        RunLink(step, x);
    }
  }
  return end;
}

// Sweeps go along the lines. The parts that those leave over make sweeps down
// the block.
void RunChain(std::span<const Link> links, const View* views, Block block,
              bool streams) {
  const auto run = [&](int first_part, int sweeps, int parts, bool goes_down) {
    Step steps[prebuilt::kMostLinks];
    Step* end = steps;
    for (auto [code, operand] : links) {
      if (code == Link::Code::kPrefetch && goes_down) continue;
      if (code == Link::Code::kStream && !streams) code = Link::Code::kStore;
      const auto& [data, pitch, step] = views[operand < 0 ? 0 : operand];
      *end++ = {code, data + first_part * step, goes_down ? pitch : step,
                goes_down ? step : pitch};
    }
    int done = parts >= 8 ? RunStrips<8>({steps, end}, sweeps, 0, parts) : 0;
    if (parts - done >= 4)
      done = RunStrips<4>({steps, end}, sweeps, done, parts);
    if (done < parts) RunStrips<1>({steps, end}, sweeps, done, parts);
  };
  const int parts = (block.points + kLanes - 1) / kLanes;
  const int along = streams || block.lines < 4 ? parts
                    : block.lines < 8          ? parts / 4 * 4
                                               : parts / 8 * 8;
  if (along > 0) run(0, block.lines, along, /*goes_down=*/false);
  if (along < parts) run(along, parts - along, block.lines, /*goes_down=*/true);
}

}  // namespace
}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite::cpu::prebuilt {

ChainPrimitive* FindChain(Isa isa) { return FERRITE_FOR_ISA(isa, RunChain); }

}  // namespace ferrite::cpu::prebuilt
#endif  // HWY_ONCE
