#include "ferrite/scheduler/schedule.h"

#include <string_view>

#include "ferrite/ir/graph.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(ScheduleTest, PrintsTheProgramAfterEachPhase) {
  const Graph graph =
      ParseGraph("graph f(x: f32[2, 1000000]) { return sum(exp(x), axis=1) }")
          .value();
  const auto after = [&](std::string_view phase) {
    return PrintAfter(phase, graph, kTestCpu).value();
  };
  for (const std::string_view phase : PhaseNames())
    EXPECT_THAT(after(phase), HasSubstr("exp")) << phase;
  EXPECT_THAT(after("prepare"), HasSubstr("graph f("));
  EXPECT_THAT(after("split-to-transpose"), HasSubstr("reducing [1000000]"));
  EXPECT_THAT(after("split-rows"), Not(HasSubstr("reducing [1000000]")));
  EXPECT_EQ(after(PhaseNames().back()), ToString(*Schedule(graph, kTestCpu)));
}

TEST(ScheduleTest, APieceOfALaterRewriteIsOfferedToTheEarlierOnes) {
  // Its second half has short runs once it is pointwise.
  const Graph graph = ParseGraph(R"(graph f(x: f32[4096, 32, 10]) {
    return x / sum(x, axis=[0, 2], keepdim=true) })")
                          .value();
  EXPECT_THAT(
      PrintAfter("reduce-short-runs", graph, Target::Cpu(1, 32)).value(),
      HasSubstr("loops [4096, 320]"));
}

}  // namespace
}  // namespace ferrite
