#include "ferrite/scheduler/template_tiling.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/gpu_template_tiling.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/slots.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/template_problem.h"

namespace ferrite {
namespace {

// A CPU takes rows in strips, each of whole patches of registers. A panel of
// this depth stays in the first-level cache.
constexpr int64_t kStripRows = 48;
constexpr int64_t kPatchRows = 6;
constexpr int64_t kPanelBytes = 24 << 10;
constexpr int64_t kMostCpuRows = 11 * kStripRows;
constexpr int64_t kCpuKeys = 256;
// Cycles to pass an element through a slot for each unit of its cost, and to
// transpose it.
constexpr double kSlotCycles = 0.1;
constexpr double kTransposeCycles = 0.45;
constexpr double kCyclesPerTile = 400;

// The length, a multiple of `unit`, of each of about `count` equal pieces.
int64_t Piece(int64_t extent, int64_t count, int64_t unit) {
  return RoundUp(DivideUp(extent, count), unit);
}

double CyclesPerElement(const Slot& slot, bool transposes) {
  return slot.direct
             ? 0
             : kSlotCycles * CostOf(slot) + (transposes ? kTransposeCycles : 0);
}

TemplateTiling TileCpuProduct(const Kernel& kernel,
                              const ScheduleContext& context) {
  Problem problem(kernel, context);
  const Target& target = context.target;
  const std::vector<Slot>& slots = kernel.slots;
  const int64_t most_depth = kPanelBytes / (kPanelWidth * problem.bytes);
  Tiling tiling = {.depth_tile =
                       kernel.loops.extents[kDepthLoop].is_constant()
                           ? Piece(problem.depth,
                                   DivideUp(problem.depth, most_depth),
                                   kPanelWidth)
                           : most_depth};
  // Wider registers take several panels at once.
  const int64_t column_unit = kPanelWidth * (target.vector_bytes > 32 ? 4 : 1);
  const int64_t most_columns = std::max(
      target.near_bytes / 2 / (tiling.depth_tile * problem.bytes), column_unit);
  const int64_t row_unit =
      slots[kLeft].flipped || slots[kResult].flipped ? kStripRows : kPatchRows;
  const int64_t least_across =
      DivideUp(problem.columns, std::min<int64_t>(most_columns, 1024));
  const int64_t least_down = DivideUp(problem.rows, kMostCpuRows);
  // Rows that are many at their hint may be few in a call.
  const bool may_be_flat =
      !kernel.loops.extents[kRowLoop].is_constant() && problem.batches == 1;

  TemplateTiling best = {tiling, HUGE_VAL};
  for (int64_t across = least_across; across < least_across + 2 * target.cores;
       ++across) {
    if (may_be_flat && across % target.cores != 0) continue;
    for (int64_t down = least_down; down < least_down + 2 * target.cores;
         ++down) {
      tiling.vector_tile = Piece(problem.columns, across, column_unit);
      tiling.cross_tile = Piece(problem.rows, down, row_unit);
      const double rows = std::min(tiling.cross_tile, problem.rows);
      const double columns =
          RoundUp(std::min(tiling.vector_tile, problem.columns), kPanelWidth);
      const double step =
          rows * columns * problem.bytes / (2 * target.vector_bytes) +
          rows * (kSlotCycles + CyclesPerElement(slots[kLeft], false)) +
          columns * (kSlotCycles +
                     CyclesPerElement(slots[kRight], !slots[kRight].flipped));
      const double cycles =
          problem.Rounds(tiling, target.cores) *
          (kCyclesPerTile + step * problem.depth +
           rows * columns *
               CyclesPerElement(slots[kResult], slots[kResult].flipped));
      if (cycles < best.cycles) best = {tiling, cycles};
    }
  }
  // A call may as well have more than the hints.
  if (may_be_flat)
    best.tiling.cross_tile = std::max(best.tiling.cross_tile, 4 * kStripRows);
  if (!kernel.loops.extents[kColumnLoop].is_constant())
    best.tiling.vector_tile =
        std::max(best.tiling.vector_tile, int64_t{4} * kPanelWidth);
  best.tiling.cross_tile = RoundUp(best.tiling.cross_tile, row_unit);
  return best;
}

// Each tile packs all keys and values again, so it has as many rows as leave
// every core several tiles.
Tiling TileCpuAttention(const Kernel& kernel, const ScheduleContext& context) {
  const Problem problem(kernel, context);
  const int64_t down =
      std::max(DivideUp(problem.rows, kMostCpuRows / 2),
               DivideUp(2 * context.target.cores, problem.batches));
  return {.vector_tile = problem.columns,
          .cross_tile = kernel.loops.extents[kRowLoop].is_constant()
                            ? Piece(problem.rows, down, kStripRows)
                            : std::max(Piece(problem.rows, down, kStripRows),
                                       3 * kStripRows),
          .depth_tile = kCpuKeys};
}

}  // namespace

TemplateTiling TileTemplate(const Kernel& kernel,
                            const ScheduleContext& context) {
  TemplateTiling result =
      context.target.device != Device::kCpu ? TileGpuTemplate(kernel, context)
      : kernel.form == Form::kProduct
          ? TileCpuProduct(kernel, context)
          : TemplateTiling{TileCpuAttention(kernel, context)};
  Tiling& tiling = result.tiling;
  tiling.vector_loop = kColumnLoop;
  tiling.cross_loop = kRowLoop;
  tiling.depth_loop = kDepthLoop;
  tiling.lanes = kernel.slots[kLeft].code.tiling.lanes;
  const std::vector<Expr>& extents = kernel.loops.extents;
  tiling.tiles =
      extents[kBatchLoop] * tiling.row_blocks *
      CeilDiv(extents[kRowLoop], tiling.cross_tile * tiling.row_blocks) *
      CeilDiv(extents[kColumnLoop], tiling.vector_tile);
  if (tiling.lasting_blocks > 0)
    tiling.tiles = Min(tiling.tiles, tiling.lasting_blocks);
  return result;
}

}  // namespace ferrite
