#include "ferrite/scheduler/steps.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/isolation.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/kernel_builder.h"
#include "ferrite/scheduler/lowering.h"
#include "ferrite/scheduler/memory_plan.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/split.h"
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

class StepWriter {
 public:
  StepWriter(NestProgram program, const ScheduleContext& context, Plan& plan)
      : program_(std::move(program)), context_(context), plan_(plan) {
    for (int nest = 0; nest < std::ssize(program_.nests); ++nest) {
      for (int buffer : BuffersOf(program_.nests[nest], Opcode::kStore)) {
        last_writers_[buffer] = nest;
      }
    }
  }

  void Write(std::vector<Refusal> refusals) && {
    for (int nest = 0; nest < std::ssize(program_.nests); ++nest) Divide(nest);
    // Before kernels are built, so that they see one argument and not two that
    // alias.
    const std::vector<int> names = UpdateInPlace(pieces_, program_);
    for (size_t i = 0; i < pieces_.size(); ++i) {
      AddStep(pieces_[i], sources_[i], names);
    }
    // A refusal is between the end of one nest and the start of another.
    for (Refusal& refusal : refusals) {
      refusal.first = typical_steps_[refusal.first].second;
      refusal.second = typical_steps_[refusal.second].first;
    }
    plan_.refusals = std::move(refusals);
    plan_.buffers = std::move(program_.buffers);
  }

 private:
  // Where a piece came from.
  struct Source {
    Variant variant;
    std::vector<int> finished;  // the buffers that are whole once it has run
  };

  ScheduleContext ContextFor(const Variant& variant) const {
    ScheduleContext context = context_;
    context.options.size_hints = variant.hints;
    return context;
  }

  void Divide(int position) {
    const Nest& nest = program_.nests[position];
    const bool is_call = CallOf(nest, *program_.graph) != nullptr;
    typical_steps_.emplace_back(pieces_.size(), pieces_.size());
    for (const Variant& variant : ChooseVariants(nest, context_)) {
      const int first = static_cast<int>(pieces_.size());
      for (ArrangedNest& piece :
           is_call ? std::vector<ArrangedNest>{{nest}}
                   : ArrangeAndSplit(nest, program_, ContextFor(variant))) {
        std::vector<int> finished = BuffersOf(piece.nest, Opcode::kStore);
        std::erase_if(finished, [&](int buffer) {
          return !program_.contents.contains(buffer) ||
                 last_writers_[buffer] != position;
        });
        sources_.push_back({variant, std::move(finished)});
        pieces_.push_back(std::move(piece));
      }
      if (Indicator(variant.when).Evaluate(plan_.size_hints) == 1) {
        typical_steps_.back() = {first, pieces_.size() - 1};
      }
    }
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

  Step KernelStep(const ArrangedNest& piece, const Variant& variant) {
    auto [kernel, step] =
        BuildKernel(piece, program_.buffers, ContextFor(variant));
    const auto [entry, is_new] =
        known_.try_emplace(ToString(kernel), plan_.kernels.size());
    if (is_new) plan_.kernels.push_back(std::move(kernel));
    step.kernel = entry->second;
    return step;
  }

  void AddStep(const ArrangedNest& piece, const Source& source,
               const std::vector<int>& names) {
    const Node* call = CallOf(piece.nest, *program_.graph);
    Step step = call != nullptr ? CallStep(piece.nest, *call)
                                : KernelStep(piece, source.variant);
    step.when = source.variant.when;
    step.nodes = piece.nest.nodes;
    step.operators = OperatorsOf(piece.nest, *program_.graph);
    for (int buffer : source.finished) {
      step.results.push_back({program_.contents[buffer], names[buffer],
                              program_.buffers[buffer].strides});
    }
    plan_.steps.push_back(std::move(step));
  }

  NestProgram program_;
  const ScheduleContext& context_;
  Plan& plan_;
  std::map<int, int> last_writers_;  // for each buffer, a nest
  // For each step.
  std::vector<ArrangedNest> pieces_;
  std::vector<Source> sources_;
  // For each nest, its first and last step at the size hints.
  std::vector<std::pair<int, int>> typical_steps_;
  absl::flat_hash_map<std::string, int> known_;  // kernels, by their listing
};

}  // namespace

void AddSteps(NestProgram program, std::vector<Refusal> refusals,
              const ScheduleContext& context, Plan& plan) {
  StepWriter(std::move(program), context, plan).Write(std::move(refusals));
}

}  // namespace ferrite
