#include "ferrite/codegen_cpu/traffic.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::cpu {
namespace {

// A run of up to a page is over before looking ahead within it pays.
constexpr int64_t kShortRunBytes = 4096;
// A cross loop this short gives a block too few runs to look ahead among.
constexpr int64_t kShortCrossLoop = 32;
// Streaming stores need this alignment, and runs of several whole lines.
constexpr int kStreamAlignment = 16;
constexpr int64_t kStreamRunBytes = 256;
// A partial vector is stored the ordinary way, and a line that gets both kinds
// of store is very slow. Only a long run makes up for one.
constexpr int64_t kRaggedStreamRunBytes = 8192;
constexpr int kWidestPart = 16;
// A store to memory, as a number of instructions.
constexpr int kStoreCost = 6;

// How many points the vector loop covers before another loop moves, if known.
std::optional<int64_t> RunLength(const FusedKernel& kernel) {
  const CpuTiling& tiling = kernel.cpu_tiling();
  const bool blocked = kernel.loops.has_reduced() ? !kernel.is_row_wise()
                                                  : tiling.cross_loop != kNone;
  if (blocked) return tiling.vector_tile;
  return kernel.loops.extents[tiling.vector_loop].AsConstant();
}

// `index`, some steps further along `loop`.
Expr Advance(const Expr& index, int loop, int64_t steps) {
  return index.Substitute([&](const Atom& leaf) -> std::optional<Expr> {
    if (leaf.kind != Atom::Kind::kVariable || leaf.id != loop) {
      return std::nullopt;
    }
    return Expr::Variable(loop) + steps;
  });
}

int Cost(const FusedKernel& kernel, const Stage& stage) {
  int cost = 0;
  for (int value = stage.begin; value < stage.end; ++value) {
    const Statement& statement = kernel.body[value];
    if (statement.opcode == Opcode::kStore) cost += kStoreCost;
    if (statement.opcode == Opcode::kPointwise && statement.varies) {
      cost += Info(statement.op).cost;
    }
  }
  return cost;
}

// The sweep that takes longest apart from the first, which waits for memory as
// it is.
std::optional<int> BusiestLaterSweep(const FusedKernel& kernel) {
  std::vector<int> sweeps;
  for (int stage = 0; stage < kernel.stages.size(); ++stage) {
    if (kernel.stages[stage].sweep) sweeps.push_back(stage);
  }
  if (sweeps.size() < 2) return std::nullopt;
  return std::ranges::max(std::span(sweeps).subspan(1), {}, [&](int stage) {
    return Cost(kernel, kernel.stages[stage]);
  });
}

// True if `value` is settled once a block is chosen.
bool IsKnownAtBlockStart(const FusedKernel& kernel, int value) {
  const CpuTiling& tiling = kernel.cpu_tiling();
  const Stage& first = kernel.stages.front();
  const Statement& statement = kernel.body[value];
  const LoopSet inner = kernel.loops.reduced_set() |
                        LoopSet{1} << tiling.vector_loop | tiling.crossed_set();
  return value < first.end && !statement.varies &&
         (statement.depends & inner) == 0;
}

// Looks ahead by whole runs of `points`, which follow one another along `loop`.
std::optional<Prefetch> RunsAhead(const FusedKernel& kernel, int stage,
                                  const Statement& access, int loop,
                                  int64_t points) {
  const int64_t bytes = std::max<int64_t>(points * ByteSize(access.type), 1);
  const int64_t steps = (kPrefetchBytes + bytes - 1) / bytes;
  Prefetch prefetch = {stage, access.buffer,
                       Advance(access.index, loop, steps)};
  if (access.offset == kNone) return prefetch;
  if (!IsKnownAtBlockStart(kernel, access.offset) ||
      !(kernel.body[access.offset].depends >> loop & 1)) {
    return std::nullopt;
  }
  prefetch.offset = access.offset;
  prefetch.loop = loop;
  prefetch.steps = steps;
  return prefetch;
}

// Looks ahead to the next block. A transposed store that is one unbroken
// stretch has a vector's worth of it fetched at each cross point.
std::optional<Prefetch> BlockAhead(const FusedKernel& kernel, int stage,
                                   const Statement& access) {
  const CpuTiling& tiling = kernel.cpu_tiling();
  if (access.offset != kNone || !access.index.HasVariable(tiling.vector_loop) ||
      access.lane_stride !=
          (access.transposed ? kernel.loops.extents[tiling.cross_loop] : 1)) {
    return std::nullopt;
  }
  Expr index = Advance(access.index, tiling.vector_loop, tiling.vector_tile);
  if (access.transposed) {
    index += Expr::Variable(tiling.cross_loop) * (tiling.lanes - 1);
  }
  return Prefetch{stage, access.buffer, index};
}

// For an access in a sweep, or in a pointwise kernel.
std::optional<Prefetch> ChoosePrefetch(const FusedKernel& kernel, int stage,
                                       const Statement& access) {
  const Loops& loops = kernel.loops;
  const CpuTiling& tiling = kernel.cpu_tiling();
  const std::optional<int> busiest = BusiestLaterSweep(kernel);
  if (tiling.cross_loop != kNone && tiling.cross_tile <= kShortCrossLoop) {
    return BlockAhead(kernel, busiest.value_or(stage), access);
  }
  if (access.lane_stride != 1) return std::nullopt;

  const bool by_rows = kernel.is_row_wise() && busiest.has_value();
  const int outer = by_rows ? loops.parallel - 1
                    : loops.has_reduced() && !kernel.is_row_wise()
                        ? loops.size() - 1
                        : tiling.vector_loop - 1;
  if (outer != kNone && loops.extents[outer] != 1) {
    // What all runs share stays in the cache.
    if (!(access.depends >> outer & 1)) return std::nullopt;
    if (by_rows) {
      const Expr row = Product(std::span(loops.extents).subspan(outer + 1));
      return RunsAhead(kernel, *busiest, access, outer,
                       row.AsConstant().value_or(kPrefetchBytes));
    }
    const std::optional<int64_t> run = RunLength(kernel);
    if (run && *run * ByteSize(access.type) <= kShortRunBytes) {
      return RunsAhead(kernel, stage, access, outer, *run);
    }
  }
  if (access.offset != kNone) return std::nullopt;
  return Prefetch{stage, access.buffer,
                  access.index + kPrefetchBytes / ByteSize(access.type)};
}

}  // namespace

