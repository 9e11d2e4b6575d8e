#include "ferrite/scheduler/launch/steps.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/template_builder.h"
#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/kernel/kernel_builder.h"
#include "ferrite/scheduler/launch/checks.h"
#include "ferrite/scheduler/launch/sort.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/provenance.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite {
namespace {

// A name that no graph can give to a size.
constexpr std::string_view kAnyLength = "any length";

Step CallStep(const Nest& nest, const FunctionCall& call,
              const NestProgram& program) {
  Step step{.kernel = kNone, .call = call};
  for (const Instruction& access : nest.body) {
    const TensorType& type = program.buffers[access.buffer].type;
    step.buffers.push_back(access.buffer);
    step.bytes += Product(type.shape) * ByteSize(type.dtype);
  }
  return step;
}

// Says what `launch` is for.
void Label(const Launches::Source& source, const Graph& graph, Launch& launch) {
  const auto& [variant, piece] = source;
  Step& step = launch.step;
  if (launch.kernel) BindChecks(graph, *launch.kernel, step);
  step.when.insert(step.when.begin(), variant->when.begin(),
                   variant->when.end());
  step.tuning_key = variant->tuning_key;
  step.nodes = piece->nest.nodes;
  step.operators = OperatorsOf(piece->nest, graph);
  step.results = piece->results;
}

void AddScratch(Launch& launch, NestProgram& program) {
  std::visit(
      [&](KernelSignature& kernel) {
        if (kernel.scratch_bytes == 0) return;
        kernel.arguments.push_back({.dtype = DType::kU8, .written = true});
        launch.step.buffers.push_back(
            program.AddTemporary({DType::kU8, {kernel.scratch_bytes}}));
      },
      *launch.kernel);
}

bool HasNarrowVectorsOfIndices(const Kernel& kernel) {
  const auto has = [](const Code& code) {
    return std::ranges::any_of(code.body, [](const Statement& statement) {
      return statement.opcode == Opcode::kIndex &&
             statement.type == DType::kI32 && statement.varies;
    });
  };
  if (const auto* fused = As<FusedKernel>(kernel)) return has(*fused);
  const auto* gemm = As<TemplateKernel>(kernel);
  return gemm != nullptr && std::ranges::any_of(gemm->callbacks, has);
}

// An address that differs irregularly from lane to lane is computed in vectors
// of 32 bits. Where sizes might exceed those, a second kernel stands by.
std::vector<Launch> LaunchesOf(const Piece& piece, NestProgram& program,
                               const ScheduleContext& context) {
  const Nest& nest = piece.nest;
  if (const auto* sort = std::get_if<SortRows>(&nest.opaque))
    return SortLaunches(*sort, nest.body[0].buffer, nest.body[1].buffer,
                        program, *context.kernel_rules);
  if (const auto* call = std::get_if<FunctionCall>(&nest.opaque))
    return {{.step = CallStep(nest, *call, program)}};
  const auto build = [&](bool is_wide) {
    ScheduleContext own = context;
    own.has_wide_indices = is_wide;
    Launch launch =
        piece.arrangement
            ? BuildFusedKernel({nest, *piece.arrangement}, program.buffers, own)
            : BuildTemplate(piece, program.buffers, own);
    AddScratch(launch, program);
    return launch;
  };
  Launch narrow = build(/*is_wide=*/false);
  const Expr exceeds = narrow.exceeds_32_bits;
  if (exceeds == 0 || !HasNarrowVectorsOfIndices(*narrow.kernel))
    return {std::move(narrow)};
  Launch wide = build(/*is_wide=*/true);
  if (exceeds == 1 || ToString(*wide.kernel) == ToString(*narrow.kernel))
    return {std::move(wide)};
  narrow.step.when = {{exceeds, 0, 0}};
  wide.step.when = {{exceeds, 1}};
  return {std::move(narrow), std::move(wide)};
}

}  // namespace

void LocateResults(std::span<Variant> variants, const NestProgram& program) {
  std::vector<int> last_writers(program.buffers.size());
  for (const Variant& variant : variants) {
    for (const Piece& piece : variant.pieces) {
      for (const int buffer : BuffersOf(piece.nest, Opcode::kStore))
        last_writers[buffer] = variant.origin;
    }
  }
  for (Variant& variant : variants) {
    for (Piece& piece : variant.pieces) {
      for (const int buffer : BuffersOf(piece.nest, Opcode::kStore)) {
        const auto value = program.contents.find(buffer);
        if (value != program.contents.end() &&
            last_writers[buffer] == variant.origin)
          piece.results.push_back(
              {value->second, buffer, program.buffers[buffer].strides});
      }
    }
  }
}

Launches BuildLaunches(std::span<const Variant> variants,
                       NestProgram& program) {
  Launches launches;
  for (const Variant& variant : variants) {
    for (const Piece& piece : variant.pieces) {
      for (Launch& launch : LaunchesOf(piece, program, variant.context)) {
        Label(launches.sources.emplace_back(Launches::Source{&variant, &piece}),
              *program.graph, launch);
        launches.list.push_back(std::move(launch));
      }
    }
  }
  return launches;
}

std::optional<Launch> BuildForAnyLength(const Launches::Source& source,
                                        int64_t points,
                                        const NestProgram& program) {
  ArrangedNest general = {source.piece->nest, *source.piece->arrangement};
  if (!std::ranges::all_of(general.nest.body, IsAffine, &Instruction::index))
    return std::nullopt;
  const Expr length = std::exchange(general.nest.loops.extents[0],
                                    Expr::Symbol(std::string(kAnyLength)));
  ScheduleContext context = source.variant->context;
  context.options.size_hints.emplace(kAnyLength, points);
  Launch launch = BuildFusedKernel(general, program.buffers, context);

  const auto bind = [&](Expr& expr) {
    expr = expr.Substitute([&](const Atom& leaf) {
      return leaf.name == kAnyLength ? std::optional(length) : std::nullopt;
    });
  };
  Step& step = launch.step;
  std::ranges::for_each(step.sizes, bind);
  for (Expr* expr : {&step.needs_wide_indices, &step.bytes, &step.operations})
    bind(*expr);
  Label(source, *program.graph, launch);
  return launch;
}

// A refusal is between the end of one nest and the start of another.
void ReferToLaunches(std::span<Refusal> refusals, const Launches& launches,
                     const SizeBindings& sizes) {
  struct Span {
    const Variant* variant;
    int first, last;
  };
  std::vector<Span> spans;  // by fused nest
  for (int launch = 0; launch < std::ssize(launches.sources); ++launch) {
    const Variant* variant = launches.sources[launch].variant;
    if (variant->origin == std::ssize(spans))
      spans.push_back({variant, launch, launch});
    if (variant == spans.back().variant) {
      spans.back().last = launch;
    } else if (Indicator(variant->when).Evaluate(sizes) == 1) {
      spans.back() = {variant, launch, launch};
    }
  }
  for (Refusal& refusal : refusals) {
    refusal.first = spans[refusal.first].last;
    refusal.second = spans[refusal.second].first;
  }
}

void AddSteps(std::vector<Launch> launches, Plan& plan) {
  absl::flat_hash_map<std::string, int> known;  // kernels, by their listing
  for (auto& [kernel, step, exceeds] : launches) {
    if (kernel) {
      const auto [entry, is_new] =
          known.try_emplace(ToString(*kernel), plan.kernels.size());
      if (is_new) plan.kernels.push_back(*std::move(kernel));
      step.kernel = entry->second;
    }
    plan.steps.push_back(std::move(step));
  }
}

}  // namespace ferrite
