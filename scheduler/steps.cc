#include "ferrite/scheduler/steps.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/bundles.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/contraction.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/isolation.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/kernel_builder.h"
#include "ferrite/scheduler/library_product.h"
#include "ferrite/scheduler/loop_normalization.h"
#include "ferrite/scheduler/memory_plan.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/packing.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/sort_steps.h"
#include "ferrite/scheduler/split.h"
#include "ferrite/scheduler/templates.h"
#include "ferrite/scheduler/tuning.h"
#include "ferrite/scheduler/tuning_key.h"
#include "ferrite/scheduler/unrolling.h"
#include "ferrite/scheduler/variants.h"

namespace ferrite {
namespace {

// What the user wrote, leaving out views, which cost nothing.
std::vector<std::string> OperatorsOf(const Nest& nest, const Graph& graph) {
  std::vector<std::string> names;
  for (int id : nest.nodes) {
    const Node& node = graph.nodes[id];
    const std::string& name = OperatorOf(node);
    if (DoesWork(node) && std::ranges::find(names, name) == names.end()) {
      names.push_back(name);
    }
  }
  if (names.empty()) names.emplace_back("copy");
  return names;
}

// A name that no graph can give to a size.
constexpr std::string_view kAnyLength = "any length";

class StepWriter {
 public:
  StepWriter(NestProgram program, const ScheduleContext& context, Plan& plan)
      : program_(std::move(program)),
        context_(context),
        tuning_(std::exchange(context_.options.tuning, {})),
        plan_(plan) {
    for (int nest = 0; nest < std::ssize(program_.nests); ++nest) {
      for (int buffer : BuffersOf(program_.nests[nest], Opcode::kStore))
        last_writers_[buffer] = nest;
    }
  }

  void Write(std::vector<Refusal> refusals) && {
    for (int nest = 0; nest < std::ssize(program_.nests); ++nest) Divide(nest);
    // Before kernels are built, so that they see one argument and not two that
    // alias.
    names_ = UpdateInPlace(pieces_, program_);
    std::vector<Launch> launches;
    std::vector<int> origins;  // for each launch, its piece
    for (int piece = 0; piece < std::ssize(pieces_); ++piece) {
      for (Launch& launch : LaunchesOf(piece))
        launches.push_back(std::move(launch));
      origins.resize(launches.size(), piece);
    }
    WarnIfTuningIsUnused();
    const std::vector<int> positions = Share(launches, origins);
    for (Launch& launch : launches) AddStep(std::move(launch));

    // A refusal is between the end of one nest and the start of another.
    for (Refusal& refusal : refusals) {
      const auto end = std::ranges::upper_bound(
          origins, typical_pieces_[refusal.first].second);
      const auto start = std::ranges::lower_bound(
          origins, typical_pieces_[refusal.second].first);
      std::tie(refusal.first, refusal.second) =
          std::minmax(positions[end - origins.begin() - 1],
                      positions[start - origins.begin()]);
      if (refusal.first != refusal.second)
        plan_.refusals.push_back(std::move(refusal));
    }
    plan_.buffers = std::move(program_.buffers);
  }

 private:
  // Where a piece came from.
  struct Source {
    Variant variant;
    std::string tuning_key;
    std::vector<int> finished;  // the buffers that are whole once it has run
  };

  ScheduleContext ContextFor(const SizeBindings& hints,
                             std::string_view tuning_key) const {
    ScheduleContext context = context_;
    context.options.size_hints = hints;
    auto tuned = tuning_.find(tuning_key);
    if (tuned == tuning_.end()) tuned = tuning_.find(kOtherKernels);
    if (tuned != tuning_.end()) context.choice = tuned->second.choice;
    return context;
  }

