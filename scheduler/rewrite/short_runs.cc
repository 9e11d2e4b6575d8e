#include "ferrite/scheduler/rewrite/short_runs.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/kernel/stages.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/rewrite/first_sweep.h"
#include "ferrite/scheduler/rewrite/parts.h"

namespace ferrite {
namespace {

// How much more work there must be than goes into partial results or copies.
constexpr double kLeastReuse = 64;

// No longer run wastes much of a cache line or of a vector.
constexpr int64_t kLongestRun = 63;

bool IsShort(int64_t length, const AccessPattern& access) {
  // These are the same for every target, as both gain from whole lines.
  constexpr int64_t kLineBytes = 64, kLanes = 8;
  return length * access.element_bytes < kLineBytes || length % kLanes != 0;
}

// True if the largest access goes along the loop `inner` in short runs, which
// follow each other along `outer`; and if there is enough to pay for another
// launch.
bool HasShortRuns(const Nest& nest, int outer, int inner,
                  const ScheduleContext& context) {
  constexpr double kLeastLaunches = 4;
  if (outer < 0 || inner < 0 || FormOf(nest) != Form::kPlain || Updates(nest))
    return false;
  const int64_t run = nest.loops.extents[inner].AsConstant().value_or(0);
  if (run <= 1 || run > kLongestRun) return false;
  const std::vector<AccessPattern> accesses = AccessPatterns(nest, context);
  const auto largest =
      std::ranges::max_element(accesses, {}, &AccessPattern::bytes);
  if (largest == accesses.end() || !IsShort(run, *largest) ||
      largest->strides[inner] != 1 || run != largest->strides[outer])
    return false;
  // Each run costs at least a line.
  const double waste = std::max(
      1.0 * context.target.line_bytes / (run * largest->element_bytes), 1.0);
  return context.options.reduction == ForcedReduction::kSplit ||
         waste * largest->bytes >=
             kLeastLaunches * BytesPerLaunch(context.target);
}

// True if the last reduced loop is a short run.
bool ReducesShortRuns(const Nest& nest, const ScheduleContext& context) {
  const Loops& loops = nest.loops;
  return loops.size() > loops.parallel + 1 &&
         context.Count(
             ExtentsOf(loops, loops.reduced_set() & ~Only(loops.size() - 1))) >=
             kLeastReuse &&
         HasShortRuns(nest, loops.parallel - 1, loops.size() - 1, context);
}

// If the last parallel loop is one: `nest` with a last reduced loop over a few
// of its rows.
std::optional<Nest> GroupShortRuns(const Nest& nest,
                                   const ScheduleContext& context) {
  const Loops& loops = nest.loops;
  const int last = loops.size() - 1, columns = loops.parallel - 1;
  const auto joins = [&](const Instruction& step) {
    if (step.opcode == Opcode::kStore && !step.index.HasVariable(last))
      return true;
    return IsAffine(step.index) &&
           Coefficient(step.index, last) ==
               Coefficient(step.index, columns) * loops.extents[columns];
  };
  // The threads of a warp take neighbouring rows as it is.
  if (context.target.warp_threads > 1 || !loops.has_reduced() ||
      !HasShortRuns(nest, last, columns, context) ||
      !std::ranges::all_of(nest.body, joins))
    return std::nullopt;
  for (const int64_t rows : {32, 16, 8}) {
    if (ExactDiv(loops.extents[last], rows) &&
        context.Hint(loops.extents[last]) >= rows * kLeastReuse)
      return CutLoop(nest, last, rows);
  }
  return std::nullopt;
}

// Returns a nest in which the last reduced loop is parallel, and one that
// reduces its results. That loop ends up just outside or inside the last
// parallel one.
Pieces SeparateLastLoop(const Nest& nest, bool as_outer, NestProgram& program,
                        const ScheduleContext& context) {
  const Loops& loops = nest.loops;
  std::vector<int> order(loops.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + loops.parallel, order.end() - 1, order.end());
  const RowCut cut = {loops.parallel, 1, /*is_column_wise=*/as_outer};
  Pieces nests;
  for (Piece& piece :
       CutIntoParts(ReorderLoops(nest, order), cut, program, context))
    nests.emplace_back(std::move(piece.nest));
  return nests;
}

}  // namespace

Pieces ReduceShortRuns(const Nest& nest, NestProgram& program,
                       const ScheduleContext& context) {
  const std::optional<Nest> grouped = GroupShortRuns(nest, context);
  if (!grouped && !ReducesShortRuns(nest, context)) return {};
  if (CountSweeps(nest) > 1) return SeparateFirstSweep(nest, program);
  return SeparateLastLoop(grouped ? *grouped : nest,
                          /*as_outer=*/grouped.has_value(), program, context);
}

Pieces JoinShortRuns(const Nest& nest, NestProgram& program,
                     const ScheduleContext& context) {
  const Loops& loops = nest.loops;
  const int outer = loops.size() - 2;
  if (loops.has_reduced() || !HasShortRuns(nest, outer, outer + 1, context))
    return {};
  const auto loops_of_copy = [&](const Instruction& load) {
    return VariablesOf(load.index) | Only(outer) | Only(outer + 1);
  };
  for (const Instruction& instruction : nest.body) {
    if (!CanJoin(loops, outer, instruction.index) &&
        (instruction.opcode != Opcode::kLoad || instruction.mask != kNone ||
         instruction.offset != kNone ||
         kLeastReuse *
                 context.Count(ExtentsOf(loops, loops_of_copy(instruction))) >
             context.Count(loops.extents)))
      return {};
  }

  Pieces nests;
  NestBuilder rest(loops);
  rest.Append(nest, {}, [&](int, Instruction load) {
    if (CanJoin(loops, outer, load.index)) return rest.Add(std::move(load));
    // A copy is made only if the nest has points, as the load was.
    Shape shape = loops.extents;
    std::vector<Expr> point = LoopVariables(loops.size());
    for (int loop = 0; loop < loops.size(); ++loop) {
      if ((loops_of_copy(load) & Only(loop)) != 0) continue;
      shape[loop] = Min(shape[loop], 1);
      point[loop] = 0;
    }
    const int buffer = program.AddTemporary(
        {load.type, ExtentsOf(loops, loops_of_copy(load))});
    std::erase(point, Expr(0));
    const Expr address = Dot(point, program.buffers[buffer].strides);
    NestBuilder copier({shape, loops.parallel});
    copier.Store(buffer, address, copier.Add(load));
    nests.emplace_back(std::move(copier).Finish(nest.nodes));
    return rest.Load(load.type, buffer, address);
  });
  if (!nests.empty()) nests.emplace_back(std::move(rest).Finish(nest.nodes));
  return nests;
}

}  // namespace ferrite
