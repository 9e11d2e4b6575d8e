// Where a kernel puts things: which accesses go through a tile, and what its
// dynamic shared memory holds.

#ifndef FERRITE_CODEGEN_GPU_LAYOUT_H_
#define FERRITE_CODEGEN_GPU_LAYOUT_H_

#include <cstdint>
#include <map>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"

namespace ferrite::gpu {

// A transposed access's part of a block's work; see device/tile.h.
struct Tile {
  int access = 0;  // the first statement that uses it
  int offset = 0;  // in bytes
  int64_t columns = 1;
  int64_t planes = 1;
  int padding = 0;
  int run = 0;
  int width = 1;
  bool aligned = false;
  bool dense = false;
  bool whole = false;
};

// A load that later sweeps repeat, and need not; see device/memory.h.
struct SharedCache {
  int load = 0;    // the statement that fills it
  int offset = 0;  // in bytes
};

// The largest state of a combiner.
inline constexpr int kStateBytes = 24;
// Room for a barrier and the partial results of a cluster; see
// device/cluster.h.
inline constexpr int kMailboxBytes = 16 + 8 * kStateBytes;

struct Layout {
  // `aligned` is as in SourceOptions.
  Layout(const FusedKernel& kernel, bool aligned);

  // True if the load at `position` repeats one that has filled a cache.
  bool RepeatsCached(int position) const {
    const auto found = cache_of.find(position);
    return found != cache_of.end() && caches[found->second].load != position;
  }

  bool aligned;
  int threads;
  // How many batches a sweep takes.
  Expr batches;

  std::vector<Tile> tiles;
  // From a statement to its position in `tiles`. A transposed access for which
  // there is no room is absent, and goes to global memory like any other.
  std::map<int, int> tile_of;

  std::vector<SharedCache> caches;
  // From a load that fills a cache, or repeats one that does, to its position
  // in `caches`.
  std::map<int, int> cache_of;
  // For how many steps of a thread, from the start of its row, they have room.
  int cached_steps = 0;

  // Where blocks share a row, the mailbox of each reduction by its statement:
  // in a cluster its offset, and otherwise its number.
  std::map<int, int> mailboxes;

  int shared_bytes = 0;
};

// True if `factor` provably divides `value`.
bool IsMultiple(const Expr& value, int64_t factor);

// How many lanes the value of `statement` has.
inline int LaneCount(const FusedKernel& kernel, const Statement& statement) {
  return statement.varies ? kernel.gpu_tiling().lanes : 1;
}

}  // namespace ferrite::gpu

#endif  // FERRITE_CODEGEN_GPU_LAYOUT_H_
