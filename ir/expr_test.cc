#include "ferrite/ir/expr.h"

#include <cstdint>
#include <optional>

#include "gtest/gtest.h"

namespace ferrite {
namespace {

class ExprTest : public testing::Test {
 protected:
  const Expr n = Expr::Symbol("n");
  const Expr m = Expr::Symbol("m");
  const Expr i = Expr::Variable(0);
};

TEST_F(ExprTest, EqualPolynomialsCompareEqual) {
  EXPECT_EQ((n + 1) * (n - 1), n * n - 1);
  EXPECT_EQ(n * m - m * n, 0);
  EXPECT_NE(n, m);
}

TEST_F(ExprTest, DividesWithoutRanges) {
  EXPECT_EQ(FloorDiv(n * m, n), m);
  EXPECT_EQ(FloorDiv(i * (n + 1), n + 1), i);
  EXPECT_EQ(FloorDiv(FloorDiv(i, 4), 8), FloorDiv(i, 32));
  EXPECT_EQ(FloorDiv(Mod(i, 32), 8), Mod(FloorDiv(i, 8), 4));
  EXPECT_EQ(Mod(Mod(i, 32), 8), Mod(i, 8));
  EXPECT_EQ(Mod(4 * i + 5, 8), 4 * Mod(i + 1, 2) + 1);
  EXPECT_EQ(FloorDiv(63 - i, 8), 7 - FloorDiv(i, 8));
  EXPECT_EQ(ExactDiv(6 * n, 4), std::nullopt);
}

TEST_F(ExprTest, DivisionRoundsDown) {
  EXPECT_EQ(FloorDiv(-7, 2), -4);
  EXPECT_EQ(Mod(-7, 2), 1);
  EXPECT_EQ(Mod(7, -2), -1);
  EXPECT_EQ(Mod(-n, 6).Evaluate({{"n", 14}}), 4);
}

TEST_F(ExprTest, OverflowIsSticky) {
  const Expr huge = Expr(INT64_MAX) + 1;
  EXPECT_TRUE(huge.overflowed());
  EXPECT_TRUE((huge * 0).overflowed());
  EXPECT_TRUE(Min(huge, 1).overflowed());
  EXPECT_EQ((n * n).Evaluate({{"n", int64_t{1} << 32}}), std::nullopt);
  EXPECT_EQ(n.Evaluate({}), std::nullopt);
}

TEST_F(ExprTest, ComparesConstantsThatAreFarApart) {
  EXPECT_EQ(Min(INT64_MAX, -5), -5);
  EXPECT_EQ(Max(n, -5).Evaluate({{"n", INT64_MAX}}), INT64_MAX);
}

TEST_F(ExprTest, NestingIsLimited) {
  Expr nested = n;
  for (int level = 0; level < 1000; ++level) nested = Max(nested - 1, 0);
  EXPECT_TRUE(nested.overflowed());
}

TEST_F(ExprTest, PrintsWithTheRightParentheses) {
  EXPECT_EQ((2 * n + FloorDiv(m + 1, 2)).ToString(), "2*n + (m + 1) // 2");
  EXPECT_EQ((-2 * Mod(n, m)).ToString(), "-2*(n % m)");
  EXPECT_EQ((-FloorDiv(n, 2)).ToString(), "-(n // 2)");
  EXPECT_EQ(Max(n - 1, 0).ToString(), "max(n - 1, 0)");
}

}  // namespace
}  // namespace ferrite
