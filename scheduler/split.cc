#include "ferrite/scheduler/split.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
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
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/short_runs.h"
#include "ferrite/scheduler/stages.h"
#include "ferrite/scheduler/strategy.h"
#include "ferrite/scheduler/strips.h"
#include "ferrite/scheduler/unrolling.h"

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
  // Such a part waits in near memory between its two sweeps.
  if (CanLookBack(whole, context)) {
    int64_t loaded = 0;
    for (const Instruction& step : whole.nest.body)
      loaded += step.opcode == Opcode::kLoad ? ByteSize(step.type) : 0;
    return {loop, RoundUp(std::min(length, kLookBackBytes /
                                               std::max<int64_t>(loaded, 2)),
                          length > kPartAlignment ? kPartAlignment : 1)};
  }
  const bool aligns = loop == whole.arrangement.vector_loop &&
                      (length > kPartAlignment || !extent.is_constant());
  const int64_t unit = aligns ? kPartAlignment : 1;
  // Far beyond its hint, a loop gets longer parts instead of more.
  const int64_t most = std::max(count, kMaxPartsPerCore * context.target.cores);
  return {loop,
          unit * Max(DivideUp(length, unit), CeilDiv(extent, unit * most))};
}

// A row of which one input is contiguous and another is not can be transposed
// in short parts, a part to each lane. Empty unless that pays.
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

// Returns a nest that ends after the first sweep of `nest`, and one that does
// the rest, reading that sweep's results from temporaries.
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

// Returns a nest in which the last reduced loop is parallel, and one that
// reduces its results. That loop ends up just outside or inside the last
// parallel one.
std::vector<Nest> SeparateLastLoop(const Nest& nest, bool as_outer,
                                   NestProgram& program,
                                   const ScheduleContext& context) {
  const Loops& loops = nest.loops;
  std::vector<int> order(loops.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + loops.parallel, order.end() - 1, order.end());
  std::vector<Nest> nests;
  for (ArrangedNest& piece :
       CutIntoParts({ReorderLoops(nest, order),
                     {as_outer ? loops.parallel - 1 : loops.size() - 1}},
                    {loops.parallel, 1}, program, context))
    nests.push_back(std::move(piece.nest));
  return nests;
}

}  // namespace

std::vector<ArrangedNest> ArrangeAndSplit(const Nest& nest,
                                          NestProgram& program,
                                          const ScheduleContext& context) {
  std::vector<ArrangedNest> pieces;
  const auto add = [&](Nest piece) {
    std::ranges::move(ArrangeAndSplit(NormalizeLoops(std::move(piece), context),
                                      program, context),
                      std::back_inserter(pieces));
  };
  if (FormOf(nest) == Form::kMixed) {
    Strips strips = CutIntoStrips(nest, program, context);
    pieces = std::move(strips.rows);
    if (strips.columns) add(*std::move(strips.columns));
    return pieces;
  }
  for (Nest& piece : JoinShortRuns(nest, program, context))
    add(std::move(piece));
  if (!pieces.empty()) return pieces;
  if (const std::optional<Nest> grouped = GroupShortRuns(nest, context);
      grouped || ReducesShortRuns(nest, context)) {
    for (Nest& half :
         CountSweeps(nest) > 1 ? SeparateFirstSweep(nest, program)
         : grouped
             ? SeparateLastLoop(*grouped, /*as_outer=*/true, program, context)
             : SeparateLastLoop(nest, /*as_outer=*/false, program, context))
      add(std::move(half));
    return pieces;
  }
  ArrangedNest whole = Arrange(nest, context);
  if (auto unrolled = UnrollChannels(whole, context))
    return {*std::move(unrolled)};
  if (auto transposed = CutToTranspose(whole, program, context))
    return *std::move(transposed);
  const int64_t count = DesiredSplit(whole, context);
  if (count == 1) return {std::move(whole)};
  if (CountSweeps(nest) <= 1) {
    return CutIntoParts(whole, ChooseCut(whole, count, context), program,
                        context);
  }
  for (Nest& half : SeparateFirstSweep(nest, program)) add(std::move(half));
  return pieces;
}

}  // namespace ferrite
