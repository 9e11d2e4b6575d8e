#include "ferrite/scheduler/rewrite/row_splitting.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/kernel/nest_cost.h"
#include "ferrite/scheduler/kernel/stages.h"
#include "ferrite/scheduler/kernel/strategy.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/reductions.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/rewrite/first_sweep.h"
#include "ferrite/scheduler/rewrite/parts.h"

namespace ferrite {
namespace {

// Parts of the vector loop start at a multiple of this, and so stay aligned.
constexpr int64_t kPartAlignment = 128;

// More parts than this for each core would only lengthen the second kernel.
constexpr int64_t kMaxPartsPerCore = 16;

// A loop far below its hint should still have several parts.
constexpr int64_t kMaxLeastLength = 8192;
// What a part that looks back loads.
constexpr int64_t kLookBackBytes = 32 << 10;
// Shorter parts would leave too many partial results.
constexpr int64_t kMinTransposedPart = 8;
constexpr int64_t kMaxTransposedPart = 32;

bool CanLookBack(const ArrangedNest& whole, const ScheduleContext& context) {
  const auto& [nest, arrangement] = whole;
  if (!context.target.can_cooperate || context.choice.alone != 0 ||
      !nest.loops.is_reduced(arrangement.vector_loop) ||
      !std::ranges::all_of(nest.loops.extents, &Expr::is_constant) ||
      std::ranges::count(nest.body, Opcode::kScan, &Instruction::opcode) != 1)
    return false;
  const Instruction& scan =
      *std::ranges::find(nest.body, Opcode::kScan, &Instruction::opcode);
  return !IsFloat(scan.type) && AsCombiner(*scan.combine).has_value();
}

// A part that looks back waits in on-chip memory between its two sweeps.
int64_t MostLookBackLength(const Nest& nest) {
  int64_t loaded = 0;
  for (const Instruction& step : nest.body)
    loaded += step.opcode == Opcode::kLoad ? ByteSize(step.type) : 0;
  return std::max<int64_t>(kLookBackBytes / std::max<int64_t>(loaded, 2), 1);
}

// How to cut each row of `whole` into about `count` parts.
RowCut ChooseCut(const ArrangedNest& whole, int64_t count,
                 const ScheduleContext& context) {
  const Loops& loops = whole.nest.loops;
  int loop = loops.parallel;
  while (loop + 1 < loops.size() && context.Hint(loops.extents[loop]) < count) {
    count = DivideUp(count, context.Hint(loops.extents[loop++]));
  }
  const Expr& extent = loops.extents[loop];
  int64_t length = DivideUp(context.Hint(extent), count);
  if (!extent.is_constant()) length = std::min(length, kMaxLeastLength);
  const bool looks_back = CanLookBack(whole, context);
  if (looks_back) length = std::min(length, MostLookBackLength(whole.nest));
  const bool aligns = loop == whole.arrangement.vector_loop &&
                      (length > kPartAlignment || !extent.is_constant());
  const int64_t unit = aligns ? kPartAlignment : 1;
  Expr units = DivideUp(length, unit);
  // Far beyond its hint, a loop gets longer parts instead of more.
  if (!looks_back)
    units =
        Max(units,
            CeilDiv(extent, unit * std::max(count, kMaxPartsPerCore *
                                                       context.target.cores)));
  return {.loop = loop,
          .length = unit * units,
          .is_column_wise = !loops.is_reduced(whole.arrangement.vector_loop),
          .looks_back = looks_back};
}

}  // namespace

Pieces SplitRows(const Nest& nest, NestProgram& program,
                 const ScheduleContext& context) {
  if (!nest.loops.has_reduced()) return {};
  const ArrangedNest whole = Arrange(nest, context);
  const int64_t count = DesiredSplit(whole, context);
  if (count == 1) return {};
  if (CountSweeps(nest) > 1) return SeparateFirstSweep(nest, program);
  return CutIntoParts(whole.nest, ChooseCut(whole, count, context), program,
                      context);
}

Pieces SplitToTranspose(const Nest& nest, NestProgram& program,
                        const ScheduleContext& context) {
  if (nest.loops.size() != nest.loops.parallel + 1 ||
      FormOf(nest) != Form::kPlain || CountSweeps(nest) != 1)
    return {};
  const auto [arranged, arrangement] = Arrange(nest, context);
  const Loops& loops = arranged.loops;
  if (std::ranges::count(ReachOfAccesses(arranged, arrangement, context),
                         Reach::kStrided) == 0)
    return {};
  int64_t length = kMaxTransposedPart;
  while (length >= kMinTransposedPart &&
         !ExactDiv(loops.extents.back(), length))
    --length;
  if (length < kMinTransposedPart || loops.extents.back() == length) return {};

  const RowCut cut = {loops.parallel, length, /*is_column_wise=*/true};
  Pieces pieces = CutIntoParts(arranged, cut, program, context);
  pieces[0] = Arrange(pieces[0].nest, context);
  double microseconds = 0;
  for (const Piece& piece : pieces)
    microseconds += Microseconds(piece.nest, context);
  if (pieces[0].arrangement->cross_loop == kNone ||
      microseconds >= Microseconds(arranged, context))
    return {};
  return pieces;
}

}  // namespace ferrite
