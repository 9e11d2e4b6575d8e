#include "ferrite/ir/ranges.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

class RangesTest : public testing::Test {
 protected:
  const Expr n = Expr::Symbol("n");
  const Expr m = Expr::Symbol("m");
  const Expr i = Expr::Variable(0);
  const Expr j = Expr::Variable(1);
};

TEST_F(RangesTest, RemovesRedundantDivisions) {
  EXPECT_EQ(Ranges({n, 8}).Simplify(FloorDiv(8 * i + j, 8)), i);
  EXPECT_EQ(Ranges({n, 8}).Simplify(FloorDiv(8 * i + j, 24)), FloorDiv(i, 3));
  EXPECT_EQ(Ranges({n, m}).Simplify(Mod(m * i + j, m)), j);
  EXPECT_EQ(Ranges({n, m + 1}).Simplify(FloorDiv((m + 1) * i + j, m + 1)), i);
  EXPECT_EQ(Ranges({n * m}).Simplify(Mod(FloorDiv(i, m), n)), FloorDiv(i, m));
  EXPECT_EQ(Ranges({n}).Simplify(Mod(n - 1 - i, n)), n - 1 - i);
  EXPECT_EQ(Ranges().Simplify(Max(n, 0)), n);
}

TEST_F(RangesTest, FlatteningUndoesUnflattening) {
  for (const Shape& shape : {Shape{2, 3, 4, 5}, Shape{n, 3, m, 4},
                             Shape{7, n + 1, 2}, Shape{n, 1, n}}) {
    const Expr position = Dot(Unflatten(i, shape), DenseStrides(shape));
    EXPECT_EQ(Ranges({Product(shape)}).Simplify(position), i)
        << ToString(shape);
  }
  EXPECT_EQ(Ranges({n}).Simplify(8 * Mod(FloorDiv(i, 8), 4) + Mod(i, 8)),
            Mod(i, 32));
}

TEST_F(RangesTest, ProvesBounds) {
  EXPECT_TRUE(Ranges({n, 8}).ProveLess(8 * i + j, 8 * n));
  EXPECT_FALSE(Ranges({n, 8}).ProveLess(8 * i + j + 1, 8 * n));
  EXPECT_TRUE(Ranges({n, m - 1}).ProveLess((m - 1) * i + j, (m - 1) * n));
  EXPECT_TRUE(Ranges().ProveNonNegative(n - Min(n, 5)));
  EXPECT_TRUE(Ranges().ProveNonNegative(n - 2 * FloorDiv(n, 2)));
  EXPECT_TRUE(Ranges({CeilDiv(n, 2)}).ProveLess(2 * i, n));
}

// As after a strided convolution without padding.
TEST_F(RangesTest, AnExtentInUseIsPositive) {
  const Expr rows = FloorDiv(n, 2) - 1, columns = FloorDiv(m, 2) - 1;
  const Ranges ranges({rows, columns});
  EXPECT_TRUE(ranges.ProveLess(columns * i + j, columns * rows));
  EXPECT_EQ(ranges.Simplify(FloorDiv(columns * i + j, columns)), i);
  EXPECT_FALSE(ranges.ProveNonNegative(rows));
}

TEST_F(RangesTest, AnUnmentionedLoopMayBeEmpty) {
  EXPECT_EQ(Ranges({n}).Simplify(Max(n - 1, 0)), Max(n - 1, 0));
}

TEST_F(RangesTest, OnlyASymbolIsKnownByItsName) {
  const Expr unnamed = Expr::Symbol("");
  EXPECT_FALSE(Ranges({unnamed}).ProveLess(0, i + FloorDiv(m, 2)));
}

TEST_F(RangesTest, SlicesOfSlicesGrowLinearly) {
  const Ranges ranges;
  for (int step : {1, 2}) {
    Expr extent = n;
    for (int slice = 0; slice < 6; ++slice) {
      extent = ranges.Simplify(CeilDiv(extent - Min(extent, 1), step));
      extent = ranges.Simplify(Min(Max(extent - 1, 0), extent));
    }
    EXPECT_LT(extent.Complexity(), 40) << extent.ToString();
    EXPECT_EQ(extent.Evaluate({{"n", 1000}}), step == 1 ? 988 : 13);
  }
}

TEST_F(RangesTest, MagnitudeCoversPartialResults) {
  EXPECT_EQ(Ranges({100}).MaxMagnitude(Mod(1001 * i, 8)), 99099);
  EXPECT_EQ(Ranges({n}).MaxMagnitude(3 * i - n)->Evaluate({{"n", 10}}), 37);
  EXPECT_EQ(Ranges().MaxMagnitude(i), std::nullopt);
}

