// How a template shares the loops of its GEMM out.

#ifndef FERRITE_SCHEDULER_PLAN_GEMM_TILING_H_
#define FERRITE_SCHEDULER_PLAN_GEMM_TILING_H_

#include <cstdint>
#include <optional>
#include <variant>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/callback.h"

namespace ferrite {

// A tile is `m` by `n` results of one matrix of the batch, and takes `k` steps
// along K at a time. A tile of attention spans all of N.
struct GemmTile {
  int64_t Along(GemmLoop loop) const {
    return loop == kMLoop ? m : loop == kNLoop ? n : k;
  }

  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
};

struct CpuGemmTiling {
  GemmTile tile;
  // If present, a tile has only so many rows, which suit the sizes of the call.
  std::optional<Expr> rows;
  // Attention with at most so many queries packs no keys and no values.
  int few_queries = 0;
};

// A warp-specialised kernel: one warpgroup of each block only fetches operands,
// by TMA where it can, and the others multiply them by wgmma.
struct Pipeline {
  // At most this many persistent blocks take tile after tile.
  int blocks = 1;
  // If true, a GEMM's two warpgroups take turns at the tensor cores, each with
  // a tile of its own.
  bool ping_pong = false;
  // The blocks of a cluster are neighbours along M, and fetch B once.
  int cluster_blocks = 1;
  // The tiles of queries that a block of attention holds.
  int query_stages = 1;
};

// Each 64 rows of a tile have a warpgroup, except in a pipelined GEMM, where
// two warpgroups have them all. The warps of a thin GEMM share out K instead,
// and each has `stages` steps of tile.k in flight.
struct GpuGemmTiling {
  int cluster_blocks() const { return pipeline ? pipeline->cluster_blocks : 1; }

  GemmTile tile;
  // Shared memory holds the operands of so many steps along K.
  int stages = 1;
  int threads = 1;
  // The blocks that must find registers on one multiprocessor.
  int resident_blocks = 1;
  int shared_bytes = 0;
  // The features for which tiles of queries and keys have room.
  int64_t padded_features = 0;
  std::optional<Pipeline> pipeline;
};

using GemmTiling = std::variant<CpuGemmTiling, GpuGemmTiling>;

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_GEMM_TILING_H_
