// The primitives for reductions and running sums. They feed the accumulators of
// the support library with the spans that generated code would.

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/element_types.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/targets.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE \
  "ferrite/codegen_cpu/prebuilt/reduction_primitives.cc"
#include "hwy/foreach_target.h"
// These are compiled for each target.
#include "ferrite/codegen_cpu/prebuilt/views-inl.h"
#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/reduce-inl.h"
#include "ferrite/codegen_cpu/support/reduction_layout-inl.h"
#include "ferrite/codegen_cpu/support/scan-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "ferrite/codegen_cpu/support/tuple-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {
namespace {

using prebuilt::Accumulation;
using prebuilt::Accumulator;

// These feed one span of a line to an accumulator.

template <class T>
struct Values {
  template <class Combiner, class Span>
  HWY_INLINE void Feed(Combiner& combiner, Span at) {
    combiner.Feed(at, values.Read(at));
  }
  static HWY_INLINE Values Of(const View&, const Operands& operands, int line) {
    return {{*operands[0], line}};
  }
  static const View& StateOf(const View& result, const Operands&) {
    return result;  // NOLINT(bugprone-return-const-ref-from-parameter)
  }

  Cursor<T> values;
};

template <class T, class Position, bool kAscends>
struct Positioned : Values<T> {
  template <class Combiner, class Span>
  HWY_INLINE void Feed(Combiner& combiner, Span at) {
    if constexpr (kAscends) {
      combiner.FeedAscending(at, this->values.Read(at), positions.Read(at));
    } else {
      combiner.Feed(at, this->values.Read(at), positions.Read(at));
    }
  }
  static HWY_INLINE Positioned Of(const View&, const Operands& operands,
                                  int line) {
    return {{{*operands[0], line}}, {*operands[1], line}};
  }

  Cursor<Position> positions;
};

template <class T>
struct Summands {
  template <class Combiner, class Span>
  HWY_INLINE void Feed(Combiner& combiner, Span at) {
    const auto add = [](const auto& earlier, const auto& later) FERRITE_LAMBDA {
      return MakeTuple(Add(Get<0>(earlier), Get<0>(later)));
    };
    prefixes.Write(at, Get<0>(combiner.Feed(at, add, values.Read(at))));
  }
  static HWY_INLINE Summands Of(const View& result, const Operands& operands,
                                int line) {
    return {{*operands[0], line}, {result, line}};
  }
  static const View& StateOf(const View&, const Operands& operands) {
    return *operands[1];
  }

