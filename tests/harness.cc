#include "ferrite/tests/harness.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/bounds.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/environment.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/runtime/tier.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "ferrite/scheduler/tuning.h"
#include "ferrite/tests/cached_bounds.h"
#include "ferrite/tests/emulator/emulator.h"
#include "ferrite/tests/guarded_run.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

std::string Describe(const SizeBindings& sizes) {
  return absl::StrCat("{", absl::StrJoin(sizes, ", ", absl::PairFormatter("=")),
                      "}");
}

std::string Describe(const ScheduleOptions& options) {
  constexpr std::array kReductions = {"auto",  "persistent", "looped",
                                      "split", "clustered",  "cooperative"};
  constexpr std::array kLanes = {"auto", "row-wise", "column-wise"};
  return absl::StrCat(
      "fuse=", options.fuse ? "true" : "false",
      " variants=", options.size_variants ? "true" : "false",
      " reduction=", kReductions[static_cast<int>(options.reduction)],
      " lanes=", kLanes[static_cast<int>(options.lanes)],
      " hints=", Describe(options.size_hints),
      options.tuning.empty() ? "" : " " + PrintTuning(options.tuning));
}

absl::StatusOr<std::vector<Tensor>> RunOnce(const Program& program,
                                            const Arguments& arguments,
                                            bool aligned) {
  if (program.plan().target.device == Device::kCuda) {
    return RunOnTensors(
        program, arguments.inputs,
        {.sizes = arguments.sizes, .misalignment = aligned ? 0 : 1});
  }
  return aligned ? RunGuarded(program, arguments, Guard::kBefore, /*threads=*/1)
                 : RunGuarded(program, arguments, Guard::kAfter, /*threads=*/3);
}

using Runner = absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>(
    const Arguments& call)>;

// A few lines for each output that is wrong.
absl::StatusOr<std::string> FindMistakes(const Graph& graph, Runner run,
                                         const Arguments& call) {
  FERRITE_ASSIGN_OR_RETURN(const auto bounds, CachedBounds(graph, call));
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> outputs, run(call));
  std::string mistakes;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const absl::Status status = CheckWithin(outputs[i], (*bounds)[i]);
    if (status.ok()) continue;
    absl::StrAppend(&mistakes, graph.outputs[i].name, ": ", status.message(),
                    "\n");
  }
  return mistakes;
}

absl::Status CheckCalls(const Graph& graph, std::span<const Arguments> calls,
                        const ScheduleOptions& options, Runner run) {
  for (const Arguments& call : calls) {
    const auto mistakes = FindMistakes(graph, run, call);
    if (mistakes.ok() && mistakes->empty()) continue;
    return absl::InternalError(absl::StrCat(
        "with ", Describe(options), " sizes=", Describe(call.sizes), "\n",
        mistakes.ok() ? *mistakes : mistakes.status().ToString()));
  }
  return absl::OkStatus();
}

// The position of the first element whose bits differ, unless both are NaN.
std::optional<int64_t> FindOtherBits(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape()) return 0;
  const auto is_nan = [](const Tensor& tensor, int64_t i) {
    return IsFloat(tensor.dtype()) &&
           std::isnan(std::get<double>(tensor.Get(i)));
  };
  for (int64_t i = 0; i < a.size(); ++i) {
    if (a.GetBits(i) != b.GetBits(i) && !(is_nan(a, i) && is_nan(b, i)))
      return i;
  }
  return std::nullopt;
}

