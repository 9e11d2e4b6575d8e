#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::HasSubstr;

Plan SharedPlanOf(std::string_view text, const Target& target) {
  return ScheduleVerified(ParseGraph(text).value(), target).value();
}

// For tensors of these lengths, `body` with $0 for each one's name.
std::string ForEachTensor(const std::vector<int64_t>& lengths,
                          std::string_view body) {
  std::vector<std::string> inputs, results;
  for (const int64_t length : lengths) {
    const std::string name = absl::StrCat("x", inputs.size());
    inputs.push_back(absl::StrCat(name, ": f32[", length, "]"));
    results.push_back(absl::Substitute(body, name));
  }
  return absl::StrCat("graph f(", absl::StrJoin(inputs, ", "), ") { return ",
                      absl::StrJoin(results, ", "), " }");
}

TEST(HorizontalFusionTest, AListOfTensorsIsOneLaunchOfOneKernel) {
  std::vector<int64_t> lengths(20);
  std::iota(lengths.begin(), lengths.end(), 1000);
  for (const Target& target : {kTestCpu, kTestGpu}) {
    const Plan plan =
        SharedPlanOf(ForEachTensor(lengths, "$0 * 2 + 1"), target);
    ASSERT_EQ(plan.steps.size(), 1);
    ASSERT_EQ(std::get<HorizontalFusion>(plan.kernels[0]).members.size(), 1);
    EXPECT_EQ(std::get<HorizontalFusion>(plan.kernels[0]).members[0].count, 20);
    EXPECT_EQ(plan.steps[0].results.size(), 20);
  }
}

TEST(HorizontalFusionTest, AHugeTensorRunsAlone) {
  const Plan plan = SharedPlanOf(
      ForEachTensor({10, 20, 1 << 28, 30, 40, 50}, "exp($0)"), kTestGpu);
  EXPECT_EQ(plan.steps.size(), 2);
  EXPECT_THAT(Summarize(plan), HasSubstr("horizontal fusion of 5"));
}

TEST(HorizontalFusionTest, ChainsAdvanceSideBySide) {
  const Plan plan = SharedPlanOf(
      ForEachTensor({10, 200, 300}, "flip(cumsum($0), 0) * $0"), kTestGpu);
  ASSERT_EQ(plan.steps.size(), 2);
  EXPECT_THAT(plan.steps[0].operators, testing::ElementsAre("cumsum"));
  EXPECT_THAT(plan.steps[1].operators, testing::ElementsAre("mul"));
  ASSERT_FALSE(plan.refusals.empty());
  EXPECT_EQ(plan.refusals[0].second, 1);
}

TEST(HorizontalFusionTest, ALaunchHasRoomForItsArguments) {
  const Plan plan = SharedPlanOf(
      ForEachTensor(std::vector<int64_t>(400, 64), "-$0"), kTestGpu);
  EXPECT_EQ(plan.steps.size(), 3);
  for (const Step& step : plan.steps)
    EXPECT_LT(8 * (step.buffers.size() + step.sizes.size()), 4096);
}

}  // namespace
}  // namespace ferrite
