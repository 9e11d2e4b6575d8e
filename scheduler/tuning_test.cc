#include "ferrite/scheduler/tuning.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kSoftmax =
    "graph f(x: f32[n, 2048]) { return softmax(x) }";
const Tuning kNoChoices = {{std::string(kOtherKernels), {}}};

TEST(TuningTest, SurvivesItsFileAndAnEditor) {
  const Tuning tuning = {{"cpu-01", {{.batch = -2, .looped = 1}, "sum # exp"}},
                         {"cuda-02", {}}};
  EXPECT_EQ(
      PrintTuning(tuning),
      "ferrite-tuning 1\ncpu-01 batch=-2 looped=1  # sum # exp\ncuda-02\n");
  EXPECT_EQ(ParseTuning(PrintTuning(tuning)).value(), tuning);
  EXPECT_EQ(ParseTuning("\xef\xbb\xbf# mine\r\nferrite-tuning\t1\r\n\r\n "
                        "cuda-02\r\ncpu-01 looped=1\tbatch=-2 #sum # exp")
                .value(),
            tuning);
}

TEST(TuningTest, NamesTheMistakeAndItsLine) {
  const std::pair<const char*, const char*> kCases[] = {
      {"", "it is empty"},
      {"graph f() {}", "line 1: this is not a tuning file"},
      {"ferrite-tuning 2", "has version '2'"},
      {"ferrite-tuning 1\na batch=9",
       "line 2: batch must be from -2 to 2, not '9'"},
      {"ferrite-tuning 1\na speed=1", "no setting 'speed'"},
      {"ferrite-tuning 1\nbatch=1", "key must come first"},
      {"ferrite-tuning 1\na\na", "line 3: the kernel 'a' is listed twice"},
  };
  for (const auto& [text, message] : kCases)
    EXPECT_THAT(ParseTuning(text).status().message(), HasSubstr(message));
}

TEST(TuningTest, AKeyDependsOnTheWorkAndTheDeviceAlone) {
  const auto key = [](std::string_view text, const Target& target, int64_t n) {
    return PlanOf(text, target,
                  {.size_hints = {{"n", n}}, .tuning = kNoChoices})
        .steps[0]
        .tuning_key;
  };
  const std::string usual = key(kSoftmax, kTestCpu, 100);
  EXPECT_EQ(key(kSoftmax, Target::Cpu(2, 16), 9), usual);
  EXPECT_EQ(key("graph g(w: i8[], y: f32[n, 2048]) { return softmax(y) }",
                kTestCpu, 100),
            usual);
  EXPECT_NE(key(kSoftmax, kTestGpu, 100), usual);
  EXPECT_NE(
      key("graph f(x: f32[n, 2048]) { return log_softmax(x) }", kTestCpu, 100),
      usual);
}

// Users' tuning files hold these keys, so they must never change.
TEST(TuningTest, KeysAreThoseOfVersionOne) {
  const std::pair<std::string_view, const char*> kCases[] = {
      {kSoftmax, "cpu-5dedc3cea3fba4e8"},
      {"graph f(t: f32[99, 64], i: i64[n]) { return embedding(t, i) * 2 }",
       "cpu-92380377faa457a4"},
      {"graph f(x: f32[n, 99], i: i64[n]) { return cross_entropy(x, i) }",
       "cpu-fd38797b6b13c2bd"},
      {"graph f(a: i32[n], b: i32[n]) { return floor_div(a, b) }",
       "cpu-50ef5d5f71b14bae"},
  };
  for (const auto& [text, key] : kCases) {
    EXPECT_THAT(PlanOf(text, kTestCpu, {.tuning = kNoChoices}).steps,
                testing::Contains(testing::Field(&Step::tuning_key, key)))
        << text;
  }
}

TEST(TuningTest, AChoiceReachesOnlyItsKernel) {
  constexpr std::string_view kTwo =
      "graph f(x: f32[999, 2048], y: f32[999, 512]) { return softmax(x), "
      "softmax(y) }";
  const std::string key =
      PlanOf(kTwo, kTestGpu, {.tuning = kNoChoices}).steps[0].tuning_key;
  const Plan plan =
      PlanOf(kTwo, kTestGpu, {.tuning = {{key, {{.looped = 1}}}}});
  EXPECT_FALSE(FusedAt(plan).persistent());
  EXPECT_TRUE(FusedAt(plan, 1).persistent());
  EXPECT_THAT(plan.warnings, testing::IsEmpty());
  EXPECT_THAT(PlanOf(kTwo, kTestCpu, {.tuning = {{key, {}}}}).warnings,
              testing::ElementsAre(HasSubstr("names no kernel")));
}

TEST(TuningTest, AFewLongRowsCooperateUnlessToldNotTo) {
  constexpr std::string_view kShares =
      "graph f(x: f32[4194304]) { return x / sum(x) }";
  const Plan plan = PlanOf(kShares, kTestGpu);
  ASSERT_EQ(plan.steps.size(), 1);
  EXPECT_TRUE(FusedAt(plan).gpu_tiling().cooperative);
  EXPECT_EQ(FusedAt(plan).tiles, kTestGpu.cores);
  EXPECT_EQ(PlanOf(kShares, kTestGpu,
                   {.tuning = {{std::string(kOtherKernels), {{.alone = 1}}}}})
                .steps.size(),
            3);
}

}  // namespace
}  // namespace ferrite
