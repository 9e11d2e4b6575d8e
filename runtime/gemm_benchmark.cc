// A square f32 product on the CPU, beside oneDNN's and the peak of the cores'
// FMA units. The three take turns within each iteration, as the machine's speed
// may drift, and each figure is the median in GFLOP/s.
//
//   LD_LIBRARY_PATH=<folder of libdnnl.so.3> ./bazelw run
//   //runtime:gemm_benchmark

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/substitute.h"
#include "benchmark/benchmark.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"

#define HWY_DISABLED_TARGETS HWY_ALL_SVE
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/gemm_benchmark.cc"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::HWY_NAMESPACE {

// Does about `operations` in registers, and returns something that needs them.
float Spin(double operations, float factor) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr int kChains = 12;
  const hn::CappedTag<float, 16> d;
  const auto x = hn::Set(d, factor);
  auto total = hn::Zero(d);
  hn::Vec<decltype(d)> sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = hn::Set(d, i);
  for (int64_t left = operations / (2 * kChains * hn::Lanes(d)); left > 0;
       --left) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(x, x, sum);
  }
  for (const auto& sum : sums) total = hn::Add(total, sum);
  return hn::ReduceSum(d, total);
}

}  // namespace ferrite::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite {
namespace {

HWY_EXPORT(Spin);

using Sgemm = int (*)(char, char, int64_t, int64_t, int64_t, float,
                      const float*, int64_t, const float*, int64_t, float,
                      float*, int64_t);

// The best of a few calls, once other threads have stopped spinning.
double Seconds(absl::FunctionRef<void()> work) {
  using Clock = std::chrono::steady_clock;
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int i = 0; i < 3; ++i) {
    const Clock::time_point start = Clock::now();
    work();
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  return best.count();
}

std::vector<int> UsableCpus() {
  cpu_set_t set = {};
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

// The system may leave new threads on one CPU for as long as they run here.
void PinTo(int cpu) {
  cpu_set_t set = {};
  CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

void SquareProduct(benchmark::State& state) {
  const int64_t n = state.range(0);
  void* library = dlopen("libdnnl.so.3", RTLD_NOW);
  if (library == nullptr) return state.SkipWithError(dlerror());
  const auto sgemm = reinterpret_cast<Sgemm>(dlsym(library, "dnnl_sgemm"));
  const Graph graph =
      ParseGraph(
          absl::Substitute(
              "graph f(a: f32[$0, $0], b: f32[$0, $0]) { return matmul(a, b) }",
              n))
          .value();
  const std::vector<Tensor> inputs = RandomInputs(graph, {}).value();
  const Program program = Compile(graph, {.tier = Tier::kCompiled}).value();
  PreparedCall call = PreparedCall::Create(program, inputs).value();
  const auto data = [&](int i) {
    return reinterpret_cast<const float*>(inputs[i].bytes().data());
  };
  std::vector<float> result(n * n);

  const std::vector<int> cpus = UsableCpus();
  const double operations = 2.0 * n * n * n;
  std::vector<double> ours, theirs, peak;
  for ([[maybe_unused]] auto _ : state) {
    ours.push_back(Seconds([&] {
      if (!call.Run().ok()) state.SkipWithError("Ferrite failed");
    }));
    theirs.push_back(Seconds([&] {
      if (sgemm('N', 'N', n, n, n, 1, data(0), n, data(1), n, 0, result.data(),
                n) != 0)
        state.SkipWithError("oneDNN failed");
    }));
    peak.push_back(Seconds([&] {
      std::vector<std::jthread> threads;
      for (const int cpu : cpus) {
        threads.emplace_back([&, cpu] {
          PinTo(cpu);
          benchmark::DoNotOptimize(
              HWY_DYNAMIC_DISPATCH(Spin)(operations / cpus.size(), 1.0F / n));
        });
      }
    }));
    state.SetIterationTime(ours.back());
  }
  const auto rate = [&](std::vector<double>& seconds) {
    std::ranges::sort(seconds);
    return operations / seconds[seconds.size() / 2] / 1e9;
  };
  state.counters = {{"ferrite", rate(ours)},
                    {"onednn", rate(theirs)},
                    {"peak", rate(peak)},
                    {"share", rate(ours) / rate(peak)}};
}

BENCHMARK(SquareProduct)
    ->Arg(1024)
    ->Iterations(21)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace ferrite
#endif
