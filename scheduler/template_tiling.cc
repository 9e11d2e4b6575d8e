#include "ferrite/scheduler/template_tiling.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/slots.h"
#include "ferrite/scheduler/target.h"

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

constexpr int64_t kGroupRows = 64;
constexpr int kGroupThreads = 128;
// A row of a tile in shared memory.
constexpr int kLineBytes = 128;
constexpr int kSharedAlignment = 1024;
// What any supported GPU gives a block, and what Hopper gives a multiprocessor.
constexpr int kPortableSharedBytes = 99 << 10;
constexpr int kHopperSharedBytes = 226 << 10;
// What a multiprocessor does in a cycle.
constexpr double kTensorProducts = 2048;
constexpr double kScalarProducts = 64;
constexpr double kFetchedBytes = 40;
constexpr double kResultsPerCycle = 10;
constexpr double kGpuStartCycles = 2000;

struct Problem {
  Problem(const Kernel& kernel, const ScheduleContext& context)
      : batches(context.Hint(kernel.loops.extents[kBatchLoop])),
        rows(context.Hint(kernel.loops.extents[kRowLoop])),
        columns(context.Hint(kernel.loops.extents[kColumnLoop])),
        depth(context.Hint(kernel.loops.extents[kDepthLoop])),
        bytes(ByteSize(OperandTypeOf(kernel))) {}

  // How many tiles the busiest core gets.
  double Rounds(const Tiling& tiling, int cores) const {
    return std::ceil(static_cast<double>(batches) *
                     DivideUp(rows, tiling.cross_tile) *
                     DivideUp(columns, tiling.vector_tile) / cores);
  }

  int64_t batches, rows, columns, depth;
  int bytes;  // of an operand's element
};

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

int SharedRoom(const Target& target) {
  return target.compute_capability == 90 ? kHopperSharedBytes
                                         : kPortableSharedBytes;
}

int SharedBytes(const Kernel& kernel, const Tiling& tiling) {
  const int bytes = ByteSize(OperandTypeOf(kernel));
  if (kernel.form == Form::kAttention) {
    const int64_t features = PaddedFeatures(kernel);
    return kSharedAlignment + bytes * (tiling.cross_tile * features +
                                       tiling.steps * tiling.depth_tile *
                                           (features + tiling.vector_tile));
  }
  // The sums leave through the same memory, in padded rows.
  const int64_t sums =
      (tiling.cross_tile + 8) * (tiling.vector_tile + 8) * std::max(bytes, 4);
  return kSharedAlignment +
         std::max(tiling.steps * (tiling.cross_tile + tiling.vector_tile) *
                      kLineBytes,
                  sums);
}

TemplateTiling TileGpuProduct(const Kernel& kernel,
                              const ScheduleContext& context) {
  const Problem problem(kernel, context);
  const Target& target = context.target;
  struct Block {
    int rows, columns, steps;
  };
  constexpr Block kShapes[] = {
      {128, 256, 4}, {128, 128, 3}, {128, 64, 4}, {64, 64, 6}};
  TemplateTiling best = {{}, HUGE_VAL};
  for (const auto [rows, columns, steps] : kShapes) {
    const Tiling tiling = {.vector_tile = columns,
                           .cross_tile = rows,
                           .depth_tile = kLineBytes / problem.bytes,
                           .steps = steps,
                           .parallel_threads = static_cast<int>(
                               rows / kGroupRows * kGroupThreads)};
    const int resident = SharedRoom(target) / SharedBytes(kernel, tiling);
    if (resident == 0 || columns * problem.bytes > 512) continue;
    const double step =
        std::max(rows * columns * tiling.depth_tile /
                     (problem.bytes == 2 ? kTensorProducts : kScalarProducts),
                 (rows + columns) * kLineBytes / kFetchedBytes);
    // A second block keeps the multiprocessor busy while one starts or ends.
    const double ends =
        (kGpuStartCycles + rows * columns * CostOf(kernel.slots[kResult]) /
                               8.0 / kResultsPerCycle) /
        resident;
    const double cycles =
        problem.Rounds(tiling, target.cores) *
        (step * DivideUp(problem.depth, tiling.depth_tile) + ends);
    if (cycles < best.cycles) best = {tiling, cycles};
  }
  return best;
}

Tiling TileGpuAttention(const Kernel& kernel, const ScheduleContext& context) {
  const Problem problem(kernel, context);
  Tiling tiling = {
      .vector_tile = std::max(PowerAbove(problem.columns), kGroupRows),
      .cross_tile = 2 * kGroupRows,
      .depth_tile = kGroupRows,
      .steps = 2};
  if (problem.Rounds(tiling, context.target.cores) < 2 ||
      problem.rows <= kGroupRows ||
      SharedBytes(kernel, tiling) > SharedRoom(context.target))
    tiling.cross_tile = kGroupRows;
  tiling.parallel_threads = tiling.cross_tile / kGroupRows * kGroupThreads;
  return tiling;
}

}  // namespace

TemplateTiling TileTemplate(const Kernel& kernel,
                            const ScheduleContext& context) {
  const bool is_cpu = context.target.device == Device::kCpu;
  TemplateTiling result =
      kernel.form == Form::kProduct
          ? (is_cpu ? TileCpuProduct : TileGpuProduct)(kernel, context)
          : TemplateTiling{(is_cpu ? TileCpuAttention : TileGpuAttention)(
                kernel, context)};
  Tiling& tiling = result.tiling;
  tiling.vector_loop = kColumnLoop;
  tiling.cross_loop = kRowLoop;
  tiling.depth_loop = kDepthLoop;
  tiling.lanes = kernel.slots[kLeft].code.tiling.lanes;
  const std::vector<Expr>& extents = kernel.loops.extents;
  tiling.tiles = extents[kBatchLoop] *
                 CeilDiv(extents[kRowLoop], tiling.cross_tile) *
                 CeilDiv(extents[kColumnLoop], tiling.vector_tile);
  return result;
}

int64_t PaddedFeatures(const Kernel& kernel) {
  return std::max(
      PowerAbove(kernel.loops.extents[kFeatureLoop].constant_term()),
      kGroupRows);
}

int TemplateSharedBytes(const Kernel& kernel) {
  return SharedBytes(kernel, kernel.tiling);
}

}  // namespace ferrite
