// Outputs that overwrite inputs, on every back end.

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::testing::HasSubstr;

const Case kUpdates[] = {
    // A scatter, with readers of both versions.
    {"c: f32[9, 40], v: f32[2, 40], i: i64[2]",
     R"(new = scatter(c, v, i, axes=[0])
return new overwrites c, sum(c, axis=0) + sum(new, axis=0), gather(c, i, axes=[0]) + max(new))"},
    {"c: f32[9, 40], i: i64[3]",
     "return scatter(c, gather(c, i, axes=[0]) * 2, i, axes=[0]) overwrites c"},
    // Versions that take turns in one buffer.
    {"c: i32[n, 5] strides [1, n], v: i32[1, 5], i: i64[1], j: i64[1]",
     R"(a = scatter_add(c, v, i, axes=[0])
b = scatter_add(a, sum(a, axis=0, keepdim=true, dtype=i32), j, axes=[0])
return b overwrites c, a)",
     "",
     {{{"n", 7}}, {{"n", 1}}}},
    // Element by element, and with the old value returned too.
    {"p: f32[n], m: f32[n], g: f32[n]",
     "next = m * 0.5 + g return p - next overwrites p, next overwrites m, m",
     "workspace: 0",
     {{{"n", 1000}}, {{"n", 0}}, {{"n", 3}}}},
    // Each needs a copy.
    {"a: f32[33, 33], b: f32[33, 33]",
     "return transpose(b) overwrites a, a overwrites b"},
    {"h: f32[20, 20], w: f32[20, 20]",
     "return tanh(matmul(h, w)) overwrites h"},
    {"x: f32[4, 300]", "return softmax(x) overwrites x"},
    {"x: f16[70], y: f16[1]",
     "return concat(window(x, [1], [1], [69]), y, axis=0) overwrites x"},
    {"z: c64[6], s: f32[]",
     "return flip(z, axis=0) overwrites z, s overwrites s"},
};

using StateTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(StateTest);

TEST_P(StateTest, Updates) { CheckCases(kUpdates, Options()); }
TEST_P(StateTest, UnfusedUpdates) {
  for (Case test : kUpdates) {
    test.mark = "";
    CheckCases({&test, 1}, Options({.fuse = false}));
  }
}
TEST(EmulatedStateTest, Updates) { EmulateCases(kUpdates); }

// The bytes that all steps of a plan move.
int64_t TrafficOf(const Case& test, const Target& target) {
  const Plan plan = Schedule(GraphOf(test), target, {}).value();
  int64_t bytes = 0;
  for (const Step& step : plan.steps)
    bytes += *step.bytes.Evaluate(plan.size_hints);
  return bytes;
}

TEST(StateCostTest, AnUpdateCostsWhatItWrites) {
  constexpr std::string_view kInputs =
      "c: f32[4, 4096, 8], v: f32[4, 1, 8], i: i64[1]";
  for (
      const std::string_view body :
      {"return scatter(c, permute(v, [1, 0, 2]), i, axes=[1]) overwrites c",
       R"(old = gather(c, i, axes=[1])
new = scatter(c, old + 1, i, axes=[1])
return new overwrites c, old * gather(new, i, axes=[1]))",
       R"(return concat(window(c, [0, 0, 0], [1, 1, 1], [4, 9, 8]), v,
  window(c, [0, 10, 0], [1, 1, 1], [4, 4086, 8]), axis=1) overwrites c)",
       R"(layer = reshape(window(c, [2, 0, 0], [1, 1, 1], [1, 4096, 8]), [4096, 8])
row = reshape(scatter(layer, sum(v, axis=0), i, axes=[0]), [1, 4096, 8])
mask = pad(full([1, 4096, 8], true), false, [2, 0, 0], [1, 0, 0])
return where(mask, pad(row, 0, [2, 0, 0], [1, 0, 0]), c) overwrites c)",
       R"(flat = scatter(reshape(c, [16384, 8]), sum(v, axis=0), i, axes=[0])
return reshape(flat, [4, 4096, 8]) overwrites c)"}) {
    for (const Target& target : {Target::Cpu(4, 32), Target::Hopper()})
      EXPECT_LT(TrafficOf({kInputs, body}, target), 2000) << body;
  }
}

class AliasingTest : public testing::Test {
 protected:
  DLTensor View(float* data) {
    return {.data = data,
            .device = {kDLCPU, 0},
            .ndim = 1,
            .dtype = {kDLFloat, 32, 1},
            .shape = &extent_};
  }

  absl::Status Run(float* state, float* other, float* result) {
    const DLTensor inputs[] = {View(state), View(other)}, output = View(result);
    FerriteCall call = FERRITE_CALL_INIT;
    call.inputs = inputs;
    call.input_count = 2;
    call.outputs = &output;
    call.output_count = 1;
    return context_.Run(call);
  }

  int64_t extent_ = 2;
  float memory_[6] = {1, 2, 10, 20, 0, 0};
  Context context_ =
      Context::Create(
          Compile(GraphOf({"s: f32[2], x: f32[2]",
                           "return flip(s, axis=0) + x overwrites s"}))
              .value())
          .value();
};

TEST_F(AliasingTest, ResultsDoNotDependOnIt) {
  EXPECT_THAT(Run(memory_, memory_ + 2, memory_ + 4), IsOk());
  EXPECT_THAT(memory_, testing::ElementsAre(1, 2, 10, 20, 12, 21));
  EXPECT_THAT(Run(memory_, memory_ + 2, memory_), IsOk());
  EXPECT_THAT(memory_, testing::ElementsAre(12, 21, 10, 20, 12, 21));
}

TEST_F(AliasingTest, AnyOtherOverlapIsRefused) {
  EXPECT_THAT(Run(memory_, memory_ + 4, memory_ + 1).message(),
              HasSubstr("overlaps input \"s\""));
  EXPECT_THAT(Run(memory_, memory_, memory_).message(),
              HasSubstr("overlaps input \"x\""));
  EXPECT_THAT(memory_, testing::ElementsAre(1, 2, 10, 20, 0, 0));
}

}  // namespace
}  // namespace ferrite
