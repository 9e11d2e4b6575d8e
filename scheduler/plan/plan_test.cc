#include "ferrite/scheduler/plan/plan.h"

#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(PlanTest, AConditionOnSizesPrintsAndEvaluatesAlike) {
  const std::vector<SizeRange> when = {{Expr::Symbol("m"), 65},
                                       {Expr::Symbol("n"), 2, 7}};
  EXPECT_EQ(ToString(when), "m >= 65 and 2 <= n <= 7");
  EXPECT_EQ(Indicator(when).Evaluate({{"m", 65}, {"n", 7}}), 1);
  EXPECT_EQ(Indicator(when).Evaluate({{"m", 64}, {"n", 7}}), 0);
  EXPECT_EQ(Indicator(when).Evaluate({{"m", 65}, {"n", 8}}), 0);
}

TEST(PlanTest, AKernelIsSeenAsItsKindOrAnyBaseOfThat) {
  const Kernel kernel = AttentionKernel();
  EXPECT_NE(As<AttentionKernel>(kernel), nullptr);
  EXPECT_NE(As<TemplateKernel>(kernel), nullptr);
  EXPECT_EQ(As<GemmKernel>(kernel), nullptr);
}

}  // namespace
}  // namespace ferrite
