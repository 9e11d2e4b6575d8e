#include "ferrite/scheduler/kernel/arrangement.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// A transposed access moves no extra memory, but makes a trip through near
// memory.
constexpr double kTransposePenalty = 1.25;
// Fetching one lane on its own takes about as long as streaming this much, even
// when the element is in the cache.
constexpr double kBytesPerLoneLane = 8;
// The longest reduced loop that is transposed whole, so that each lane can have
// a row to itself.
constexpr int64_t kMaxTransposedRow = 32;
// Where that loop is unrolled, it may be longer if the body is short.
constexpr int64_t kMaxUnrolledInstructions = 2048;
constexpr double kOddRowPenalty = 0.75;
// Setting up transposes is not worth it for less.
constexpr double kMinTransposedBytes = 512;

Reach ReachOf(const Nest& nest, const AccessPattern& access,
              const Arrangement& arrangement) {
  const int64_t stride = access.strides[arrangement.vector_loop];
  if (stride == 0) return Reach::kUniform;
  if (stride == 1) return Reach::kContiguous;
  const Instruction& instruction = nest.body[access.value];
  const bool transposed =
      arrangement.cross_loop != kNone && instruction.mask == kNone &&
      instruction.offset == kNone && instruction.write != Write::kInOrder &&
      access.bytes >= kMinTransposedBytes && IsAffine(instruction.index) &&
      LoopAcross(instruction.index, arrangement) != kNone;
  return transposed ? Reach::kTransposed : Reach::kStrided;
}

class Chooser {
 public:
  Chooser(const Nest& nest, const ScheduleContext& context)
      : nest_(nest),
        loops_(nest.loops),
        context_(context),
        form_(FormOf(nest)),
        accesses_(AccessPatterns(nest, context)),
        rows_(context.Count(std::span(loops_.extents).first(loops_.parallel))),
        row_(context.Count(ExtentsOf(loops_, loops_.reduced_set()))) {
    // Inner loops come first, so that they win ties.
    for (int vector = loops_.size(); vector-- > 0;) {
      if (!IsAllowed(vector)) continue;
      Consider({vector, kNone});
      for (int cross = loops_.size(); cross-- > 0;) {
        if (CanCross(vector, cross)) Consider({vector, cross});
      }
    }
    if (best_.cross_loop == kNone || loops_.has_reduced()) return;
    const Arrangement flat = best_;
    for (int depth = loops_.size(); depth-- > 0;) {
      if (depth != flat.vector_loop && depth != flat.cross_loop)
        Consider({flat.vector_loop, flat.cross_loop, depth});
    }
  }

  const Arrangement& best() const { return best_; }
  double traffic() const { return loops_.size() == 0 ? 0 : least_; }

 private:
  bool IsAllowed(int vector) const {
    if (form_ == Form::kGrouped || form_ == Form::kMixedOrder)
      return vector == loops_.size() - 1;
    const ForcedLanes forced =
        context_.choice.lanes != 0
            ? static_cast<ForcedLanes>(context_.choice.lanes)
            : context_.options.lanes;
    if (forced == ForcedLanes::kAuto || !loops_.has_reduced() ||
        loops_.parallel == 0) {
      return true;
    }
    return loops_.is_reduced(vector) == (forced == ForcedLanes::kRowWise);
  }

  bool CanCross(int vector, int cross) const {
    if (cross == vector || loops_.is_reduced(vector)) return false;
    if (!loops_.has_reduced()) {
      return context_.Count(ExtentsOf(loops_, Only(vector) | Only(cross))) >=
             context_.kernel_rules->least_transposed_points;
    }
    const std::optional<int64_t> row = context_.Bound(loops_.extents[cross]);
    if (loops_.reduced_set() != Only(cross) || !row) return false;
    return *row <= kMaxTransposedRow ||
           (loops_.extents[cross].is_constant() &&
            *row <= context_.kernel_rules->longest_unrolled_row &&
            *row * std::ssize(nest_.body) <= kMaxUnrolledInstructions);
  }

  void Consider(const Arrangement& arrangement) {
    const double idle = IdleShare(arrangement.vector_loop);
    double traffic = 0;
    for (const AccessPattern& access : accesses_) {
      traffic += Traffic(access, arrangement) + (idle * access.bytes);
    }
    if (traffic < least_) {
      least_ = traffic;
      best_ = arrangement;
    }
  }

