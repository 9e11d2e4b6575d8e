// No kernel is compiled here: the interpreter makes the traces, kernel by
// kernel, and the tests plant faults in them.

#include "ferrite/runtime/dump/diagnosis.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "ferrite/runtime/dump/kernel_graph.h"
#include "ferrite/scheduler/schedule.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;

struct Call {
  explicit Call(Dump given)
      : dump(std::move(given)),
        plan(*Schedule(dump.graph, Target::Cpu(8, 32), dump.options.schedule)),
        trace{dump.sizes} {
    RunFrom(0);
  }

  void RunFrom(int first) {
    trace.inputs = dump.inputs;
    trace.results.resize(first);
    for (int step = first; step < std::ssize(plan.steps); ++step) {
      std::vector<Tensor> results;
      if (!plan.steps[step].results.empty() &&
          plan.steps[step].RunsAt(dump.sizes)) {
        const Dump kernel = CutKernel(dump, plan, trace, step).value();
        results = Interpret(kernel.graph, kernel.inputs, kernel.sizes).value();
      }
      trace.results.push_back(results);
    }
  }

  Dump dump;
  Plan plan;
  Trace trace;
};

Call CallOf(std::string_view text, const ScheduleOptions& schedule = {}) {
  Dump dump = {.graph = ParseGraph(text).value(),
               .options = {.schedule = schedule}};
  dump.inputs = *RandomInputs(dump.graph, {});
  return Call(dump);
}

// Each reduction is a kernel, and so is the output.
Call ThreeKernels() {
  return CallOf(R"(graph f(x: f32[4, 6] strides [1, 4]) {
    a = reduce_sum(x * x, axes=[0])
    b = reduce_max(log(x / a), axes=[1])
    return y: exp(b) order [1, 0]
  })",
                {.fuse = false});
}

TEST(DiagnosisTest, TheKernelsOfAPlanMakeUpItsGraph) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const RandomProgram program = *MakeRandomProgram(seed);
    if (HasControl(program.graph)) continue;
    Dump dump = {.graph = program.graph,
                 .sizes = program.calls[0].sizes,
                 .inputs = program.calls[0].inputs};
    if (seed % 2 == 0)
      dump.options.schedule.reduction = ForcedReduction::kSplit;
    const Call call(dump);
    const auto expected = Interpret(*call.plan.graph, dump.inputs, dump.sizes);
    std::vector<Tensor> outputs;
    for (const Tensor& like : expected.value()) {
      const auto state = dump.graph.outputs[outputs.size()].overwrites;
      outputs.push_back(state ? dump.inputs[*state]
                              : *Tensor::Zeros(like.dtype(), like.shape()));
    }
    for (size_t step = 0; step < call.plan.steps.size(); ++step) {
      const std::vector<Placement>& results = call.plan.steps[step].results;
      for (size_t i = 0; i < call.trace.results[step].size(); ++i) {
        const size_t output = results[i].buffer - dump.inputs.size();
        if (output >= outputs.size()) continue;
        outputs[output] = call.trace.results[step][i];
      }
    }
    ASSERT_TRUE(outputs == *expected) << PrintGraph(dump.graph);
  }
}

TEST(DiagnosisTest, CutsOutOneKernel) {
  const Call call = ThreeKernels();
  const Dump kernel = *CutKernel(call.dump, call.plan, call.trace, 1);
  EXPECT_THAT(
      PrintGraph(kernel.graph),
      MatchesRegex(R"(graph f_kernel1\(x: f32\[4, 6\] strides \[1, 4\], )"
                   R"(a: f32\[1, 6\].*log.*reduce_max.*return b.*)"));
  EXPECT_THAT(kernel.inputs, testing::ElementsAre(call.dump.inputs[0],
                                                  call.trace.results[0][0]));
  EXPECT_THAT(CutKernel(call.dump, call.plan, call.trace, 3),
              StatusIs(_, HasSubstr("no kernel 3: the graph has 3")));
}

TEST(DiagnosisTest, ASplitReductionIsCutOutWhole) {
  const Call call = CallOf("graph f(x: f32[4096]) { return exp(sum(x)) }",
                           {.reduction = ForcedReduction::kSplit});
  ASSERT_EQ(FinishingStep(call.plan, 0, {}), 1);
  EXPECT_THAT(PrintGraph(CutKernel(call.dump, call.plan, call.trace, 0)->graph),
              MatchesRegex(".*reduce_sum.*exp.*"));
}

TEST(DiagnosisTest, CutsOutOnlyTheVariantThatRuns) {
  Dump dump = {
      .graph = *ParseGraph("graph f(x: f32[n, m]) { return sum(x, axis=0) }")};
  int skipped = 0;
  for (const int64_t rows : {1, 40000}) {
    dump.sizes = {{"n", rows}, {"m", 2}};
    dump.inputs = *RandomInputs(dump.graph, dump.sizes);
    const Call call(dump);
    for (int step = 0; step < std::ssize(call.plan.steps); ++step) {
      const auto kernel = CutKernel(dump, call.plan, call.trace, step);
      if (call.plan.steps[step].RunsAt(dump.sizes)) {
        EXPECT_THAT(PrintGraph(kernel->graph), HasSubstr("reduce_sum(x"));
      } else {
        EXPECT_THAT(kernel, StatusIs(_, HasSubstr("for other sizes")));
        ++skipped;
      }
    }
  }
  EXPECT_GT(skipped, 0);
}

TEST(DiagnosisTest, BlamesTheFirstWrongKernel) {
  Call call = ThreeKernels();
  EXPECT_FALSE(FindWrongKernel(call.dump, call.plan, call.trace)->has_value());
  call.trace.results[1][0].Set(2, 7.0);
  call.RunFrom(2);
  call.trace.results[2][0].Set(0, 7.0);
  EXPECT_THAT(
      (*FindWrongKernel(call.dump, call.plan, call.trace))->description,
      MatchesRegex(R"(kernel 1 \(div, log, reduce_max\) is the first .* 'b': )"
                   R"(1 of 4 elements differ .* \[2, 0\] is 7, expected .*)"));
}

TEST(DiagnosisTest, BlamesAKernelThatFaults) {
  Call call = ThreeKernels();
  call.trace.results.resize(1);
  call.trace.fault = "index out of range";
  EXPECT_THAT((*FindWrongKernel(call.dump, call.plan, call.trace))->description,
              MatchesRegex("kernel 1 .* faults: index out of range"));
  EXPECT_THAT(
      CutKernel(call.dump, call.plan, call.trace, 2),
      StatusIs(_, HasSubstr("stops before it computes 'b', at kernel 1")));
}

TEST(DiagnosisTest, TracesANanToItsKernel) {
  Call call = ThreeKernels();
  const auto find = [&](bool or_infinity) {
    call.RunFrom(0);
    return FindNan(call.dump, call.plan, call.trace, or_infinity)
        ->value_or(Finding())
        .description;
  };
  Tensor& x = call.dump.inputs[0];
  for (int i = 0; i < x.size(); ++i) x.Set(i, 1.0);
  EXPECT_EQ(find(true), "");
  x.Set(7, -1.0);
  EXPECT_EQ(find(false),
            "kernel 1 (div, log, reduce_max) stores nan at [1, 0] of 'b'; its "
            "inputs hold none");
  x.Set(7, std::numeric_limits<double>::infinity());
  EXPECT_THAT(find(false), HasSubstr("kernel 1"));
  EXPECT_THAT(find(true), MatchesRegex(R"(kernel 0 .* inf at \[0, 1\] of 'a'; )"
                                       "its input 'x' already holds inf .*"));
}

}  // namespace
}  // namespace ferrite
