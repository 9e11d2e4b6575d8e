#include "ferrite/scheduler/gpu/transposed_tiling.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gpu/draft.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {
namespace {

// The rest is for padding.
constexpr int64_t kTileBytes = kGpuTransposeBytes * 7 / 8;

// With fewer lines to a tile, the other side's accesses would be too short.
constexpr int64_t kLeastSpanLines = 32;

// True if the transposed accesses leave no gap between their lines, and those
// are not whole vectors.
bool HasRaggedLines(const GpuDraft& draft) {
  const TilingRequest& request = draft.request;
  const Expr& length = request.loops.extents[request.cross_loop];
  return length.is_constant() &&
         std::ranges::all_of(
             request.accesses, [&](const AccessSummary& access) {
               return !access.transposed ||
                      (Coefficient(access.index, request.vector_loop) ==
                           length &&
                       length.constant_term() * ByteSize(access.dtype) %
                               draft.target.vector_bytes !=
                           0);
             });
}

void SetTile(GpuDraft& draft, int64_t along, int64_t across) {
  const int64_t vectors =
      along / draft.tiling.lanes * across * draft.tiling.depth_tile;
  draft.tiling.cross_loop = draft.request.cross_loop;
  draft.tiling.vector_tile = along;
  draft.tiling.cross_tile = across;
  // A thread's set-up should be spread over several steps.
  const int64_t steps = Scale(4, draft.request.choice.batch);
  draft.tiling.parallel_threads =
      std::min(draft.BlockThreads(),
               PowerBelow(std::max(vectors / steps, 2 * kGpuWarp)));
  draft.tiling.steps = DivideUp(vectors, draft.tiling.parallel_threads);
}

}  // namespace

bool TileCube(GpuDraft& draft) {
  if (draft.request.depth_loop == kNone) return false;
  draft.ChooseLanes(/*may_peel=*/false);
  const int64_t points = std::min(
      kGpuBlock * 32, kTileBytes / std::max(draft.transposed_bytes, 1));
  const std::array loops = {draft.request.vector_loop, draft.request.cross_loop,
                            draft.request.depth_loop};
  // The shortest side that can still grow doubles.
  std::array<int64_t, 3> sides = {draft.tiling.lanes, 1, 1};
  const auto volume = [&] { return sides[0] * sides[1] * sides[2]; };
  while (2 * volume() <= points) {
    int shortest = kNone;
    for (int i = 0; i < 3; ++i) {
      if (sides[i] < draft.request.hints[loops[i]] &&
          (shortest == kNone || sides[i] < sides[shortest]))
        shortest = i;
    }
    if (shortest == kNone) break;
    sides[shortest] *= 2;
  }
  if (volume() < kGpuBlock) return false;
  draft.tiling.depth_loop = draft.request.depth_loop;
  draft.tiling.depth_tile = sides[2];
  SetTile(draft, sides[0], sides[1]);
  return true;
}

bool TileCrossed(GpuDraft& draft) {
  draft.ChooseLanes(/*may_peel=*/false);
  const int64_t lanes = draft.tiling.lanes;
  const int64_t cross_extent = draft.request.hints[draft.request.cross_loop];
  const int64_t room = kTileBytes / std::max(draft.transposed_bytes, 1);
  const int64_t points =
      PowerBelow(std::min({kGpuBlock * 8 * lanes, kGpuBlock * 32, room}));
  const int64_t side = int64_t{1} << std::bit_width<uint64_t>(points) / 2;

  // A narrow loop goes into the tile whole, and the other makes up for it.
  int64_t along = draft.extent <= side ? RoundUp(draft.extent, lanes) : side;
  int64_t across = PowerBelow(points / along);
  if (cross_extent <= across) {
    across = cross_extent;
    along = std::max(along, std::min(PowerBelow(points / across),
                                     RoundUp(draft.extent, 16)));
  }
  // Ragged lines that follow each other are better moved as one aligned span.
  if (const int64_t lines =
          PowerBelow(std::min(room, 2 * points) / cross_extent);
      cross_extent > across && lines >= kLeastSpanLines &&
      lines <= draft.extent && HasRaggedLines(draft)) {
    along = lines;
    across = cross_extent;
  }
  if (along * across < kGpuBlock || along % lanes != 0) return false;

  SetTile(draft, along, across);
  return true;
}

bool TileCrossedColumns(GpuDraft& draft) {
  const int64_t row_bytes =
      draft.row_points * std::max(draft.transposed_bytes, 1);
  int widest = 1;
  for (const AccessSummary* access : draft.heavy) {
    widest = std::max(widest, ByteSize(access->dtype));
  }
  const int64_t lanes =
      PowerBelow(std::min<int64_t>(kGpuBatchBytes / (draft.row_points * widest),
                                   draft.target.vector_bytes / widest));
  const int64_t threads = PowerBelow(
      std::min({kGpuBlock / 2, PowerAbove(DivideUp(draft.extent, lanes)),
                kTileBytes / (lanes * row_bytes)}));
  if (threads < kGpuWarp) return false;

  draft.tiling.lanes = lanes;
  draft.tiling.cross_loop = draft.request.cross_loop;
  draft.tiling.vector_tile = threads * lanes;
  draft.tiling.cross_tile = draft.row_points;
  draft.tiling.parallel_threads = threads;
  draft.tiling.steps = draft.row_points;
  return true;
}

}  // namespace ferrite
