#include "ferrite/scheduler/rewrite/unrolling.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/kernel/stages.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/reductions.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

// A window of 7 by 7.
constexpr int64_t kMostWindowPoints = 49;
// The points of a plain column are as many streams through memory.
constexpr int64_t kMostColumnPoints = 8;
constexpr int64_t kMostInstructions = 800;
// Both targets load every other element with whole vectors.
constexpr int64_t kMostStride = 2;
// A shorter loop would leave most lanes idle.
constexpr int64_t kLeastVectorExtent = 4;

class Unroller {
 public:
  // If the loops in `set` are reduced, they are all the reduced loops.
  Unroller(const Nest& nest, LoopSet set)
      : nest_(nest), builder_(Remaining(nest.loops, set)) {
    const Shape extents = ExtentsOf(nest.loops, set);
    for (int64_t point = 0; point < Product(extents).constant_term(); ++point) {
      const std::vector<Expr> at = Unflatten(point, extents);
      std::vector<Expr>& variables = points_.emplace_back();
      for (int loop = 0, fixed = 0; loop < nest.loops.size(); ++loop)
        variables.push_back((set & Only(loop)) != 0
                                ? at[fixed++]
                                : Expr::Variable(loop - fixed));
    }
    copies_.assign(points_.size(), std::vector(nest.body.size(), kNone));
  }

  Nest Unroll() && {
    for (size_t point = 0; point < points_.size(); ++point) {
      for (int value = 0; value < std::ssize(nest_.body); ++value) {
        if (nest_.body[value].has_effect()) Copy(value, point);
      }
    }
    return std::move(builder_).Finish(nest_.nodes);
  }

 private:
  static Loops Remaining(const Loops& loops, LoopSet set) {
    Loops remaining = {ExtentsOf(loops, ~set)};
    remaining.parallel = remaining.size();
    return remaining;
  }

  // Values are written when first wanted, so that few are alive at once.
  int Copy(int value, size_t point) {
    int& known = copies_[point][value];
    if (known != kNone) return known;
    Instruction copy = nest_.body[value];
    if (copy.opcode == Opcode::kResult)
      return known = Combine(copy.operands[0])[copy.bits];
    copy.UpdateInputs([&](int input) { return Copy(input, point); });
    copy.index = copy.index.Substitute(points_[point]);
    return known = builder_.Add(std::move(copy));
  }

  Results Combine(int reduction) {
    if (const auto known = results_.find(reduction); known != results_.end())
      return known->second;
    const Instruction& reduce = nest_.body[reduction];
    const auto input = [&](size_t point) -> Results {
      return {
          Copy(reduce.operands[0], point),
          reduce.operands.size() > 1 ? Copy(reduce.operands[1], point) : kNone};
    };
    Results results = input(0);
    results[0] = ReduceOne(builder_, reduce.combiner, results[0])[0];
    for (size_t point = 1; point < points_.size(); ++point)
      results = ReduceTwo(builder_, reduce.combiner, results, input(point));
    return results_[reduction] = results;
  }

  const Nest& nest_;
  NestBuilder builder_;
  std::vector<std::vector<Expr>> points_;  // the old variables at each
  std::vector<std::vector<int>> copies_;   // by point and old value
  std::map<int, Results> results_;
};

bool IsAffordable(const Nest& nest, LoopSet set) {
  const std::vector<LoopSet> depends = Dependences(nest);
  int64_t cost = 0;
  for (size_t value = 0; value < nest.body.size(); ++value)
    cost += (depends[value] & set) != 0 ? CostOf(nest.body[value]) : 0;
  return cost * Product(ExtentsOf(nest.loops, set)).constant_term() <=
         kMostInstructions;
}

}  // namespace

Pieces UnrollWindow(const Nest& nest, NestProgram& /*program*/,
                    const ScheduleContext& context) {
  const Loops& loops = nest.loops;
  const int64_t points =
      Product(ExtentsOf(loops, loops.reduced_set())).AsConstant().value_or(0);
  if (!loops.has_reduced() || loops.parallel == 0 || points == 0 ||
      points > kMostWindowPoints ||
      context.options.reduction != ForcedReduction::kAuto ||
      FormOf(nest) != Form::kPlain || Updates(nest) ||
      !IsAffordable(nest, loops.reduced_set()))
    return {};
  // The phases of a strided window's gradient are stored interleaved.
  const bool has_phases =
      loops.parallel > 1 && loops.extents[loops.parallel - 1] == kMostStride;
  const int vector = loops.parallel - 1 - has_phases;
  if (context.Hint(loops.extents[vector]) < kLeastVectorExtent) return {};

  const std::vector<AccessPattern> accesses = AccessPatterns(nest, context);
  bool slides = loops.size() > loops.parallel + 1;
  for (const AccessPattern& access : accesses) {
    const int64_t stride = access.strides[vector];
    if (stride > (access.is_store && !has_phases ? 1 : kMostStride)) return {};
    slides |= stride != 0 && access.strides.back() == 1;
  }
  if (!slides && points > kMostColumnPoints) return {};
  const Nest plain = ExpandToTwoSweeps(nest);
  if (CountSweeps(plain) != 1) return {};
  return {
      NormalizeLoops(Unroller(plain, loops.reduced_set()).Unroll(), context)};
}

Pieces UnrollSmall(const Nest& nest, NestProgram& /*program*/,
                   const ScheduleContext& context) {
  constexpr int64_t kMostPoints = 16;
  constexpr int64_t kMostRows = 1 << 15;
  const Loops& loops = nest.loops;
  if (context.target.threads_per_core == 1 || FormOf(nest) != Form::kPlain ||
      loops.size() != loops.parallel + 1 || Updates(nest) ||
      context.options.reduction != ForcedReduction::kAuto)
    return {};
  const std::optional<int64_t> points = loops.extents.back().AsConstant();
  const Expr rows = Product(ExtentsOf(loops, ~loops.reduced_set()));
  const auto is_column = [](const AccessPattern& access) {
    return access.strides.back() != 1;
  };
  if (points.value_or(INT64_MAX) > kMostPoints || points == 0 ||
      rows.AsConstant().value_or(INT64_MAX) > kMostRows ||
      CountSweeps(nest) < 2 ||
      !std::ranges::all_of(AccessPatterns(nest, context), is_column) ||
      !IsAffordable(nest, loops.reduced_set()))
    return {};
  return {NormalizeLoops(
      Unroller(ExpandToTwoSweeps(nest), loops.reduced_set()).Unroll(),
      context)};
}

Pieces UnrollChannels(const Nest& nest, NestProgram& /*program*/,
                      const ScheduleContext& context) {
  if (context.target.warp_threads == 1 || nest.loops.has_reduced() ||
      nest.loops.size() < 2 || Updates(nest))
    return {};
  const auto [arranged, arrangement] = Arrange(nest, context);
  if (arrangement.cross_loop == kNone || arrangement.depth_loop != kNone)
    return {};
  const Expr& channels = arranged.loops.extents[arrangement.cross_loop];
  if ((channels != 2 && channels != 4) ||
      !IsAffordable(arranged, Only(arrangement.cross_loop)))
    return {};
  const std::vector<Reach> reach =
      ReachOfAccesses(arranged, arrangement, context);
  for (size_t value = 0; value < reach.size(); ++value) {
    if (reach[value] == Reach::kTransposed &&
        Coefficient(arranged.body[value].index, arrangement.vector_loop) !=
            channels)
      return {};
  }
  return {
      ArrangedNest{Unroller(arranged, Only(arrangement.cross_loop)).Unroll(),
                   {arrangement.vector_loop - 1}}};
}

}  // namespace ferrite