absl::Status CheckPrebuilt(const Graph& graph, const Program& prebuilt,
                           const Arguments& call,
                           std::span<const Tensor> compiled) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> outputs,
                           RunCarefully(prebuilt, call));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const auto element =
            FindOtherBits(outputs[i].Components(), compiled[i].Components())) {
      return absl::InternalError(
          absl::StrCat("the prebuilt tier has other bits in element ", *element,
                       " of ", graph.outputs[i].name, ": ",
                       CheckWithin(outputs[i], Bounds(compiled[i])).message()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<std::string> AllBackends() {
  std::vector<std::string> names;
  for (const cpu::Isa isa : cpu::kAllIsas) names.emplace_back(cpu::Name(isa));
  names.emplace_back("cuda");
  return names;
}

void BackendTest::SetUp() {
  const absl::Status status = DetectTarget(Options()).status();
  if (absl::IsUnavailable(status)) GTEST_SKIP() << status.message();
}

CompileOptions BackendTest::Options(ScheduleOptions schedule) const {
  const std::optional<cpu::Isa> isa = cpu::IsaFromName(GetParam());
  Tier tier = ResolveTier(std::nullopt).value();
  if (tier == Tier::kAuto)
    tier = isa == cpu::BestHostIsa() ? Tier::kCompiled : Tier::kPrebuilt;
  return {.device = GetParam() == "cuda" ? Device::kCuda : Device::kCpu,
          .schedule = std::move(schedule),
          .isa = isa,
          .tier = tier};
}

ScheduleOptions VariedOptions(int64_t index, const RandomProgram& program) {
  // The periods share no factor.
  ScheduleOptions options = {
      .fuse = index % 7 != 6,
      .size_variants = index % 11 % 3 == 1,
      .reduction = static_cast<ForcedReduction>(
          index % 13 % std::ssize(kForcedReductionNames)),
      .lanes = static_cast<ForcedLanes>(index % std::ssize(kForcedLanesNames)),
      .gemm =
          static_cast<ForcedGemm>(index % 19 % std::ssize(kForcedGemmNames))};
  if (index % 17 % 3 == 2) {
    Choice& choice = options.tuning[std::string(kOtherKernels)].choice;
    std::mt19937 random(index);
    for (const Knob& knob : kKnobs)
      choice.*knob.field = knob.least + random() % (knob.most - knob.least + 1);
  }
  if (index % 5 == 0) return options;
  options.size_hints = program.calls[0].sizes;
  if (index % 5 % 2 == 1) return options;
  // Large hints bring the code for large tensors to small ones.
  constexpr std::array kHints = {1 << 24, 1, 5000, 1 << 16, 3, 1 << 20, 100};
  for (auto& [name, hint] : options.size_hints) {
    hint = kHints[(hint + program.calls[1].sizes.at(name)) % kHints.size()];
  }
  return options;
}

absl::StatusOr<std::vector<Tensor>> RunCarefully(const Program& program,
                                                 const Arguments& arguments) {
  FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> first,
                           RunOnce(program, arguments, /*aligned=*/true));
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> second,
                           RunOnce(program, arguments, /*aligned=*/false));
  for (size_t i = 0; i < first.size(); ++i) {
    const absl::Status same = CheckWithin(second[i], Bounds(first[i]));
    if (same.ok()) continue;
    return absl::InternalError(
        absl::StrCat(program.plan().buffers[arguments.inputs.size() + i].name,
                     " differs between two runs: ", same.message()));
  }
  return first;
}

absl::Status CheckProgram(const Graph& graph, std::span<const Arguments> calls,
                          const CompileOptions& options) {
  FERRITE_ASSIGN_OR_RETURN(const Program program, Compile(graph, options));
  std::optional<Program> prebuilt;
  if (options.device == Device::kCpu && options.tier != Tier::kPrebuilt) {
    CompileOptions other = options;
    other.tier = Tier::kPrebuilt;
    FERRITE_ASSIGN_OR_RETURN(prebuilt, Compile(graph, other));
  }
  return CheckCalls(
      graph, calls, options.schedule,
      [&](const Arguments& call) -> absl::StatusOr<std::vector<Tensor>> {
        FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> outputs,
                                 RunCarefully(program, call));
        if (prebuilt)
          FERRITE_RETURN_IF_ERROR(
              CheckPrebuilt(graph, *prebuilt, call, outputs));
        return outputs;
      });
}

absl::Status CheckOnEmulatedGpu(const Graph& graph,
                                std::span<const Arguments> calls,
                                const ScheduleOptions& options, bool aligned) {
  FERRITE_ASSIGN_OR_RETURN(Plan plan,
                           ScheduleVerified(graph, Target::Hopper(), options));
  FERRITE_ASSIGN_OR_RETURN(const auto program, gpu::emulator::Program::Compile(
                                                   std::move(plan), {aligned}));
  return CheckCalls(graph, calls, options, [&](const Arguments& call) {
    return program.Run(call.inputs, call.sizes);
  });
}

void ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> task) {
  const int64_t cores = DefaultThreads().value_or(1);
  std::atomic<int64_t> next = 0;
  std::vector<std::jthread> threads;
  while (std::ssize(threads) < std::min(cores, count)) {
    threads.emplace_back([&] {
      for (int64_t i = next++; i < count; i = next++) task(i);
    });
  }
}

}  // namespace ferrite
