#include "ferrite/scheduler/cuts.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/loop_normalization.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_builder.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/parts.h"
#include "ferrite/scheduler/reductions.h"
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/stages.h"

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

// A part that looks back waits in near memory between its two sweeps.
int64_t MostLookBackLength(const Nest& nest) {
  int64_t loaded = 0;
  for (const Instruction& step : nest.body)
    loaded += step.opcode == Opcode::kLoad ? ByteSize(step.type) : 0;
  return std::max<int64_t>(kLookBackBytes / std::max<int64_t>(loaded, 2), 1);
}

}  // namespace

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
  return {loop, unit * units, looks_back};
}

std::optional<std::vector<ArrangedNest>> CutToTranspose(
    const ArrangedNest& whole, NestProgram& program,
    const ScheduleContext& context) {
  const Nest& nest = whole.nest;
  const Loops& loops = nest.loops;
  if (loops.size() != loops.parallel + 1 || FormOf(nest) != Form::kPlain ||
      CountSweeps(nest) != 1 ||
      std::ranges::count(ReachOfAccesses(nest, whole.arrangement, context),
                         Reach::kStrided) == 0)
    return std::nullopt;
  int64_t length = kMaxTransposedPart;
  while (length >= kMinTransposedPart &&
         !ExactDiv(loops.extents.back(), length))
    --length;
  if (length < kMinTransposedPart || loops.extents.back() == length)
    return std::nullopt;

  // As if by columns, so that the parts of neighbouring rows lie side by side.
  std::vector<ArrangedNest> pieces = CutIntoParts(
      {nest, {loops.parallel - 1}}, {loops.parallel, length}, program, context);
  pieces[0] = Arrange(pieces[0].nest, context);
  double microseconds = 0;
  for (const ArrangedNest& piece : pieces)
    microseconds += EstimateMicroseconds(piece.nest, context);
  if (pieces[0].arrangement.cross_loop == kNone ||
      microseconds >= EstimateMicroseconds(nest, context))
    return std::nullopt;
  return pieces;
}

std::vector<Nest> SeparateFirstSweep(const Nest& nest, NestProgram& program) {
  const std::vector<int> needed = SweepsNeeded(nest);
  const Shape rows = ExtentsOf(nest.loops, ~nest.loops.reduced_set());
  const Expr row = Dot(LoopVariables(nest.loops.parallel), DenseStrides(rows));
  std::vector<int> homes(nest.body.size(), kNone);

  NestBuilder builder(nest.loops);
  builder.Append(nest, {}, [&](int value, Instruction copy) {
    if (needed[value] > 1) return builder.Add(std::move(copy));
    if (copy.has_effect()) return kNone;
    // Results ignore this stand-in, but Append drops the users of kNone.
    if (copy.opcode == Opcode::kReduce) return copy.operands[0];
    if (copy.opcode != Opcode::kResult) return builder.Add(std::move(copy));
    homes[value] = program.AddTemporary({copy.type, rows});
    return builder.Load(copy.type, homes[value], row);
  });
  Nest rest = std::move(builder).Finish(nest.nodes);
  if (std::ranges::none_of(rest.body, &Instruction::combines))
    rest.loops.parallel = rest.loops.size();

  const std::vector<int> read = BuffersOf(rest, Opcode::kLoad);
  NestBuilder first(nest.loops);
  first.Append(nest, {}, [&](int value, Instruction copy) {
    if (needed[value] > 1) return kNone;
    const int added = first.Add(std::move(copy));
    if (std::ranges::binary_search(read, homes[value])) {
      first.Store(homes[value], row, added);
    }
    return added;
  });
  return {std::move(first).Finish(nest.nodes), std::move(rest)};
}

std::vector<Nest> SeparateLastLoop(const Nest& nest, bool as_outer,
                                   NestProgram& program,
                                   const ScheduleContext& context) {
  const Loops& loops = nest.loops;
  std::vector<int> order(loops.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + loops.parallel, order.end() - 1, order.end());
  // Parts are laid out so that the vector loop stays innermost.
  const int vector_loop = as_outer ? loops.parallel - 1 : loops.size() - 1;
  std::vector<Nest> nests;
  for (ArrangedNest& piece :
       CutIntoParts({ReorderLoops(nest, order), {vector_loop}},
                    {loops.parallel, 1}, program, context))
    nests.push_back(std::move(piece.nest));
  return nests;
}

}  // namespace ferrite