  void Divide(int position) {
    const Nest& nest = program_.nests[position];
    typical_pieces_.emplace_back(pieces_.size(), pieces_.size());
    const Variant always = {.hints = context_.options.size_hints};
    if (IsOpaque(nest, *program_.graph))
      return AddPieces(position, {{nest}}, always, "");
    if (IsContraction(FormOf(nest))) return DivideContraction(position, always);
    const std::string key =
        tuning_.empty() ? "" : TuningKey(nest, context_.target.device);
    const std::optional<Nest> unrolled = UnrollWindow(nest, context_);
    const Nest& work = unrolled ? *unrolled : nest;
    for (const Variant& variant :
         ChooseVariants(work, ContextFor(always.hints, key))) {
      AddPieces(position,
                ArrangeAndSplit(work, program_, ContextFor(variant.hints, key)),
                variant, key);
    }
  }

  void DivideContraction(int position, Variant many) {
    const Nest& nest = program_.nests[position];
    if (const auto rows = RowsThatMayBeFew(nest, program_.buffers, context_)) {
      Variant few = many;
      few.when = {{*rows, 0, kFewRows}};
      many.when = {{*rows, kFewRows + 1}};
      rows->ForEachLeaf([&](const Atom& leaf) { few.hints[leaf.name] = 1; });
      const ScheduleContext context = ContextFor(few.hints, "");
      AddPieces(position,
                ArrangeAndSplit(NormalizeLoops(AsReduction(nest), context),
                                program_, context),
                few, "");
    }
    std::vector<ArrangedNest> pieces;
    for (Nest& piece : ArrangeContraction(nest, program_, packer_, context_)) {
      pieces.push_back(IsContraction(FormOf(piece))
                           ? ArrangedNest{std::move(piece)}
                           : Arrange(piece, context_));
    }
    AddPieces(position, std::move(pieces), many, "");
  }

  void AddPieces(int position, std::vector<ArrangedNest> pieces,
                 const Variant& variant, const std::string& key) {
    const int first = static_cast<int>(pieces_.size());
    for (ArrangedNest& piece : pieces) {
      std::vector<int> finished = BuffersOf(piece.nest, Opcode::kStore);
      std::erase_if(finished, [&](int buffer) {
        return !program_.contents.contains(buffer) ||
               last_writers_[buffer] != position;
      });
      sources_.push_back({variant, key, std::move(finished)});
      pieces_.push_back(std::move(piece));
    }
    if (Indicator(variant.when).Evaluate(plan_.size_hints) == 1)
      typical_pieces_.back() = {first, pieces_.size() - 1};
  }

  Step CallStep(const Nest& nest, const Node& node) const {
    Step step{.kernel = kNone,
              .call = FunctionCall{node.Get<std::string>("function"),
                                   static_cast<int>(node.operands.size())}};
    for (const Instruction& access : nest.body) {
      const TensorType& type = program_.buffers[access.buffer].type;
      step.buffers.push_back(access.buffer);
      step.bytes += Product(type.shape) * ByteSize(type.dtype);
    }
    return step;
  }

  // Says what a step of `piece` is for.
  void Label(int piece, Step& step) {
    const Nest& nest = pieces_[piece].nest;
    const Source& source = sources_[piece];
    if (step.when.empty()) step.when = source.variant.when;
    step.tuning_key = source.tuning_key;
    step.nodes = nest.nodes;
    step.operators = OperatorsOf(nest, *program_.graph);
    for (int buffer : source.finished) {
      step.results.push_back({program_.contents[buffer], names_[buffer],
                              program_.buffers[buffer].strides});
    }
  }

