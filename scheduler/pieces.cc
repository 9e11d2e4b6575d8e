#include "ferrite/scheduler/pieces.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/contraction.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/isolation.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/loop_normalization.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/packing.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/split.h"
#include "ferrite/scheduler/templates.h"
#include "ferrite/scheduler/tuning.h"
#include "ferrite/scheduler/tuning_key.h"
#include "ferrite/scheduler/unrolling.h"
#include "ferrite/scheduler/variants.h"

namespace ferrite {
namespace {

class Divider {
 public:
  Divider(NestProgram& program, const SizeBindings& hints,
          const ScheduleContext& context)
      : program_(program),
        hints_(hints),
        context_(context),
        tuning_(std::exchange(context_.options.tuning, {})) {
    for (int nest = 0; nest < std::ssize(program_.nests); ++nest) {
      for (int buffer : BuffersOf(program_.nests[nest], Opcode::kStore))
        last_writers_[buffer] = nest;
    }
  }

  Pieces Run() && {
    for (int nest = 0; nest < std::ssize(program_.nests); ++nest) Divide(nest);
    return std::move(pieces_);
  }

 private:
  Pieces::Source SourceFor(const Variant& variant,
                           const std::string& tuning_key = "") const {
    Pieces::Source source = {variant.when, context_, tuning_key};
    source.context.options.size_hints = variant.hints;
    auto tuned = tuning_.find(tuning_key);
    if (tuned == tuning_.end()) tuned = tuning_.find(kOtherKernels);
    if (tuned != tuning_.end()) source.context.choice = tuned->second.choice;
    return source;
  }

  void Divide(int position) {
    const Nest& nest = program_.nests[position];
    pieces_.typical.emplace_back(pieces_.nests.size(), pieces_.nests.size());
    const Variant always = {.hints = context_.options.size_hints};
    if (IsOpaque(nest, *program_.graph))
      return Add(position, {{nest}}, SourceFor(always));
    if (IsContraction(FormOf(nest))) return DivideContraction(position, always);
    const std::string key =
        tuning_.empty() ? "" : TuningKey(nest, context_.target.device);
    const std::optional<Nest> unrolled = UnrollWindow(nest, context_);
    const Nest& work = unrolled ? *unrolled : nest;
    for (const Variant& variant :
         ChooseVariants(work, SourceFor(always, key).context))
      Split(position, work, SourceFor(variant, key));
  }

  void Split(int position, const Nest& nest, const Pieces::Source& source) {
    Add(position, ArrangeAndSplit(nest, program_, source.context), source);
  }

  void DivideContraction(int position, Variant many) {
    const Nest& nest = program_.nests[position];
    if (const auto rows = RowsThatMayBeFew(nest, program_.buffers, context_)) {
      Variant few = many;
      few.when = {{*rows, 0, kFewRows}};
      many.when = {{*rows, kFewRows + 1}};
      rows->ForEachLeaf([&](const Atom& leaf) { few.hints[leaf.name] = 1; });
      const Pieces::Source source = SourceFor(few);
      Split(position, NormalizeLoops(AsReduction(nest), source.context),
            source);
    }
    std::vector<ArrangedNest> nests;
    for (Nest& piece : ArrangeContraction(nest, program_, packer_, context_)) {
      nests.push_back(IsContraction(FormOf(piece))
                          ? ArrangedNest{std::move(piece)}
                          : Arrange(piece, context_));
    }
    Add(position, std::move(nests), SourceFor(many));
  }

  void Add(int position, std::vector<ArrangedNest> nests,
           Pieces::Source source) {
    const int first = static_cast<int>(pieces_.nests.size());
    for (ArrangedNest& piece : nests) {
      source.finished = BuffersOf(piece.nest, Opcode::kStore);
      std::erase_if(source.finished, [&](int buffer) {
        return !program_.contents.contains(buffer) ||
               last_writers_[buffer] != position;
      });
      pieces_.sources.push_back(source);
      pieces_.nests.push_back(std::move(piece));
    }
    if (Indicator(source.when).Evaluate(hints_) == 1)
      pieces_.typical.back() = {first, pieces_.nests.size() - 1};
  }

  NestProgram& program_;
  const SizeBindings& hints_;
  ConstantPacker packer_{program_};
  ScheduleContext context_;  // without the tuning, so that it is cheap to copy
  const Tuning tuning_;
  std::map<int, int> last_writers_;  // for each buffer, a nest
  Pieces pieces_;
};

}  // namespace

Pieces Divide(NestProgram& program, const SizeBindings& hints,
              const ScheduleContext& context) {
  return Divider(program, hints, context).Run();
}

bool IsUnused(const Tuning& tuning, const Pieces& pieces) {
  return !tuning.empty() && !tuning.contains(kOtherKernels) &&
         std::ranges::none_of(pieces.sources,
                              [&](const Pieces::Source& source) {
                                return tuning.contains(source.tuning_key);
                              });
}

}  // namespace ferrite
