#include "ferrite/scheduler/schedule.h"

#include <iterator>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/passes/raise_attention.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/control/control_flow.h"
#include "ferrite/scheduler/device_rules.h"
#include "ferrite/scheduler/fuse/fusion.h"
#include "ferrite/scheduler/fuse/overwrites.h"
#include "ferrite/scheduler/gemm/block_sparsity.h"
#include "ferrite/scheduler/gemm/depthwise.h"
#include "ferrite/scheduler/gemm/flash_decoding.h"
#include "ferrite/scheduler/gemm/flattening.h"
#include "ferrite/scheduler/gemm/key_bound.h"
#include "ferrite/scheduler/gemm/library_gemm.h"
#include "ferrite/scheduler/gemm/packing.h"
#include "ferrite/scheduler/gemm/split_k.h"
#include "ferrite/scheduler/gemm/staging.h"
#include "ferrite/scheduler/gemm/thin_gemm.h"
#include "ferrite/scheduler/gemm/winograd.h"
#include "ferrite/scheduler/launch/estimates.h"
#include "ferrite/scheduler/launch/horizontal_fusion.h"
#include "ferrite/scheduler/launch/in_place.h"
#include "ferrite/scheduler/launch/memory_plan.h"
#include "ferrite/scheduler/launch/steps.h"
#include "ferrite/scheduler/lower/attention.h"
#include "ferrite/scheduler/lower/cleanup.h"
#include "ferrite/scheduler/lower/few_channels.h"
#include "ferrite/scheduler/lower/isolation.h"
#include "ferrite/scheduler/lower/lowering.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/rewrite/common_pieces.h"
#include "ferrite/scheduler/rewrite/mixed_order.h"
#include "ferrite/scheduler/rewrite/rewriter.h"
#include "ferrite/scheduler/rewrite/row_splitting.h"
#include "ferrite/scheduler/rewrite/short_runs.h"
#include "ferrite/scheduler/rewrite/size_variants.h"
#include "ferrite/scheduler/rewrite/tuned_choices.h"
#include "ferrite/scheduler/rewrite/unrolling.h"
#include "ferrite/scheduler/state.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

using State = ScheduleState;

void SetGraph(State& s, absl::StatusOr<Graph> graph) {
  s.status = graph.status();
  if (graph.ok()) s.graph = *std::move(graph);
}

void PrepareGraph(State& s) {
  SetGraph(s, Prepare(s.source));
  s.plan = {.name = s.graph.name,
            .target = s.context.target,
            .sizes = s.graph.sizes,
            .requirements = s.graph.requirements,
            .warnings = WarnOfUnknownOperators(s.context.options)};
  const SizeBindings& given = s.context.options.size_hints;
  for (const std::string& size : s.graph.sizes) {
    const auto hint = given.find(size);
    s.plan.size_hints[size] =
        hint == given.end() ? kDefaultSizeHint : hint->second;
  }
}

void Raise(State& s) {
  if (MayFuseAttention(s.context.options))
    SetGraph(s, RaiseAttention(std::move(s.graph), s.plan.unfused_attention));
}

void Expand(State& s) {
  SetGraph(s, ExpandUnfitAttention(std::move(s.graph), s.context,
                                   s.plan.unfused_attention));
}

void PadChannels(State& s) {
  SetGraph(s, PadFewChannels(std::move(s.graph), s.context));
}

void LowerGraph(State& s) {
  s.plan.graph = std::make_shared<const Graph>(std::move(s.graph));
  s.program = Lower(*s.plan.graph, s.context);
  for (const Requirement& limit : s.program.requirements) {
    if (!limit.expr.is_constant()) {
      s.plan.requirements.push_back(limit);
    } else if (limit.expr.constant_term() < 0) {
      s.status.Update(absl::InvalidArgumentError(limit.reason));
    }
  }
}

void Tune(State& s) {
  s.variants = ApplyTuning(s.program, s.context);
  if (IsUnused(s.context.options.tuning, s.variants))
    s.plan.warnings.emplace_back(
        "the tuning names no kernel of this graph on this device");
}

void BuildKernels(State& s) {
  s.launches = BuildLaunches(s.variants, s.program);
  ReferToLaunches(s.plan.refusals, s.launches, s.plan.size_hints);
}

void FinishPlan(State& s) {
  AddSteps(std::move(s.launches.list), s.plan);
  s.plan.buffers = std::move(s.program.buffers);
  RemoveUnusedBuffers(s.plan);
  Segment whole = {s.plan.graph, std::vector<int>(s.plan.graph->inputs.size()),
                   0, static_cast<int>(s.plan.steps.size())};
  std::iota(whole.inputs.begin(), whole.inputs.end(), 0);
  s.plan.segments = {std::move(whole)};
  s.status = PlanMemory(s.plan, s.context);
}

// Offers each piece to `rewrite` once.
template <Rewrite& rewrite>
void Once(State& s) {
  RewriteOnce(rewrite, s.variants, s.program);
}

// The same, and the pieces that later rewrites make are offered to it too.
template <Rewrite& rewrite>
void Always(State& s) {
  s.rewrites.push_back(rewrite);
  RewriteToFixpoint(s.rewrites, s.variants, s.program);
}

// The same as Once, for a rewrite that adds pieces ahead of a nest. Those that
// do the same work are then shared.
template <Rewrite& rewrite>
void Shared(State& s) {
  const int first_new = std::ssize(s.program.buffers);
  Once<rewrite>(s);
  ShareCommonPieces(s.variants, first_new);
}