  std::vector<Launch> LaunchesOf(int piece) {
    const Nest& nest = pieces_[piece].nest;
    const Source& source = sources_[piece];
    std::vector<Launch> launches;
    if (nest.sort) {
      launches = SortLaunches(*nest.sort, nest.body[0].buffer,
                              nest.body[1].buffer, context_.target.device);
    } else if (const Node* call = CallOf(nest, *program_.graph)) {
      launches.push_back({.step = CallStep(nest, *call)});
    } else {
      auto& [kernel, step] = launches.emplace_back(
          BuildKernel(pieces_[piece], program_.buffers,
                      ContextFor(source.variant.hints, source.tuning_key)));
      if (kernel.exchange_bytes > 0)
        step.buffers.push_back(
            program_.AddTemporary({DType::kU8, {kernel.exchange_bytes}}));
      if (kernel.routine == Routine::kLibraryProduct)
        step.buffers.push_back(
            program_.AddTemporary({DType::kU8, {kLibraryWorkspaceBytes}}));
    }
    for (Launch& launch : launches) Label(piece, launch.step);
    return launches;
  }

  // As Generalize in bundles.h.
  std::optional<Launch> ForAnyLength(int piece, int64_t points) {
    ArrangedNest general = pieces_[piece];
    if (!std::ranges::all_of(general.nest.body, IsAffine, &Instruction::index))
      return std::nullopt;
    const Expr length = std::exchange(general.nest.loops.extents[0],
                                      Expr::Symbol(std::string(kAnyLength)));
    ScheduleContext context =
        ContextFor(sources_[piece].variant.hints, sources_[piece].tuning_key);
    context.options.size_hints.emplace(kAnyLength, points);
    Launch launch = BuildKernel(general, program_.buffers, context);
    const auto bind = [&](Expr& expr) {
      expr = expr.Substitute([&](const Atom& leaf) {
        return leaf.name == kAnyLength ? std::optional(length) : std::nullopt;
      });
    };
    Step& step = launch.step;
    std::ranges::for_each(step.sizes, bind);
    for (Expr* expr : {&step.needs_wide_indices, &step.bytes, &step.operations})
      bind(*expr);
    Label(piece, step);
    return launch;
  }

  void WarnIfTuningIsUnused() {
    const auto is_tuned = [&](const Source& source) {
      return tuning_.contains(source.tuning_key);
    };
    if (tuning_.empty() || tuning_.contains(kOtherKernels) ||
        std::ranges::any_of(sources_, is_tuned))
      return;
    plan_.warnings.emplace_back(
        "the tuning names no kernel of this graph on this device");
  }

  // Returns the new position of each launch.
  std::vector<int> Share(std::vector<Launch>& launches,
                         const std::vector<int>& origins) {
    const ScheduleOptions& options = context_.options;
    if (options.share_launches && options.fuse &&
        options.unfused_operators.empty()) {
      return ShareLaunches(
          launches, program_.buffers,
          [&](int launch, int64_t points) {
            return ForAnyLength(origins[launch], points);
          },
          context_);
    }
    std::vector<int> positions(launches.size());
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }

  void AddStep(Launch launch) {
    if (!launch.step.call) {
      const auto [entry, is_new] =
          known_.try_emplace(ToString(launch.kernel), plan_.kernels.size());
      if (is_new) plan_.kernels.push_back(std::move(launch.kernel));
      launch.step.kernel = entry->second;
    }
    plan_.steps.push_back(std::move(launch.step));
  }

  NestProgram program_;
  ConstantPacker packer_{program_};
  ScheduleContext context_;  // without the tuning, so that it is cheap to copy
  const Tuning tuning_;
  Plan& plan_;
  std::map<int, int> last_writers_;  // for each buffer, a nest
  std::vector<int> names_;           // of the buffers, after updates in place
  // A nest becomes one or more pieces, and most pieces become one launch.
  std::vector<ArrangedNest> pieces_;
  std::vector<Source> sources_;
  // For each nest, its first and last piece at the size hints.
  std::vector<std::pair<int, int>> typical_pieces_;
  absl::flat_hash_map<std::string, int> known_;  // kernels, by their listing
};

}  // namespace

void AddSteps(NestProgram program, std::vector<Refusal> refusals,
              const ScheduleContext& context, Plan& plan) {
  StepWriter(std::move(program), context, plan).Write(std::move(refusals));
}

}  // namespace ferrite
