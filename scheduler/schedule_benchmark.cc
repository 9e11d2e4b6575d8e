// How long scheduling takes, graph passes included, by the number of operations
// that the user wrote:
//
//   ./bazelw run //scheduler:schedule_benchmark

#include <string>
#include <utility>
#include <vector>

#include "benchmark/benchmark.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// Transformer blocks without their matmuls: norms, attention weights and gated
// activations on a residual stream, each with weights of its own.
Graph Blocks(int operations, const Expr& rows) {
  Builder b("blocks");
  const Expr width = 768;
  Value x = b.Input("x", {DType::kF32, {rows, width}});
  const auto weight = [&] {
    return b.Input("w" + std::to_string(b.graph().inputs.size()),
                   {DType::kF32, {width}});
  };
  int count = 0;
  const auto call = [&](const char* op, const std::vector<Operand>& operands,
                        const Attributes& attributes = {}) {
    ++count;
    return b.Call(op, operands, attributes);
  };
  while (count < operations) {
    Value h = call("layer_norm", {x, weight(), weight()});
    h = call("reshape", {call("mul", {h, 0.125})},
             {{"shape", Shape{rows, 12, 64}}});
    h = call("transpose", {call("softmax", {h})});
    x = call("add", {x, call("reshape", {h}, {{"shape", Shape{rows, width}}})});
    h = call("add", {call("rms_norm", {x, weight()}), weight()});
    h = call("mul",
             {call("gelu", {h}), call("flip", {h}, {{"axis", Expr(0)}})});
    x = call("add", {x, h});
  }
  b.Output("y", x);
  return *std::move(b).Build();
}

void TimeSchedule(benchmark::State& state, const Target& target,
                  const Expr& rows) {
  const Graph graph = Blocks(state.range(0), rows);
  for ([[maybe_unused]] auto _ : state) {
    const auto plan = Schedule(graph, target);
    if (!plan.ok()) return state.SkipWithError(plan.status().ToString());
    state.counters["primitives"] = plan->graph->nodes.size();
    state.counters["steps"] = plan->steps.size();
  }
  state.SetComplexityN(state.range(0));
}

void Lengths(benchmark::Benchmark* timed) {
  timed->RangeMultiplier(10)
      ->Range(1'000, 100'000)
      ->Unit(benchmark::kMillisecond)
      ->Complexity();
}

BENCHMARK_CAPTURE(TimeSchedule, cpu, Target::Cpu(16, 64), 4096)->Apply(Lengths);
BENCHMARK_CAPTURE(TimeSchedule, gpu, Target::Hopper(), 4096)->Apply(Lengths);
BENCHMARK_CAPTURE(TimeSchedule, cpu_symbolic, Target::Cpu(16, 64),
                  Expr::Symbol("n"))
    ->Apply(Lengths);

}  // namespace

}  // namespace ferrite