struct Phase {
  std::string_view name;
  void (*run)(State&);
};

// clang-format off
constexpr Phase kPhases[] = {
    // From the graph to nests, one for each kernel that it seems to need.
    {"prepare", PrepareGraph},
    {"raise-attention", Raise},
    {"expand-attention", Expand},
    {"pad-channels", PadChannels},
    {"lower", LowerGraph},
    {"remove-unread", [](State& s) { RemoveUnread(s.program); }},
    {"bound-keys", [](State& s) { BoundKeys(s.program, s.context); }},
    {"normalize", [](State& s) {
       s.status = NormalizeNests(s.program, s.context); }},
    {"order-overwrites", [](State& s) { OrderOverwrites(s.program); }},
    {"fuse", [](State& s) { s.plan.refusals = Fuse(s.program, s.context); }},
    {"merge-versions", [](State& s) {
       MergeVersions(s.program, s.plan.refusals, s.context); }},

    // Stored tuning files name each nest as fusion leaves it.
    {"tune", Tune},
    // Until now a window was a reduction, which fuses with its consumers.
    {"unroll-windows", Once<UnrollWindow>},
    {"vary-sizes", [](State& s) {
       s.variants = VaryBySize(std::move(s.variants)); }},
    {"choose-packing", [](State& s) { ChoosePacking(s.variants, s.program); }},
    {"depthwise", Once<MakeDepthwise>},
    {"winograd", Once<MakeWinograd>},
    {"vary-gemms", [](State& s) {
       s.variants = VaryGemms(std::move(s.variants), s.program.buffers); }},

    // GEMMs and attention.
    {"flash-decoding", Once<SplitKeys>},
    {"unroll-small", Once<UnrollSmall>},
    {"thin-gemms", Once<MakeThin>},
    {"flatten-gemms", Once<FlattenContraction>},
    {"tabulate-masks", Shared<TabulateMask>},
    {"pack-constants", [](State& s) { PackConstants(s.variants, s.program); }},
    {"library-gemms", Once<PrepareForLibrary>},
    {"stage-operands", Shared<StageSlowOperands>},
    // Staging may have made a faster template possible.
    {"split-k", Once<SplitK>},

    // Pointwise work and reductions. Splitting comes after fusion, so that
    // reductions of one input share a split and read it once.
    {"mixed-order", Always<CutIntoStrips>},
    {"join-short-runs", Always<JoinShortRuns>},
    {"reduce-short-runs", Always<ReduceShortRuns>},
    {"unroll-channels", Always<UnrollChannels>},
    {"split-to-transpose", Always<SplitToTranspose>},
    {"split-rows", Always<SplitRows>},
    {"arrange", [](State& s) { ArrangeRest(s.variants); }},

    // From pieces to launches.
    {"locate-results", [](State& s) { LocateResults(s.variants, s.program); }},
    {"update-in-place", [](State& s) {
       UpdateInPlace(s.variants, s.program.buffers); }},
    {"build-kernels", BuildKernels},
    {"estimate", [](State& s) {
       EstimateLaunches(s.launches, s.program.buffers, s.context); }},
    {"fuse-horizontally", [](State& s) {
       FuseHorizontally(s.launches, s.plan.refusals, s.program, s.context); }},
    {"plan-memory", FinishPlan},
};
// clang-format on

}  // namespace

absl::StatusOr<Plan> ScheduleObserved(
    const Graph& graph, const Target& target, const ScheduleOptions& options,
    absl::FunctionRef<absl::Status(std::string_view phase,
                                   const ScheduleState&)>
        observe) {
  State state = {graph, ContextFor(target, options)};
  for (const Phase& phase : kPhases) {
    phase.run(state);
    FERRITE_RETURN_IF_ERROR(state.status);
    if (phase.run == PrepareGraph && HasControl(state.graph)) {
      state.plan.graph = std::make_shared<const Graph>(std::move(state.graph));
      return ScheduleControlFlow(
          std::move(state.plan), state.context,
          [&](const Graph& segment, const SizeBindings& hints) {
            ScheduleOptions own = options;
            own.size_hints = hints;
            return ScheduleObserved(segment, target, own, observe);
          });
    }
    FERRITE_RETURN_IF_ERROR(observe(phase.name, state));
  }
  return std::move(state.plan);
}

absl::StatusOr<Plan> Schedule(const Graph& graph, const Target& target,
                              const ScheduleOptions& options) {
  return ScheduleObserved(
      graph, target, options,
      [](std::string_view, const State&) { return absl::OkStatus(); });
}

std::vector<std::string_view> PhaseNames() {
  std::vector<std::string_view> names;
  for (const Phase& phase : kPhases) names.push_back(phase.name);
  return names;
}

absl::StatusOr<std::string> PrintAfter(std::string_view phase,
                                       const Graph& graph, const Target& target,
                                       const ScheduleOptions& options) {
  std::string text;
  const auto print = [&](std::string_view ended, const State& state) {
    if (ended == phase) text += ToString(state);
    return absl::OkStatus();
  };
  absl::Status status =
      ScheduleObserved(graph, target, options, print).status();
  // What comes before a phase that fails is of most interest.
  if (text.empty() && !status.ok()) return status;
  return text;
}

}  // namespace ferrite
