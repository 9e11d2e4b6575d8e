#include "ferrite/scheduler/split.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/cuts.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/loop_normalization.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/parts.h"
#include "ferrite/scheduler/short_runs.h"
#include "ferrite/scheduler/stages.h"
#include "ferrite/scheduler/strategy.h"
#include "ferrite/scheduler/strips.h"
#include "ferrite/scheduler/unrolling.h"

namespace ferrite {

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
