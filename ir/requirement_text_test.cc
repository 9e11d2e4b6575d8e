#include "ferrite/ir/requirement_text.h"

#include <string>

#include "ferrite/ir/expr.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

std::string AtLeastZero(const Expr& expr) { return Describe({expr}); }
std::string Zero(const Expr& expr) { return Describe({expr, true}); }

TEST(RequirementTextTest, MovesNegativeTermsAcross) {
  const Expr n = Expr::Symbol("n"), m = Expr::Symbol("m");
  EXPECT_EQ(AtLeastZero(n - 3), "n must be at least 3");
  EXPECT_EQ(AtLeastZero(512 - n - m), "m + n must be at most 512");
  EXPECT_EQ(AtLeastZero(n - 2 * m + 1), "n + 1 must be at least 2*m");
  EXPECT_EQ(AtLeastZero(n - m - 1), "n must be at least m + 1");
  EXPECT_EQ(Zero(n - 2 * m), "n must be 2*m");
  EXPECT_EQ(Zero(7 - n), "n must be 7");
  EXPECT_EQ(Describe({n - 1, false, "no rows"}),
            "no rows: n must be at least 1");
}

TEST(RequirementTextTest, SaysWhatAMinimumOrARemainderStandsFor) {
  const Expr n = Expr::Symbol("n");
  EXPECT_EQ(Zero(n - Min(n, 512)), "n must be at most 512");
  EXPECT_EQ(Zero(Min(n, 512) - 512), "n must be at least 512");
  EXPECT_EQ(Zero(Max(n, 4) - n), "n must be at least 4");
  EXPECT_EQ(Zero(Mod(n + 1, 4)), "n + 1 must be a multiple of 4");
  EXPECT_EQ(Zero(n - 4 * FloorDiv(n, 4)), "n must be a multiple of 4");
  EXPECT_EQ(Zero(Min(n, 512) - 7), "min(n, 512) must be 7");
}

}  // namespace
}  // namespace ferrite