std::vector<Prefetch> ChoosePrefetches(const FusedKernel& kernel) {
  std::vector<Prefetch> prefetches;
  if (kernel.tiles == 1) return prefetches;
  for (int stage = 0; stage < kernel.stages.size(); ++stage) {
    const auto [sweep, begin, end, closes_strip] = kernel.stages[stage];
    if (!sweep && kernel.loops.has_reduced()) continue;
    for (int value = begin; value < end; ++value) {
      const Statement& access = kernel.body[value];
      if (!access.is_access() || Streams(kernel, access)) continue;
      // TransposeIn looks ahead itself, which spreads the requests over more of
      // a block's time.
      if (access.transposed && access.opcode == Opcode::kLoad) continue;
      // A mask without an offset is padding, and may skip most of the indices.
      if (access.mask != kNone && access.offset == kNone) continue;
      const std::optional<Prefetch> prefetch =
          ChoosePrefetch(kernel, stage, access);
      if (prefetch && std::ranges::count(prefetches, *prefetch) == 0) {
        prefetches.push_back(*prefetch);
      }
    }
  }
  return prefetches;
}

bool Streams(const FusedKernel& kernel, const Statement& statement) {
  const LoopSet reduced = kernel.loops.reduced_set();
  const int bytes = ByteSize(statement.type);
  const std::optional<int64_t> run = RunLength(kernel);
  const bool is_long =
      !run || *run * bytes >=
                  (*run % std::min(kernel.cpu_tiling().lanes, kWidestPart) == 0
                       ? kStreamRunBytes
                       : kRaggedStreamRunBytes);
  return kernel.cpu_tiling().exceeds_cache != 0 &&
         statement.opcode == Opcode::kStore && statement.lane_stride == 1 &&
         (statement.offset == kNone || !kernel.body[statement.offset].varies) &&
         (statement.depends & reduced) == reduced &&
         !kernel.arguments[statement.buffer].read &&
         (!run || statement.alignment * bytes >= kStreamAlignment) && is_long;
}

Expr StreamsNow(const FusedKernel& kernel, const Statement& store) {
  const Expr& exceeds = kernel.cpu_tiling().exceeds_cache;
  const int bytes = ByteSize(store.type);
  if (store.alignment * bytes >= kStreamAlignment) return exceeds;
  // Runs of whole parts are likely to be aligned, which each store tests.
  const Expr& run = kernel.loops.extents[kernel.tiling().vector_loop];
  return exceeds * Indicator({{{run, kStreamRunBytes / bytes},
                               {Mod(run, kWidestPart), 0, 0}}});
}

}  // namespace ferrite::cpu
