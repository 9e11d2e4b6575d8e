// Tries each combiner in both layouts, on short rows and on hard ones.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "ferrite/codegen_cpu/support/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

#ifndef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codegen_cpu/support/reduce_test.cc"

namespace ferrite::cpu {
namespace {

struct Results {
  double first = 0;
  double second = 0;
};

// One combiner in one layout. Its inputs are converted from f32.
using Reduction = Results (*)(std::span<const float> row);

struct Reductions {
  Reduction sum, product_i64, max, all, argmax, argmin_backwards, moments,
      softmax;
};

}  // namespace
}  // namespace ferrite::cpu
#endif

#include "hwy/foreach_target.h"  // IWYU pragma: keep
// Each of these is included once for each target.
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/reduce-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {
namespace {

// Positions count up as I32, and down to zero as I64.
template <class T, class... Position, class Accumulator, class Span>
HWY_NOINLINE void Feed(Accumulator& accumulator, Span at,
                       const Pack<F32, Span::kParts>& x, int64_t i,
                       int64_t size, int stride) {
  if constexpr ((kIsWide<Position> || ...)) {
    accumulator.Feed(at, Cast<T>(x), Iota<I64>(at, size - 1 - i, -stride));
  } else if constexpr (sizeof...(Position) > 0) {
    accumulator.FeedAscending(at, Cast<T>(x), Iota<I32>(at, i, stride));
  } else {
    accumulator.Feed(at, Cast<T>(x));
  }
}

template <class Accumulator>
Results Read(const Accumulator& accumulator) {
  Results results = {static_cast<double>(Scalar(accumulator.First()))};
  if constexpr (requires { accumulator.Second(); }) {
    results.second = Scalar(accumulator.Second());
  }
  return results;
}

template <bool kOneRow, template <class...> class Combiner, class T,
          class... Position>
Results Reduce(std::span<const float> row) {
  const auto size = static_cast<int64_t>(row.size());
  if constexpr (kOneRow) {
    Combiner<OneRow<2>, T, Position...> accumulator;
    ForEachVector<2>(0, size, [&](int64_t i, auto at) FERRITE_LAMBDA {
      Feed<T, Position...>(accumulator, at, Load<F32>(at, &row[i]), i, size, 1);
    });
    return Read(accumulator);
  } else {
    // The row is in the first lane, and the other lanes hold different ones.
    alignas(64) std::byte memory[64 * 2 * kLanes];
    const Accumulators<64, Combiner, T, Position...> accumulators(memory);
    const Whole<1> at;
    accumulators.Reset(at, kLanes);
    for (int64_t i = 0; i < size; ++i) {
      const auto x = Splat<F32>(row[i]) + Cast<F32>(Iota<I32>(at, 0, i % 7));
      Feed<T, Position...>(accumulators.At(at, kLanes), at, x, i, size, 0);
    }
    return Read(accumulators.At(at, kLanes));
  }
}

template <bool kOneRow>
constexpr Reductions kReductions = {
    Reduce<kOneRow, Sum, F32>,         Reduce<kOneRow, Product, I64>,
    Reduce<kOneRow, Max, F32>,         Reduce<kOneRow, Min, Bool>,
    Reduce<kOneRow, ArgMax, F32, I32>, Reduce<kOneRow, ArgMin, F64, I64>,
    Reduce<kOneRow, Moments, F32>,     Reduce<kOneRow, Softmax, F32>};

const Reductions* Layout(bool one_row) {
  return one_row ? &kReductions<true> : &kReductions<false>;
}

}  // namespace
}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite::cpu {
namespace {

using ::testing::_;
using ::testing::DoubleNear;
using ::testing::FieldsAre;
using ::testing::IsNan;
using Row = std::vector<float>;

HWY_EXPORT(Layout);

std::vector<Reductions> BothLayouts() {
  return {*HWY_DYNAMIC_DISPATCH(Layout)(true),
          *HWY_DYNAMIC_DISPATCH(Layout)(false)};
}

auto Near(double value, double tolerance = 1e-6) {
  return DoubleNear(value, tolerance * std::abs(value));
}

// The sum of f(x) over the row, in f64.
template <class F>
double Total(const Row& row, F f) {
  double total = 0;
  for (float x : row) total += f(x);
  return total;
}

void CheckStatistics(const Reductions& reduce, const Row& row) {
  const double sum = Total(row, [](double x) { return x; });
  const double mean = sum / row.size();
  const double max = std::ranges::max(row);
  const auto square = [&](double x) { return (x - mean) * (x - mean); };
  const auto weight = [&](double x) { return std::exp(x - max); };
  EXPECT_THAT(reduce.sum(row).first, Near(sum));
  EXPECT_THAT(reduce.moments(row),
              FieldsAre(Near(mean), Near(Total(row, square), 1e-5)));
  EXPECT_THAT(reduce.softmax(row), FieldsAre(max, Near(Total(row, weight))));
}

FERRITE_TEST_EACH_TARGET(ReduceTest);

// The values are negative, so an unused lane that counted as 0 would show.
TEST_P(ReduceTest, RowsOfEveryLength) {
  std::mt19937 random(1);
  for (const Reductions& reduce : BothLayouts()) {
    for (Row row; row.size() < 100;) {
      row.push_back(-1.0f - random() % 9);
      std::ranges::shuffle(row, random);
      SCOPED_TRACE(row.size());
      CheckStatistics(reduce, row);
      const auto max = std::ranges::max_element(row);
      const auto min = std::min_element(row.rbegin(), row.rend());
      uint64_t product = 1;
      for (float x : row) product *= static_cast<int64_t>(x);
      EXPECT_EQ(reduce.product_i64(row).first,
                static_cast<double>(static_cast<int64_t>(product)));
      EXPECT_EQ(reduce.max(row).first, *max);
      EXPECT_EQ(reduce.all(row).first, 1);
      EXPECT_THAT(reduce.argmax(row), FieldsAre(*max, max - row.begin()));
      EXPECT_THAT(reduce.argmin_backwards(row),
                  FieldsAre(*min, min - row.rbegin()));
    }
  }
}

TEST_P(ReduceTest, EmptyRows) {
  for (const Reductions& reduce : BothLayouts()) {
    EXPECT_EQ(reduce.sum({}).first, 0);
    EXPECT_EQ(reduce.product_i64({}).first, 1);
    EXPECT_EQ(reduce.all({}).first, 1);
    EXPECT_THAT(reduce.argmax({}), FieldsAre(-INFINITY, 0));
    EXPECT_THAT(reduce.moments({}), FieldsAre(IsNan(), 0));
    EXPECT_THAT(reduce.softmax({}), FieldsAre(-INFINITY, 0));
  }
}

TEST_P(ReduceTest, SpecialValues) {
  for (const Reductions& reduce : BothLayouts()) {
    for (int at : {0, 5, 1200, 1498}) {
      Row row(1501, 2);
      row[at] = row[at + 2] = NAN;
      EXPECT_THAT(reduce.max(row).first, IsNan());
      EXPECT_THAT(reduce.argmax(row), FieldsAre(IsNan(), at));
      EXPECT_THAT(reduce.argmin_backwards(row), FieldsAre(IsNan(), 1498 - at));
      EXPECT_THAT(reduce.softmax(row), FieldsAre(IsNan(), IsNan()));
      row[at] = row[at + 2] = INFINITY;
      EXPECT_EQ(reduce.sum(row).first, INFINITY);
      EXPECT_THAT(reduce.moments(row), FieldsAre(_, IsNan()));
      EXPECT_THAT(reduce.softmax(row), FieldsAre(INFINITY, IsNan()));
      row[at] = row[at + 2] = 1e30;
      EXPECT_EQ(reduce.moments(row).second, INFINITY);
      row[at] = row[at + 2] = 0;
      EXPECT_EQ(reduce.all(row).first, 0);
      row.assign(row.size(), -INFINITY);
      EXPECT_THAT(reduce.softmax(row), FieldsAre(-INFINITY, IsNan()));
      row[at] = 0.3f;
      EXPECT_THAT(reduce.softmax(row), FieldsAre(0.3f, 1));
    }
  }
}

TEST_P(ReduceTest, LongRowsDoNotDrift) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(1e4, 1);
  Row equal(200'000, 0.1f), rising, far_from_zero;
  while (rising.size() < equal.size()) {
    rising.push_back(rising.size() * 1e-5f);
    far_from_zero.push_back(normal(random));
  }
  Row outlier = rising;
  outlier[0] = 1e4;
  for (const Reductions& reduce : BothLayouts()) {
    EXPECT_THAT(reduce.sum(equal).first, Near(2e4));
    EXPECT_THAT(reduce.moments(equal), FieldsAre(0.1f, 0));
    for (const Row& row : {rising, far_from_zero, outlier}) {
      CheckStatistics(reduce, row);
    }
  }
}

}  // namespace
}  // namespace ferrite::cpu
#endif  // HWY_ONCE
