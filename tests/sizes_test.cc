// One compilation serves every size, through each of its variants.

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;

using SizesTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(SizesTest);

std::vector<Arguments> Calls(
    const Graph& graph, const std::vector<std::pair<int64_t, int64_t>>& sizes) {
  std::vector<Arguments> calls;
  for (const auto& [n, m] : sizes) {
    const SizeBindings bound = {{"n", n}, {"m", m}};
    calls.push_back({RandomInputs(graph, bound).value(), bound});
  }
  return calls;
}

TEST_P(SizesTest, DerivedSizesWorkDownToZero) {
  const Graph graph = ParseGraph(R"(
    graph f(a: f32[2*n, 3], b: f32[n + m, 3]) {
      both = concat(a, b, axis=0)
      return both - mean(both, axis=0), sum(reshape(a, [n, 6]), axis=1) * m
    })")
                          .value();
  EXPECT_THAT(
      CheckProgram(graph,
                   Calls(graph, {{0, 0}, {0, 1}, {1, 0}, {1, 1}, {37, 5}}),
                   Options()),
      IsOk());
}

TEST_P(SizesTest, EveryVariantIsRight) {
  const Graph graph = ParseGraph(R"(
    graph f(x: f32[n, m], w: f32[m]) {
      return softmax(x * w, axis=1), argmax(x, axis=1)
    })")
                          .value();
  const std::vector<Arguments> calls = Calls(
      graph, {{0, 9}, {3, 1}, {40, 64}, {9, 65}, {3, 2049}, {1, 300'007}});
  EXPECT_THAT(CheckProgram(graph, calls, Options()), IsOk());

  // On one core there is nothing to gain from a split.
  const Plan plan = Schedule(graph, DetectTarget(Options()).value()).value();
  std::set<int> counts;
  for (const Arguments& call : calls)
    counts.insert(CountSteps(plan, call.sizes));
  EXPECT_EQ(counts.size(), plan.target.cores > 1 ? 2 : 1) << Summarize(plan);
}

}  // namespace
}  // namespace ferrite
