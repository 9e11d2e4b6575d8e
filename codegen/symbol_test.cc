#include "ferrite/codegen/symbol.h"

#include "ferrite/ir/text/parser.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(SymbolTest, NamesTheOperatorsAndNothingOfTheUsers) {
  const Plan plan = PlanOf(
      "graph mine(x: f32[8, 64]) { y = softmax(x + x, axis=1) return y }",
      kTestCpu);
  EXPECT_EQ(KernelSymbol(plan, 0), "ferrite_0_add_softmax");
}

TEST(SymbolTest, TakesTheFirstStepOfASharedKernel) {
  const Plan plan = {.steps = {{.kernel = 0, .operators = {"exp"}},
                               {.kernel = 0, .operators = {"exp"}},
                               {.kernel = 1, .operators = {"sum"}}}};
  EXPECT_EQ(KernelSymbol(plan, 0), "ferrite_0_exp");
  EXPECT_EQ(KernelSymbol(plan, 1), "ferrite_2_sum");
}

TEST(SymbolTest, CutsALongListShort) {
  Plan plan = {.steps = {{.kernel = 0}}};
  plan.steps[0].operators.assign(30, "sigmoid");
  EXPECT_THAT(KernelSymbol(plan, 0),
              testing::MatchesRegex("ferrite_0(_sigmoid){6}_etc"));
}

// A .firb file could hold any text there.
TEST(SymbolTest, AnOriginMustBeAnOperator) {
  Graph graph = *ParseGraph("graph f(x: f32[8]) { return exp(x) }");
  graph.nodes.back().origin = "(); evil";
  EXPECT_THAT(Schedule(graph, kTestCpu).status().message(),
              testing::HasSubstr("its origin is no operator"));
}

}  // namespace
}  // namespace ferrite