  Cursor<T> values, prefixes;
};

template <class Combiner>
HWY_INLINE Combiner& NextState(Cursor<U32>& states) {
  return *reinterpret_cast<Combiner*>(states.Advance(1));
}

// A state for a whole line is one value, so its block has one point.
template <class Combiner>
void Reset(const View& state, const Operands&, Block block) {
  for (int line = 0; line < block.lines; ++line) {
    Cursor<U32> states(state, line);
    for (int i = 0; i < block.points; i += kLanes)
      new (states.Advance(1)) Combiner;
  }
}

template <class Layout, class Combiner, class Input>
void Feed(const View& result, const Operands& operands, Block block) {
  for (int line = 0; line < block.lines; ++line) {
    Cursor<U32> states(Input::StateOf(result, operands), line);
    Input input = Input::Of(result, operands, line);
    if constexpr (Layout::kSharesRow) {
      // A copy can stay in registers.
      Combiner& kept = NextState<Combiner>(states);
      Combiner combiner = kept;
      ForEachVector<Layout::kParts>(0, block.points,
                                    [&](int64_t, auto at) FERRITE_LAMBDA {
                                      input.values.LookAhead(at);
                                      input.Feed(combiner, at);
                                    });
      kept = combiner;
    } else {
      for (int i = 0; i < block.points; i += kLanes)
        input.Feed(NextState<Combiner>(states), Whole<1>());
    }
  }
}

template <class Combiner, int kNumber>
void TakeResult(const View& result, const Operands& operands, Block block) {
  const auto take = [](const Combiner& combiner) FERRITE_LAMBDA {
    if constexpr (kNumber == 0) {
      return combiner.First();
    } else {
      return combiner.Second();
    }
  };
  for (int line = 0; line < block.lines; ++line) {
    Cursor<U32> states(*operands[0], line);
    Cursor<ElementOf<decltype(take(NextState<Combiner>(states)))>> to(result,
                                                                      line);
    for (int i = 0; i < block.points; i += kLanes)
      to.Write(Whole<1>(), take(NextState<Combiner>(states)));
  }
}

template <class Layout, class Combiner, class Input>
Accumulator Describe() {
  Accumulator accumulator = {.bytes = sizeof(Combiner),
                             .reset = &Reset<Combiner>,
                             .feed = &Feed<Layout, Combiner, Input>};
  if constexpr (requires(Combiner c) { c.First(); })
    accumulator.results[0] = &TakeResult<Combiner, 0>;
  if constexpr (requires(Combiner c) { c.Second(); })
    accumulator.results[1] = &TakeResult<Combiner, 1>;
  return accumulator;
}

template <class Layout, template <class...> class Combiner, class T>
Accumulator DescribeExtreme(Accumulation how) {
  if constexpr (std::is_same_v<T, F32>) {
    using Narrow = Combiner<Layout, T, I32>;
    if (how.has_narrow_positions && how.ascending)
      return Describe<Layout, Narrow, Positioned<T, I32, true>>();
    if (how.has_narrow_positions)
      return Describe<Layout, Narrow, Positioned<T, I32, false>>();
  }
  return Describe<Layout, Combiner<Layout, T, I64>,
                  Positioned<T, I64, false>>();
}

template <class Layout, class T>
Accumulator DescribeReduction(Combiner combiner, Accumulation how) {
  switch (combiner) {
    case Combiner::kSum:
      return Describe<Layout, Sum<Layout, T>, Values<T>>();
    case Combiner::kProduct:
      return Describe<Layout, Product<Layout, T>, Values<T>>();
    case Combiner::kMax:
      return Describe<Layout, Max<Layout, T>, Values<T>>();
    case Combiner::kMin:
      return Describe<Layout, Min<Layout, T>, Values<T>>();
    case Combiner::kArgMax:
      return DescribeExtreme<Layout, ArgMax, T>(how);
    case Combiner::kArgMin:
      return DescribeExtreme<Layout, ArgMin, T>(how);
    default:
      if constexpr (kIsFloat<T>) {
        return combiner == Combiner::kMoments
                   ? Describe<Layout, Moments<Layout, T>, Values<T>>()
                   : Describe<Layout, Softmax<Layout, T>, Values<T>>();
      }
      return {};
  }
}

// Returns `visit(Layout(), T())`. Integers give the same in any order.
template <class Visit>
Accumulator WithLayout(Accumulation how, const Visit& visit) {
  return prebuilt::WithElement(how.type, [&]<class T>(T) -> Accumulator {
    if constexpr (kIsNarrow<T>) {
      return {};
    } else {
      if (how.parts == 0) return visit(RowPerLane<1>(), T());
      if constexpr (kIsFloat<T>) {
        if (how.parts == 2) return visit(OneRow<2>(), T());
        if (how.parts == 4) return visit(OneRow<4>(), T());
      }
      return visit(OneRow<1>(), T());
    }
  });
}

Accumulator ReductionFor(Combiner combiner, Accumulation how) {
  return WithLayout(how, [&]<class Layout, class T>(Layout, T) {
    return DescribeReduction<Layout, T>(combiner, how);
  });
}

Accumulator RunningSumFor(Accumulation how) {
  return WithLayout(how, []<class Layout, class T>(Layout, T) {
    using Running =
        hwy::If<kIsFloat<T>, RunningSum<Layout, T>, Scan<Layout, T>>;
    return Describe<Layout, Running, Summands<T>>();
  });
}

}  // namespace
}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite::cpu::prebuilt {

Accumulator FindReduction(Isa isa, Combiner combiner, Accumulation how) {
  return FERRITE_FOR_ISA(isa, ReductionFor)(combiner, how);
}

Accumulator FindRunningSum(Isa isa, Accumulation how) {
  return FERRITE_FOR_ISA(isa, RunningSumFor)(how);
}

}  // namespace ferrite::cpu::prebuilt
#endif  // HWY_ONCE
