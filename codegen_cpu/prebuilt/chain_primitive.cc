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
  Pack<F32, 1> parts_[kParts];
};

template <int kParts>
HWY_INLINE void RunLinks(const Step* step, const Step* end, Strip<kParts>& x) {
  using enum Link::Code;
  using Part = Pack<F32, 1>;
  for (; step != end; ++step) {
    switch (step->code) {
      case kLoad:
        x.template Take<F32>(*step);
        break;
      case kLoadI32:
        x.template Take<I32>(*step);
        break;
      case kLoadI8:
        x.template Take<I8>(*step);
        break;
      case kLoadU8:
        x.template Take<U8>(*step);
        break;
      case kLoadF16:
        x.template Take<F16>(*step);
        break;
      case kLoadBF16:
        x.template Take<BF16>(*step);
        break;
      case kAdd:
        x.Apply(FERRITE_CALL(Add), *step);
        break;
      case kSub:
        x.Apply(FERRITE_CALL(Sub), *step);
        break;
      case kMul:
        x.Apply(FERRITE_CALL(Mul), *step);
        break;
      case kDiv:
        x.Apply(FERRITE_CALL(Div), *step);
        break;
      case kMaximum:
        x.Apply(FERRITE_CALL(Maximum), *step);
        break;
      case kMinimum:
        x.Apply(FERRITE_CALL(Minimum), *step);
        break;
      case kAtLeast:
        x.Apply(FERRITE_CALL(AtLeast), *step);
        break;
      case kAtMost:
        x.Apply(FERRITE_CALL(AtMost), *step);
        break;
      case kReversedSub:
        x.Apply([](Part a, Part b) FERRITE_LAMBDA { return b - a; }, *step);
        break;
      case kReversedDiv:
        x.Apply([](Part a, Part b) FERRITE_LAMBDA { return b / a; }, *step);
        break;
      case kFma:
        x.Apply(FERRITE_CALL(Fma), step[0], step[1]);
        ++step;
        break;
      case kReversedFma:
        x.Apply([](Part c, Part a, Part b)
                    FERRITE_LAMBDA { return Fma(a, b, c); },
                step[0], step[1]);
        ++step;
        break;
      case kSquare:
        x.Apply([](Part a) FERRITE_LAMBDA { return a * a; });
        break;
      case kNeg:
        x.Apply(FERRITE_CALL(Neg));
        break;
      case kAbs:
        x.Apply(FERRITE_CALL(Abs));
        break;
      case kRound:
        x.Apply(FERRITE_CALL(Round));
        break;
      case kExp:
        x.Call(kExpFunction);
        break;
      case kErf:
        x.Call(kErfFunction);
        break;
      case kTanh:
        x.Call(kTanhFunction);
        break;
      case kSigmoid:
        x.Call(kSigmoidFunction);
        break;
      case kStore:
        x.template Put<F32>(*step);
        break;
      case kStoreI8:
        x.template Put<I8>(*step);
        break;
      case kStoreU8:
        x.template Put<U8>(*step);
        break;
      case kStoreBF16:
        x.template Put<BF16>(*step);
        break;
      case kStream:
        x.PutAround(*step);
        break;
      case kPrefetch:
        x.Fetch(*step);
        break;
      default:
        __builtin_unreachable();
    }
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
      RunLinks(steps.data(), steps.data() + steps.size(), x);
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
