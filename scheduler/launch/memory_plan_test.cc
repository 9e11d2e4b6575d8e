#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(MemoryPlanTest, ALongChainAlternatesBetweenTwoSlots) {
  std::string text = "graph f(v0: f32[n, n]) {\n";
  for (int i = 0; i < 12; ++i) {
    absl::StrAppend(&text, "e", i, " = tanh(v", i, ")\nv", i + 1, " = e", i,
                    " + transpose(e", i, ")\n");
  }
  const Plan plan = PlanOf(text + "return v12 }", kTestCpu);
  EXPECT_EQ(plan.steps.size(), 13);
  EXPECT_EQ(plan.workspace_bytes.Evaluate({{"n", 64}}), 2 * 64 * 64 * 4);
}

TEST(MemoryPlanTest, BuffersOfOneStepNeverOverlap) {
  const Plan plan = PlanOf(R"(graph f(x: f32[n, m]) {
                                a = softmax(softmax(x, axis=0), axis=1)
                                return sum(log_softmax(a, axis=0), axis=1) })",
                           kTestCpu, {.fuse = false});
  for (const SizeBindings& sizes : {SizeBindings{{"n", 3}, {"m", 1000}},
                                    SizeBindings{{"n", 1000}, {"m", 1}}}) {
    const auto begin = [&](int id) {
      return *plan.buffers[id].offset.Evaluate(sizes);
    };
    const auto end = [&](int id) {
      return begin(id) +
             4 * *Product(plan.buffers[id].type.shape).Evaluate(sizes);
    };
    for (const Step& step : plan.steps) {
      if (!step.RunsAt(sizes)) continue;
      for (int a : step.buffers) {
        if (plan.buffers[a].kind != Buffer::Kind::kTemporary) continue;
        EXPECT_EQ(begin(a) % kBufferAlignment, 0);
        EXPECT_LE(end(a), plan.workspace_bytes.Evaluate(sizes));
        for (int b : step.buffers) {
          if (a == b || plan.buffers[b].kind != Buffer::Kind::kTemporary) {
            continue;
          }
          EXPECT_TRUE(end(a) <= begin(b) || end(b) <= begin(a));
        }
      }
    }
  }
}

TEST(MemoryPlanTest, APointwiseStepOverwritesWhatDiesWithIt) {
  const Plan plan = PlanOf(R"(graph f(x: f32[1024, 1024]) {
                                a = tanh(x)
                                b = tanh(a - sum(max(a, axis=0)))
                                return b + transpose(b) })",
                           kTestCpu);
  int in_place = 0;
  for (const Kernel& kernel : plan.kernels) {
    for (const Argument& argument : SignatureOf(kernel).arguments) {
      in_place += argument.read && argument.written;
    }
  }
  EXPECT_EQ(in_place, 1);
  for (const Step& step : plan.steps) {
    for (const Placement& result : step.results) {
      EXPECT_EQ(std::ranges::count(step.buffers, result.buffer), 1);
      EXPECT_EQ(std::ranges::count(step.nodes, result.value.node), 1);
    }
  }
  EXPECT_EQ(plan.steps.back().results.at(0).value,
            plan.graph->outputs[0].value);
  EXPECT_LT(plan.workspace_bytes.AsConstant(), 2 * 1024 * 1024 * 4);
}

}  // namespace
}  // namespace ferrite