  // The time, in bytes that could have been streamed meanwhile.
  double Traffic(const AccessPattern& access,
                 const Arrangement& arrangement) const {
    const Reach reach = ReachOf(nest_, access, arrangement);
    if (reach == Reach::kTransposed) return kTransposePenalty * access.bytes;
    if (reach != Reach::kStrided) return access.bytes;
    const double fetched = std::min<double>(
        static_cast<double>(access.strides[arrangement.vector_loop]),
        static_cast<double>(context_.target.line_bytes) / access.element_bytes);
    const bool per_point =
        std::any_of(access.strides.begin() + loops_.parallel,
                    access.strides.end(), [](int64_t s) { return s != 0; });
    return (fetched * access.bytes) +
           (kBytesPerLoneLane * rows_ * (per_point ? row_ : 1));
  }

  // The work lost to unused lanes and to combining lanes, over the useful work.
  double IdleShare(int vector) const {
    const Target& target = context_.target;
    const KernelRules& rules = *context_.kernel_rules;
    const double lanes = 1.0 * target.vector_bytes / rules.usual_element_bytes;
    // Where a core has several threads, one combines while others wait.
    const double combining =
        target.threads_per_core == 1 && loops_.is_reduced(vector)
            ? 2 * lanes / row_
            : 0;
    const int64_t extent = context_.Hint(loops_.extents[vector]);
    // Short rows of odd length are then reached an element at a time.
    const bool is_odd = target.needs_aligned_vectors &&
                        loops_.is_reduced(vector) &&
                        loops_.extents[vector].is_constant() &&
                        extent % 2 != 0 && row_ <= rules.longest_unrolled_row;
    return (std::ceil(extent / lanes) * lanes / extent) - 1 + combining +
           (is_odd ? kOddRowPenalty : 0);
  }

  const Nest& nest_;
  const Loops& loops_;
  const ScheduleContext& context_;
  Form form_;
  std::vector<AccessPattern> accesses_;
  double rows_;
  double row_;  // points in a row
  Arrangement best_;
  double least_ = std::numeric_limits<double>::infinity();
};

// Makes `loop` the last of the parallel or of the reduced loops.
void MoveInside(std::vector<int>& order, const Loops& loops, int loop) {
  const auto from = std::ranges::find(order, loop);
  std::rotate(
      from, from + 1,
      loops.is_reduced(loop) ? order.end() : order.begin() + loops.parallel);
}

Nest WithUnitRowLoop(const Nest& nest) {
  Loops loops = nest.loops;
  loops.extents.insert(loops.extents.begin(), 1);
  loops.parallel = 1;
  const std::vector<Expr> variables = LoopVariables(loops.size());
  return Remap(nest, std::move(loops), std::span(variables).subspan(1));
}

}  // namespace

ArrangedNest Arrange(const Nest& nest, const ScheduleContext& context) {
  if (nest.loops.size() == 0) return {WithUnitRowLoop(nest), {}};
  const auto [vector, cross, depth] = Chooser(nest, context).best();
  std::vector<int> order(nest.loops.size());
  std::iota(order.begin(), order.end(), 0);
  for (const int loop : {depth, cross, vector}) {
    if (loop != kNone) MoveInside(order, nest.loops, loop);
  }
  const auto position = [&](int loop) {
    if (loop == kNone) return kNone;
    return static_cast<int>(std::ranges::find(order, loop) - order.begin());
  };
  ArrangedNest arranged{ReorderLoops(nest, order),
                        {position(vector), position(cross), position(depth)}};
  if (nest.loops.parallel == 0) {
    arranged.nest = WithUnitRowLoop(arranged.nest);
    ++arranged.arrangement.vector_loop;
  }
  return arranged;
}

double StreamedBytes(const Nest& nest, const ScheduleContext& context) {
  return Chooser(nest, context).traffic();
}

std::vector<Reach> ReachOfAccesses(const Nest& nest,
                                   const Arrangement& arrangement,
                                   const ScheduleContext& context) {
  std::vector<Reach> reach(nest.body.size(), Reach::kUniform);
  for (const AccessPattern& access : AccessPatterns(nest, context)) {
    reach[access.value] = ReachOf(nest, access, arrangement);
  }
  return reach;
}

int LoopAcross(const Expr& index, const Arrangement& arrangement) {
  for (const int loop : {arrangement.cross_loop, arrangement.depth_loop}) {
    if (loop != kNone && Coefficient(index, loop) == 1) return loop;
  }
  return kNone;
}

}  // namespace ferrite
