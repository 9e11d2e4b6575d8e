// The traffic and operations that `explain` and `bench` report.

#include <string_view>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite::cli {
namespace {

TEST(WorkTest, CountWhatMustMoveAndBeComputed) {
  const Expr n = Expr::Symbol("n");
  const struct {
    std::string_view text;
    Expr bytes;
    Expr operations;
  } cases[] = {
      {"(a: f32[n], b: f32[n]) { return a + b }", 12 * n, n},
      // An input counts once, however often it is used.
      {"(a: f32[n]) { return a * a + a }", 8 * n, 2 * n},
      // A broadcast counts at its stored size, and so does work on it.
      {"(a: f32[n, 8], b: f32[8]) { return a + exp(b) }", 64 * n + 32,
       8 * n + 8},
      {"(a: f32[n, 8] strides [0, 1]) { return a }", 32 * n + 32, 0},
      // A larger tensor counts once for each distinct slice.
      {R"((a: f32[100, 8]) {
         return slice(a, start=0, stop=10) + slice(a, start=50, stop=60) })",
       3 * 320, 80},
      {R"((a: f32[100, 8]) {
         return slice(a, start=0, stop=10) + slice(a, start=0, stop=10) })",
       2 * 320, 80},
      {"(a: f32[n, 64]) { return sum(a, axis=1) }", 260 * n, 64 * n},
  };
  for (const Target& target : {kTestCpu, kTestGpu}) {
    for (const auto& [text, bytes, operations] : cases) {
      const Plan plan = PlanOf(absl::StrCat("graph f", text), target,
                               {.size_variants = false});
      ASSERT_EQ(plan.steps.size(), 1) << text;
      EXPECT_EQ(plan.steps[0].bytes, bytes) << text;
      EXPECT_EQ(plan.steps[0].operations, operations) << text;
    }
  }
}

TEST(WorkTest, AnUpdateInPlaceCountsTwice) {
  const Plan plan =
      PlanOf("graph f(a: f32[64, 32]) { return max(exp(sum(a, axis=1))) }",
             kTestCpu, {.unfused_operators = {"all"}});
  const Step& update = plan.steps.at(1);
  ASSERT_EQ(update.buffers.size(), 1);
  EXPECT_EQ(update.bytes, 2 * 64 * 4);
}

}  // namespace
}  // namespace ferrite::cli
