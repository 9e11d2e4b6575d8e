// Random graphs say little about a kind of kernel that none of them launches.
// So this finds the first seed that launches each kind, and checks its values.

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::std::ranges::any_of;
using ::std::ranges::count;

constexpr int64_t kMostSeeds = 3000;

// Each strategy that `device` has, and whether `kernel` uses it.
std::map<std::string, bool> Strategies(const FusedKernel& kernel,
                                       Device device) {
  const bool reduces = kernel.loops.has_reduced();
  std::map<std::string, bool> kinds = {
      {"pointwise", kernel.loops.size() > 0 && !reduces},
      {"row-wise", reduces && kernel.is_row_wise()},
      {"column-wise", reduces && !kernel.is_row_wise()},
      {"persistent", reduces && kernel.persistent()},
      {"looped", reduces && !kernel.persistent()},
      {"split", reduces && any_of(kernel.loops.extents, &Expr::HasVariables)},
      {"scanning", kernel.form == Form::kScanning},
      {"grouped", kernel.form == Form::kGrouped},
      {"mixed-order", kernel.loops.has_strip()},
      {"several sweeps", count(kernel.stages, true, &Stage::sweep) > 1},
      {"transposing", kernel.tiling().cross_loop != kNone},
  };
  if (device == Device::kCpu) {
    kinds["in order"] = kernel.form == Form::kOrdered;
    kinds["may exceed the cache"] = kernel.cpu_tiling().exceeds_cache != 0;
    return kinds;
  }
  const GpuTiling& tiling = kernel.gpu_tiling();
  kinds["clustered"] = tiling.row_blocks > 1 && !tiling.cooperative;
  kinds["cooperative"] = tiling.cooperative;
  kinds["peeled"] = tiling.peel.has_value();
  kinds["reading around"] = any_of(kernel.body, [](const Statement& statement) {
    return statement.readable.has_value();
  });
  return kinds;
}

// The same with the other kinds of kernel.
std::map<std::string, bool> Kinds(const Kernel& kernel, Device device) {
  FusedKernel empty;
  if (device == Device::kCuda) empty.target_tiling = GpuTiling();
  const auto* fused = As<FusedKernel>(kernel);
  std::map<std::string, bool> kinds =
      Strategies(fused != nullptr ? *fused : empty, device);
  const auto sorts = [&](SortKernel::Pass pass) {
    return As<SortKernel>(kernel) != nullptr &&
           As<SortKernel>(kernel)->pass == pass;
  };
  kinds["sorting runs"] = sorts(SortKernel::Pass::kSortRuns);
  kinds["horizontal fusion"] = As<HorizontalFusion>(kernel) != nullptr;
  kinds["GEMM"] = As<GemmKernel>(kernel) != nullptr;
  kinds["attention"] = As<AttentionKernel>(kernel) != nullptr;
  if (device == Device::kCpu) return kinds;
  // No random row is long enough for a CPU to merge; indexing_test has one.
  kinds["merging runs"] = sorts(SortKernel::Pass::kMergeRuns);
  const auto* gemm = As<TemplateKernel>(kernel);
  kinds["pipelined"] = gemm != nullptr && gemm->pipeline() != nullptr;
  return kinds;
}

// The kinds that some call of `program` launches with at least one tile.
std::set<std::string> LaunchedKinds(const RandomProgram& program,
                                    const Plan& plan) {
  std::set<std::string> launched;
  for (const Step& step : plan.steps) {
    const Kernel& kernel = plan.kernels[step.kernel];
    const Expr tiles = step.InGraphSizes(SignatureOf(kernel).tiles);
    const auto launches = [&](const Arguments& call) {
      return step.RunsAt(call.sizes) && tiles.Evaluate(call.sizes) > 0;
    };
    if (!any_of(program.calls, launches)) continue;
    for (const auto& [kind, holds] : Kinds(kernel, plan.target.device)) {
      if (holds) launched.insert(kind);
    }
  }
  return launched;
}

void CheckEveryKind(const Target& target,
                    absl::FunctionRef<absl::Status(const RandomProgram&,
                                                   const ScheduleOptions&)>
                        check) {
  std::map<std::string, bool> missing = Kinds(SortKernel(), target.device);
  std::vector<int64_t> seeds;
  for (int64_t seed = 0; seed < kMostSeeds && !missing.empty(); ++seed) {
    const RandomProgram program = *MakeRandomProgram(seed);
    if (HasControl(program.graph)) continue;  // Its launches depend on data.
    const Plan plan =
        *Schedule(program.graph, target, VariedOptions(seed, program));
    const auto before = missing.size();
    for (const std::string& kind : LaunchedKinds(program, plan))
      missing.erase(kind);
    if (missing.size() < before) seeds.push_back(seed);
  }
  EXPECT_THAT(missing, testing::IsEmpty());
  ParallelFor(std::ssize(seeds), [&](int64_t i) {
    const RandomProgram program = *MakeRandomProgram(seeds[i]);
    EXPECT_THAT(check(program, VariedOptions(seeds[i], program)), IsOk())
        << "seed " << seeds[i];
  });
}

using KernelKindsTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(KernelKindsTest);

TEST_P(KernelKindsTest, EachAgreesWithTheInterpreter) {
  CheckEveryKind(*DetectTarget(Options()), [&](const RandomProgram& program,
                                               const ScheduleOptions& options) {
    return CheckProgram(program.graph, program.calls, Options(options));
  });
}

TEST(EmulatedKernelKindsTest, EachAgreesWithTheInterpreter) {
  CheckEveryKind(Target::Hopper(), [](const RandomProgram& program,
                                      const ScheduleOptions& options) {
    return CheckOnEmulatedGpu(program.graph, program.calls, options,
                              /*aligned=*/true);
  });
}

}  // namespace
}  // namespace ferrite