// A random expression, with its value at each of a list of points worked out by
// plain arithmetic.
struct Sample {
  Expr expr;
  std::vector<int64_t> values;
};

class Sampler {
 public:
  struct Point {
    int64_t n, i, j;
  };

  explicit Sampler(int seed) : random_(seed) {
    const Expr n = Expr::Symbol("n");
    const std::vector<Expr> choices = {2, 3, 4, 8, n, 2 * n, n + 1, n - 1};
    extents_ = {choices[Below(8)], choices[Below(8)]};
    for (int64_t size = 1; size <= 4; ++size) {
      const SizeBindings sizes = {{"n", size}};
      for (int64_t i = 0; i < *extents_[0].Evaluate(sizes); ++i) {
        for (int64_t j = 0; j < *extents_[1].Evaluate(sizes); ++j) {
          points_.push_back({size, i, j});
        }
      }
    }
  }

  Ranges ranges() const { return Ranges(extents_); }
  const std::vector<Point>& points() const { return points_; }

  Sample Draw(int depth) {
    if (depth == 0) return Leaf();
    Sample a = Draw(depth - 1);
    const int op = Below(8);
    const Sample b = op < 4 ? Size() : Draw(Below(depth));
    const std::vector<Expr> exprs = {
        FloorDiv(a.expr, b.expr), Mod(a.expr, b.expr), a.expr * b.expr,
        a.expr * b.expr,          a.expr + b.expr,     a.expr - b.expr,
        Min(a.expr, b.expr),      Max(a.expr, b.expr)};
    a.expr = exprs[op];
    for (size_t p = 0; p < points_.size(); ++p) {
      const int64_t x = a.values[p];
      const int64_t y = b.values[p];
      const int64_t mod = op < 2 ? ((x % y) + y) % y : 0;
      const int64_t values[] = {op < 2 ? (x - mod) / y : 0,
                                mod,
                                x * y,
                                x * y,
                                x + y,
                                x - y,
                                std::min(x, y),
                                std::max(x, y)};
      a.values[p] = values[op];
    }
    return a;
  }

 private:
  int Below(int limit) { return static_cast<int>(random_() % limit); }

  Sample Linear(int64_t n, int64_t i, int64_t j, int64_t constant) const {
    Sample sample{n * Expr::Symbol("n") + i * Expr::Variable(0) +
                      j * Expr::Variable(1) + constant,
                  {}};
    for (const Point& p : points_) {
      sample.values.push_back(n * p.n + i * p.i + j * p.j + constant);
    }
    return sample;
  }

  Sample Size() {
    return Below(3) == 0 ? Linear(1 + Below(2), 0, 0, Below(2))
                         : Linear(0, 0, 0, 1 + Below(12));
  }

  Sample Leaf() {
    return Linear(Below(4) / 3, Below(10) - 1, Below(3) - 1,
                  Below(2) * (Below(15) - 7));
  }

  std::mt19937 random_;
  std::vector<Expr> extents_;
  std::vector<Point> points_;
};

TEST(RangesPropertyTest, AgreesWithBruteForce) {
  int simplified_count = 0;
  for (int seed = 0; seed < 2000; ++seed) {
    Sampler sampler(seed);
    const Ranges ranges = sampler.ranges();
    const auto [expr, values] = sampler.Draw(1 + seed % 5);
    const Expr simplified = ranges.Simplify(expr);
    const std::optional<Expr> upper = ranges.UpperBound(expr);
    const bool non_negative = ranges.ProveNonNegative(expr);
    simplified_count += simplified != expr;
    SCOPED_TRACE(testing::Message() << seed << ": " << expr.ToString() << " => "
                                    << simplified.ToString());
    for (size_t p = 0; p < values.size(); ++p) {
      const auto [n, i, j] = sampler.points()[p];
      const SizeBindings sizes = {{"n", n}};
      const std::vector<Expr> at = {i, j};
      ASSERT_EQ(simplified.Substitute(at).Evaluate(sizes), values[p]);
      ASSERT_TRUE(!upper || upper->Evaluate(sizes) >= values[p]);
      ASSERT_TRUE(!non_negative || values[p] >= 0);
    }
  }
  EXPECT_GT(simplified_count, 200);
}

}  // namespace
}  // namespace ferrite
