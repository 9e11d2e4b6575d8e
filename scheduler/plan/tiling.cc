#include "ferrite/scheduler/plan/tiling.h"

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {

std::string ToString(const Arrangement& arrangement) {
  const auto [vector, cross, depth] = arrangement;
  std::string text = absl::StrCat("along i", vector);
  if (cross != kNone) absl::StrAppend(&text, ", across i", cross);
  if (depth != kNone) absl::StrAppend(&text, " and i", depth);
  return text;
}

const Tiling& CommonPart(const FusedTiling& tiling) {
  return *std::visit([](const Tiling& part) { return &part; }, tiling);
}

std::vector<Expr> CountBlocks(const Loops& loops, const CpuTiling& tiling) {
  std::vector<Expr> counts;
  for (int loop = 0; loop < loops.tiled(); ++loop) {
    counts.push_back(CeilDiv(loops.extents[loop], tiling.TileAlong(loop)));
  }
  return counts;
}

GpuPieces CountPieces(const Loops& loops, const GpuTiling& tiling) {
  GpuPieces pieces;
  for (int loop = 0; loop < loops.size(); ++loop) {
    if (loop >= loops.tiled() && !loops.is_reduced(loop)) continue;
    Expr count = loops.extents[loop];
    if (loop == tiling.vector_loop && tiling.cross_loop != kNone) {
      count = CeilDiv(count, tiling.vector_tile);
    } else if (loop == tiling.vector_loop && tiling.peel) {
      // One more may straddle the start, but an empty loop has none.
      count = Min(CeilDiv(count + tiling.lanes - 1, tiling.lanes), count);
    } else if (loop == tiling.vector_loop) {
      count = CeilDiv(count, tiling.lanes);
    } else if (!loops.is_reduced(loop)) {
      count = CeilDiv(count, tiling.TileAlong(loop));
    }
    (loops.is_reduced(loop) ? pieces.reduced : pieces.parallel)
        .push_back(count);
  }
  return pieces;
}

Expr CountTiles(const Loops& loops, const CpuTiling& tiling) {
  return Product(CountBlocks(loops, tiling));
}

Expr CountTiles(const Loops& loops, const GpuTiling& tiling) {
  const int64_t in_block =
      tiling.cross_loop != kNone
          ? 1
          : tiling.parallel_threads * (loops.has_reduced() ? 1 : tiling.steps);
  return CeilDiv(Product(CountPieces(loops, tiling).parallel), in_block) *
         tiling.row_blocks;
}

}  // namespace ferrite
