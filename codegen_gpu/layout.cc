#include "ferrite/codegen_gpu/layout.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::gpu {
namespace {

constexpr int kBankBytes = 4;

int Aligned(int64_t bytes) {
  return (bytes + kAccessBytes - 1) / kAccessBytes * kAccessBytes;
}

Tile ShapeTile(const FusedKernel& kernel, int position, bool aligned) {
  const GpuTiling& tiling = kernel.gpu_tiling();
  const Statement& access = kernel.body[position];
  const int size = ByteSize(access.type);
  const int other = tiling.OtherCrossed(access.across);
  Tile tile = {.access = position,
               .columns = tiling.TileAlong(access.across),
               .planes = other == kNone ? 1 : tiling.TileAlong(other)};
  const Expr& columns = kernel.loops.extents[access.across];
  tile.dense =
      other == kNone && access.lane_stride == columns &&
      (columns == tile.columns || kernel.loops.is_reduced(access.across));
  const int64_t span =
      tile.dense ? columns.AsConstant().value_or(1) * tiling.vector_tile
                 : tile.columns;
  tile.width = std::min<int64_t>(kAccessBytes / size, span & -span);
  const int proven = tile.dense
                         ? access.alignment
                         : std::min(access.alignment, access.pitch_alignment);
  // Symbolic strides may well turn out to be aligned.
  if (!access.index.HasSymbols()) tile.width = std::min(tile.width, proven);
  tile.aligned = aligned && tile.width <= proven;
  const std::vector<Expr>& extents = kernel.loops.extents;
  tile.whole =
      IsMultiple(extents[access.across] *
                     (tile.dense ? extents[tiling.vector_loop] : Expr(1)),
                 tile.width);

  if (tile.dense && !columns.is_constant())
    tile.run = kGpuWarp * kBankBytes / size;
  // Neighbouring threads are `lanes` rows apart. If that is a multiple of four
  // banks, at least four of a warp would collide.
  if (tile.run > 0 ||
      tiling.lanes * tile.columns * size % (4 * kBankBytes) == 0) {
    tile.padding = std::max(kBankBytes / size, 1);
  }
  return tile;
}

void PlaceTile(const FusedKernel& kernel, int position, Layout& layout) {
  const Statement& access = kernel.body[position];
  // Each sweep of a looped kernel has its own load of the same elements.
  const auto same = std::ranges::find_if(layout.tiles, [&](const Tile& tile) {
    const Statement& other = kernel.body[tile.access];
    return other.opcode == access.opcode && other.buffer == access.buffer &&
           other.index == access.index;
  });
  const int number = same - layout.tiles.begin();
  if (same == layout.tiles.end()) {
    const GpuTiling& tiling = kernel.gpu_tiling();
    Tile tile = ShapeTile(kernel, position, layout.aligned);
    const int64_t elements = tile.planes * tiling.vector_tile * tile.columns;
    const int64_t runs = DivideUp(
        elements, tile.run > 0 ? tile.run : tiling.lanes * tile.columns);
    const int bytes =
        Aligned((elements + runs * tile.padding) * ByteSize(access.type));
    if (layout.shared_bytes + bytes > kGpuTransposeBytes) return;
    tile.offset = layout.shared_bytes;
    layout.shared_bytes += bytes;
    layout.tiles.push_back(tile);
  }
  layout.tile_of[position] = number;
}

// What all rows read is left to the cache.
bool IsWorthCaching(const FusedKernel& kernel, const Statement& statement) {
  return statement.opcode == Opcode::kLoad &&
         (statement.depends >> kernel.gpu_tiling().vector_loop & 1) != 0 &&
         (statement.depends & ~kernel.loops.reduced_set()) != 0;
}

// At most, for all reductions and scans.
int ExchangeBytes(const FusedKernel& kernel, const Layout& layout) {
  int bytes = 0;
  for (const Statement& statement : kernel.body) {
    if (!statement.combines()) continue;
    bytes += kMailboxBytes + layout.threads / kGpuWarp * kStateBytes *
                                 std::ssize(statement.operands);
  }
  return bytes;
}

void PlaceCaches(const FusedKernel& kernel, Layout& layout) {
  const auto step_bytes = [&](const SharedCache& cache) {
    const Statement& load = kernel.body[cache.load];
    return layout.threads * LaneCount(kernel, load) * ByteSize(load.type);
  };
  std::vector<SharedCache> caches;
  std::map<int, int> cache_of;
  int total = 0;
  for (int position = 0; position < kernel.body.size(); ++position) {
    const Instruction& load = kernel.body[position];
    if (!IsWorthCaching(kernel, kernel.body[position])) continue;
    // No sweep has a load twice.
    const int first = std::find(kernel.body.begin(), kernel.body.end(), load) -
                      kernel.body.begin();
    if (first == position) continue;
    if (cache_of.emplace(first, caches.size()).second) {
      total += step_bytes(caches.emplace_back(SharedCache{.load = first}));
    }
    cache_of[position] = cache_of[first];
  }
  const int64_t room =
      kernel.gpu_tiling().cached_bytes -
      std::max(ExchangeBytes(kernel, layout) - kGpuExchangeBytes, 0);
  if (total == 0 || total > room) return;

  layout.cached_steps = room / total;
  for (SharedCache& cache : caches) {
    cache.offset = layout.shared_bytes;
    layout.shared_bytes += layout.cached_steps * step_bytes(cache);
  }
  layout.caches = std::move(caches);
  layout.cache_of = std::move(cache_of);
}

void PlaceMailboxes(const FusedKernel& kernel, Layout& layout) {
  for (int position = 0; position < kernel.body.size(); ++position) {
    if (kernel.body[position].opcode != Opcode::kReduce) continue;
    if (kernel.gpu_tiling().cooperative) {
      layout.mailboxes.emplace(position, layout.mailboxes.size());
      continue;
    }
    layout.mailboxes[position] = Aligned(layout.shared_bytes);
    layout.shared_bytes = layout.mailboxes[position] + kMailboxBytes;
  }
}

}  // namespace

// Sees through the minimum that ends the last part of a split row.
bool IsMultiple(const Expr& value, int64_t factor) {
  const Atom* atom = value.AsAtom();
  if (atom != nullptr &&
      (atom->kind == Atom::Kind::kMin || atom->kind == Atom::Kind::kMax)) {
    return IsMultiple(atom->lhs, factor) && IsMultiple(atom->rhs, factor);
  }
  return ExactDiv(value, factor).has_value();
}

Layout::Layout(const FusedKernel& kernel, bool aligned)
    : aligned(aligned), threads(kernel.gpu_tiling().block_threads()) {
  const GpuTiling& tiling = kernel.gpu_tiling();
  const Expr vectors = Product(CountPieces(kernel.loops, tiling).reduced);
  batches = CeilDiv(vectors, tiling.row_threads() * tiling.steps);
  if (kernel.loops.has_strip() || kernel.persistent()) batches = 1;

  for (int position = 0; position < kernel.body.size(); ++position) {
    if (kernel.body[position].transposed && tiling.cross_loop != kNone) {
      PlaceTile(kernel, position, *this);
    }
  }
  PlaceCaches(kernel, *this);
  if (tiling.row_blocks > 1) PlaceMailboxes(kernel, *this);
}

}  // namespace ferrite::gpu
