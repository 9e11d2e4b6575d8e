#include "ferrite/scheduler/gpu_tiling.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tiling_request.h"
#include "ferrite/scheduler/tuning.h"
#include "ferrite/scheduler/vectorization.h"

namespace ferrite {
namespace {

constexpr int64_t kWarp = 32;
constexpr int64_t kBlock = 256;
constexpr int64_t kMaxBlock = 1024;

// What a thread should have in flight. Memory is saturated by about 32 KiB to a
// multiprocessor, where only some of the threads are waiting at any time.
constexpr int64_t kBatchBytes = 64;
constexpr int64_t kMaxSteps = 16;
// A batch is unrolled; this bounds its instructions.
constexpr int64_t kMaxBatchCost = 4096;
// What a thread may keep in registers.
constexpr int64_t kKeptRegisterBytes = 256;
// In a shorter loop, the partial vectors at both ends cost more than narrow
// accesses do.
constexpr int64_t kMinPeeledExtent = 512;
// The largest cluster that every GPU with clusters can run.
constexpr int64_t kMaxCluster = 8;
// A block neither loads nor stores while it waits for its row's result, so a
// multiprocessor needs several, and their stashes must be small.
constexpr int64_t kClusterStashBytes = 32 << 10;
// Each row of a cooperative kernel gets at least this many blocks.
constexpr int64_t kMinCooperatingBlocks = 8;
// About one batch for one warp, which then needs no barrier.
constexpr int64_t kStripColumns = 1024;
// The rest is for padding.
constexpr int64_t kTileBytes = kGpuTransposeBytes * 7 / 8;

// Hints can be anything, so their product saturates.
int64_t HintProduct(const TilingRequest& request, int begin, int end) {
  double product = 1;
  for (int loop = begin; loop < end; ++loop) product *= request.hints[loop];
  return static_cast<int64_t>(std::min(product, 0x1p48));
}

// What a block may have, less a little for its reductions.
int64_t SharedBytes(const Target& target) {
  const int capability = target.compute_capability;
  const int kib = capability == 90 || capability == 100 ? 227
                  : capability == 80                    ? 163
                                                        : 99;
  return (kib << 10) - kGpuExchangeBytes;
}

// The largest power of two, up to `limit`, that divides `index`. Terms with a
// symbol are passed over if `trust_symbols`.
int64_t Alignment(const Expr& index, int64_t limit, bool trust_symbols) {
  const Expr trusted = SelectTerms(index, [&](const Expr& term) {
    return trust_symbols &&
           std::ranges::any_of(term.terms()[0].factors, [](auto& atom) {
             return atom->kind == Atom::Kind::kSymbol;
           });
  });
  return PowerOfTwoIn(index - trusted, static_cast<int>(limit));
}

class Tiler {
 public:
  Tiler(const TilingRequest& request, const Target& target)
      : request_(request),
        target_(target),
        extent_(request.hints[request.vector_loop]),
        rows_(HintProduct(request, 0, request.loops.tiled())),
        row_points_(HintProduct(request, request.loops.parallel,
                                request.loops.size())) {
    double most = 0;
    for (const AccessSummary& access : request.accesses) {
      most = std::max(most, access.bytes);
      bytes_ += access.bytes;
    }
    for (const AccessSummary& access : request.accesses) {
      if (access.bytes * 8 >= most) heavy_.push_back(&access);
      if (access.transposed) transposed_bytes_ += ByteSize(access.dtype);
    }
    tiling_.vector_loop = request.vector_loop;
    Choose();
  }

  const Tiling& tiling() const { return tiling_; }

  bool CanPersist() const {
    // Spilling a short row is better than reaching it with a stride.
    if (tiling_.cross_loop != kNone) return true;
    // In the largest blocks, a thread has registers for very little.
    const int64_t most =
        tiling_.reduced_threads > kMaxBlock / 2 ? 2 : RegisterSteps();
    return RowVectors() <=
           tiling_.reduced_threads * std::min(tiling_.steps, most);
  }

  int64_t SplitCount() const {
    if (tiling_.cross_loop != kNone || tiling_.cooperative) return 1;
    if (request_.scans && !IsRowWise()) return ColumnScanParts();
    const int64_t blocks =
        IsRowWise() ? rows_ : DivideUp(ParallelVectors(), ColumnThreads());
    // A multiprocessor can draw about 1.5 times its share of the bandwidth.
    const double share =
        std::min(1.0, 1.5 * blocks * tiling_.row_blocks / target_.cores);
    if (blocks * tiling_.row_blocks >= 2 * target_.cores) return 1;
    if (Microseconds() / share < SplitMicroseconds()) return 1;
    // Each part should have at least two batches to do. Columns leave many
    // partial results to a block, so they get no more than can run at once.
    const int64_t resident = MachineThreads() / kBlock;
    const int64_t wanted = IsRowWise() ? 2 * resident : resident / 2;
    const auto most = static_cast<int64_t>(bytes_ / (2 * kBlock * kBatchBytes));
    return std::clamp<int64_t>(std::min(wanted, most) / blocks, 1, row_points_);
  }

 private:
  bool IsRowWise() const {
    return request_.loops.is_reduced(request_.vector_loop);
  }
  int64_t MachineThreads() const {
    return target_.cores * target_.threads_per_core;
  }
  int64_t BlockThreads() const { return Scale(kBlock, request_.choice.block); }
  double Microseconds() const { return bytes_ / target_.bytes_per_microsecond; }
  // A split scan reads its input twice, in three kernels.
  double SplitMicroseconds() const {
    return Microseconds() * (request_.scans ? 1.5 : 1.05) +
           target_.launch_microseconds * (request_.scans ? 2 : 1);
  }
  int64_t ColumnScanParts() const {
    const int64_t wanted = MachineThreads() / 2 / ParallelVectors();
    if (Microseconds() * wanted / 2 < SplitMicroseconds()) return 1;
    return std::clamp<int64_t>(row_points_ / (2 * kMaxSteps), 1, wanted);
  }
  bool IsOneBatch() const {
    return request_.persistent || request_.has_groups ||
           request_.loops.has_strip();
  }
  int64_t LoopVectors() const {
    // Symbolic rows are peeled in case they are odd; the hint says if they are.
    const bool even =
        extent_ % tiling_.lanes == 0 &&
        !request_.loops.extents[request_.vector_loop].is_constant();
    return DivideUp(extent_ + (tiling_.peel && !even ? tiling_.lanes - 1 : 0),
                    tiling_.lanes);
  }
  int64_t ParallelVectors() const {
    return std::max<int64_t>(rows_ / extent_, 1) * LoopVectors();
  }
  int64_t RowVectors() const {
    if (!IsRowWise()) return row_points_;
    return std::max<int64_t>(row_points_ / extent_, 1) * LoopVectors();
  }

  void Choose() {
    const bool reduces = request_.loops.has_reduced();
    const bool crossed =
        request_.cross_loop != kNone &&
        (reduces ? TileCrossedColumns() : TileCube() || TileCrossed());
    if (!crossed) {
      ChooseLanes(/*may_peel=*/request_.can_peel && (!reduces || IsRowWise()));
      if (!reduces) {
        TilePointwise();
      } else if (IsRowWise()) {
        TileRows();
      } else {
        TileColumns();
      }
    }
    const int64_t per_block =
        crossed ? 1 : tiling_.parallel_threads * (reduces ? 1 : tiling_.steps);
    const Expr pieces =
        Product(CountGpuPieces(request_.loops, tiling_).parallel);
    tiling_.tiles = CeilDiv(pieces, per_block) * tiling_.row_blocks;
  }

  // The widest vectors that let each heavy access be aligned, or be coalesced
  // from aligned chunks, so that a warp uses all of every sector that it
  // touches.
  void ChooseLanes(bool may_peel) {
    std::vector<Expr> starts;
    // The same, without the constants that coalescing makes up for.
    std::vector<Expr> coalesced;
    int widest = 1;
    for (const AccessSummary* access : heavy_) {
      if (!access->contiguous && access->stride == 0) continue;
      const int stride = std::max(access->stride, 1);
      const Expr start =
          access->index - stride * Expr::Variable(request_.vector_loop);
      starts.push_back(start);
      coalesced.push_back(access->stride == 0 ? start
                                              : start - start.constant_term());
      widest =
          std::max<int>(widest, PowerBelow(stride) * ByteSize(access->dtype));
    }
    int64_t lanes =
        starts.empty() ? 1 : std::max(target_.vector_bytes / widest, 1);
    // A short loop would be mostly tail.
    while (extent_ < 4 * lanes && extent_ % lanes != 0) lanes /= 2;

    const auto aligned = [&](std::span<const Expr> all, const Expr& origin,
                             bool trust_symbols) {
      return std::ranges::all_of(all, [&](const Expr& start) {
        return Alignment(start - origin, lanes, trust_symbols) == lanes;
      });
    };
    const bool has_strides = std::ranges::any_of(
        heavy_, [](const AccessSummary* access) { return access->stride > 1; });
    if (may_peel && !has_strides && extent_ >= kMinPeeledExtent &&
        !aligned(starts, 0, false) && aligned(starts, starts[0], false) &&
        !starts[0].HasVariable(request_.vector_loop)) {
      tiling_.peel = starts[0];
    } else {
      // A symbolic stride is likely to be as well aligned as the extent is, and
      // the kernel checks at run time.
      while (!aligned(coalesced, 0, extent_ % lanes == 0)) lanes /= 2;
    }
    tiling_.lanes = request_.has_groups
                        ? std::clamp(lanes, extent_ / kWarp, extent_)
                        : lanes;
  }

  // At each point, leaving out what comes from a cache.
  int64_t LoadedBytes() const {
    int64_t bytes = 0;
    for (const AccessSummary* access : heavy_) {
      if (!access->is_store) bytes += ByteSize(access->dtype);
    }
    return bytes;
  }

  // The steps that put kBatchBytes in flight.
  int64_t BatchSteps() const {
    const int64_t wanted =
        DivideUp(Scale(kBatchBytes, request_.choice.batch),
                 std::max<int64_t>(LoadedBytes(), 2) * tiling_.lanes);
    return PowerBelow(std::min({wanted, kMaxSteps, AffordableSteps()}));
  }

  int64_t AffordableSteps() const {
    return std::max(kMaxBatchCost / (tiling_.lanes * (request_.cost + 1)),
                    int64_t{1});
  }

  // The longest batch whose kept values fit in registers.
  int64_t RegisterSteps() const {
    const int64_t kept = tiling_.lanes * std::max(request_.kept_bytes, 1);
    return std::clamp<int64_t>(kKeptRegisterBytes / kept, 1,
                               std::min(2 * kMaxSteps, 2 * AffordableSteps()));
  }

  void TilePointwise() {
    const int64_t vectors = ParallelVectors();
    tiling_.parallel_threads =
        std::min(BlockThreads(), RoundUp(vectors, kWarp));
    // Threads come first: a small kernel needs all of them.
    tiling_.steps =
        std::min(BatchSteps(), PowerBelow(vectors / MachineThreads()));
  }

  // Returns false if there is no depth loop, or too little for a block to do.
  bool TileCube() {
    if (request_.depth_loop == kNone) return false;
    ChooseLanes(/*may_peel=*/false);
    const int64_t points =
        std::min(kBlock * 32, kTileBytes / std::max(transposed_bytes_, 1));
    const std::array loops = {request_.vector_loop, request_.cross_loop,
                              request_.depth_loop};
    // The shortest side that can still grow doubles.
    std::array<int64_t, 3> sides = {tiling_.lanes, 1, 1};
    const auto volume = [&] { return sides[0] * sides[1] * sides[2]; };
    while (2 * volume() <= points) {
      int shortest = kNone;
      for (int i = 0; i < 3; ++i) {
        if (sides[i] < request_.hints[loops[i]] &&
            (shortest == kNone || sides[i] < sides[shortest]))
          shortest = i;
      }
      if (shortest == kNone) break;
      sides[shortest] *= 2;
    }
    if (volume() < kBlock) return false;
    tiling_.depth_loop = request_.depth_loop;
    tiling_.depth_tile = sides[2];
    SetTile(sides[0], sides[1]);
    return true;
  }

  void SetTile(int64_t along, int64_t across) {
    const int64_t vectors = along / tiling_.lanes * across * tiling_.depth_tile;
    tiling_.cross_loop = request_.cross_loop;
    tiling_.vector_tile = along;
    tiling_.cross_tile = across;
    // A thread's set-up should be spread over several steps.
    const int64_t steps = Scale(4, request_.choice.batch);
    tiling_.parallel_threads = std::min(
        BlockThreads(), PowerBelow(std::max(vectors / steps, 2 * kWarp)));
    tiling_.steps = DivideUp(vectors, tiling_.parallel_threads);
  }

  // Returns false if the loops are too short to give a block enough to do.
  bool TileCrossed() {
    ChooseLanes(/*may_peel=*/false);
    const int64_t lanes = tiling_.lanes;
    const int64_t cross_extent = request_.hints[request_.cross_loop];
    const int64_t room = kTileBytes / std::max(transposed_bytes_, 1);
    const int64_t points =
        PowerBelow(std::min({kBlock * 8 * lanes, kBlock * 32, room}));
    const int64_t side = int64_t{1} << std::bit_width<uint64_t>(points) / 2;

    // A narrow loop goes into the tile whole, and the other makes up for it.
    int64_t along = extent_ <= side ? RoundUp(extent_, lanes) : side;
    int64_t across = PowerBelow(points / along);
    if (cross_extent <= across) {
      across = cross_extent;
      along = std::max(
          along, std::min(PowerBelow(points / across), RoundUp(extent_, 16)));
    }
    if (along * across < kBlock || along % lanes != 0) return false;

    SetTile(along, across);
    return true;
  }

  // Returns false if there are too few rows, or they do not fit.
  bool TileCrossedColumns() {
    const int64_t row_bytes = row_points_ * std::max(transposed_bytes_, 1);
    int widest = 1;
    for (const AccessSummary* access : heavy_) {
      widest = std::max(widest, ByteSize(access->dtype));
    }
    const int64_t lanes = PowerBelow(std::min<int64_t>(
        kBatchBytes / (row_points_ * widest), target_.vector_bytes / widest));
    const int64_t threads =
        PowerBelow(std::min({kBlock / 2, PowerAbove(DivideUp(extent_, lanes)),
                             kTileBytes / (lanes * row_bytes)}));
    if (threads < kWarp) return false;

    tiling_.lanes = lanes;
    tiling_.cross_loop = request_.cross_loop;
    tiling_.vector_tile = threads * lanes;
    tiling_.cross_tile = row_points_;
    tiling_.parallel_threads = threads;
    tiling_.steps = row_points_;
    return true;
  }

  // Several blocks share a row if its stash would crowd a multiprocessor, or if
  // the rows are too few to occupy all of them.
  int64_t ClusterBlocks() const {
    if (target_.compute_capability < 90 || IsOneBatch() || request_.scans)
      return 1;
    if (request_.forced != ForcedReduction::kAuto) {
      // Odd, as a cluster of any size must work.
      return request_.forced == ForcedReduction::kClustered ? 3 : 1;
    }
    const int64_t for_room =
        DivideUp(RowVectors() * StashedVectorBytes(), kClusterStashBytes);
    const int64_t for_work = std::min(DivideUp(2 * target_.cores, rows_),
                                      RowVectors() / (kBlock * BatchSteps()));
    return std::min(Scale(std::max<int64_t>({for_room, for_work, 1}),
                          request_.choice.parts),
                    kMaxCluster);
  }

  // A few long rows with several sweeps share all multiprocessors, one block to
  // each. Split into kernels, they would be read again for each sweep.
  int64_t CooperatingBlocks() const {
    const std::span rows =
        std::span(request_.loops.extents).first(request_.loops.parallel);
    if (!target_.can_cooperate || request_.choice.alone != 0 || IsOneBatch() ||
        request_.scans || !Product(rows).is_constant())
      return 1;
    const int64_t most = target_.cores / rows_;
    if (request_.forced != ForcedReduction::kAuto) {
      return request_.forced == ForcedReduction::kCooperative && most >= 3 ? 3
                                                                           : 1;
    }
    const int64_t blocks = std::min(most, RowVectors() / kMaxBlock);
    // What a cluster can hold, it does with a cheaper exchange.
    const bool suits_cluster = target_.compute_capability >= 90 &&
                               RowVectors() * StashedVectorBytes() <=
                                   kMaxCluster * SharedBytes(target_);
    return request_.sweeps < 2 || blocks < kMinCooperatingBlocks ||
                   suits_cluster
               ? 1
               : blocks;
  }

  int64_t LeastRowThreads(int64_t vectors) const {
    // A block of a cluster has no other row, nor has one that looks back.
    if (tiling_.row_blocks > 1 || request_.looks_back) return 2 * kWarp;
    // A scan shuffles within its loop, which a warp must leave together.
    if (request_.scans && request_.loops.extents.back().HasVariables())
      return kWarp;
    // They should take at least a sector between them.
    return std::max(std::min<int64_t>(vectors, 16 / tiling_.lanes),
                    request_.has_groups ? LoopVectors() : 1);
  }

  void TileRows() {
    const int64_t cooperating = CooperatingBlocks();
    tiling_.cooperative = cooperating > 1;
    const int64_t cluster = tiling_.row_blocks =
        tiling_.cooperative ? cooperating : ClusterBlocks();
    const int64_t vectors = DivideUp(RowVectors(), cluster);  // in a block
    const int64_t batch = BatchSteps();
    // With few rows, latency counts for more than work does.
    const int64_t spare =
        std::min(vectors, MachineThreads() / 2 / (rows_ * cluster));
    const int64_t least = std::max(spare, LeastRowThreads(vectors));
    const auto whole = [&](int64_t threads) {
      threads = std::min(std::max(threads, least), kMaxBlock);
      return threads <= kWarp ? PowerAbove(threads) : RoundUp(threads, kWarp);
    };

    int64_t threads =
        whole(DivideUp(vectors, std::min(batch, RegisterSteps())));
    if (IsOneBatch()) {
      // A slightly longer batch is better than a warp that is mostly idle.
      if (const int64_t fewer = threads - kWarp;
          fewer >= std::max(least, kWarp) &&
          2 * DivideUp(vectors, batch) < threads + fewer &&
          DivideUp(vectors, fewer) <= RegisterSteps())
        threads = fewer;
      tiling_.steps = DivideUp(vectors, threads);
    } else {
      threads = whole(std::min(PowerBelow(threads), LoopedThreads(vectors)));
      // Batches of equal length, and of about the best one.
      const int64_t steps = DivideUp(vectors, threads);
      const int64_t batches = std::max<int64_t>((steps + batch / 3) / batch, 1);
      tiling_.steps = DivideUp(steps, batches);
    }
    tiling_.reduced_threads = threads;
    // A barrier holds up a whole block, so rows that need one get their own.
    tiling_.parallel_threads =
        threads > kWarp ? 1 : BlockThreads() / 2 / threads;
    tiling_.stash_bytes =
        std::min(RoundUp(vectors, threads) * tiling_.parallel_threads *
                     StashedVectorBytes(),
                 SharedBytes(target_));
  }

  int64_t StashedVectorBytes() const {
    if (IsOneBatch() || request_.sweeps < 2) return 0;
    return LoadedBytes() * tiling_.lanes;
  }

  // The threads for a block whose `vectors` take several batches. The few
  // stashes that fit on a multiprocessor must bring enough threads between
  // them.
  int64_t LoopedThreads(int64_t vectors) const {
    if (tiling_.cooperative) return kMaxBlock;
    const int64_t stash = std::max<int64_t>(vectors * StashedVectorBytes(), 1);
    return Scale(
        std::max(kMaxBlock / PowerBelow(SharedBytes(target_) / stash), kBlock),
        request_.choice.block);
  }

  // A narrow matrix is taken whole, so that a block reads one span of memory.
  int64_t ColumnThreads() const {
    return LoopVectors() <= kBlock / 2 ? LoopVectors() : kWarp;
  }

  void TileColumns() {
    const int64_t vectors = ParallelVectors();
    const int64_t batch = request_.persistent ? RegisterSteps() : BatchSteps();
    // Threads come first: a small kernel needs all of them.
    const auto spread = static_cast<int64_t>(std::clamp<double>(
        2.0 * vectors * row_points_ / MachineThreads(), 4, 2 * kMaxSteps));
    int64_t across = ColumnThreads();
    // Narrower blocks, down to a sector or so, make more of them and leave more
    // threads for each column.
    const int64_t wanted =
        request_.scans ? 1 : DivideUp(row_points_, std::min(batch, spread));
    // So may larger blocks, if that saves reading the columns again.
    const int64_t block =
        request_.persistent && request_.sweeps > 1 && wanted * 8 > kBlock
            ? 2 * kBlock
            : kBlock;
    const auto narrow = [&] {
      if (wanted * across <= block) return false;
      if (request_.persistent && across > (block > kBlock ? 4 : 8)) return true;
      if (across > 16 && 3 * vectors * (block / across) < MachineThreads())
        return true;
      return across > 2 && vectors < across * target_.cores;
    };
    while (narrow()) across = PowerAbove(across) / 2;

    // Columns that fill the machine by themselves need no help.
    int64_t down = std::min(wanted, std::max<int64_t>(block / across, 1));
    if (!request_.persistent) {
      down = std::min(down, DivideUp(4 * MachineThreads(), vectors));
    }
    while (across * down * 2 <= kBlock && across < vectors) across *= 2;

    tiling_.parallel_threads = across;
    tiling_.reduced_threads = down;
    tiling_.steps = std::min(batch, DivideUp(row_points_, down));
  }

  const TilingRequest& request_;
  const Target& target_;
  // At the hints: the vector loop's extent, and the points of the parallel and
  // of the reduced loops.
  const int64_t extent_;
  const int64_t rows_;
  const int64_t row_points_;
  // The accesses that account for most of the traffic.
  std::vector<const AccessSummary*> heavy_;
  double bytes_ = 0;
  int transposed_bytes_ = 0;  // at each point
  Tiling tiling_;
};

}  // namespace

bool GpuCanPersist(const TilingRequest& request, const Target& target) {
  return Tiler(request, target).CanPersist();
}

int64_t GpuSplitCount(const TilingRequest& request, const Target& target) {
  return Tiler(request, target).SplitCount();
}

Tiling GpuTiling(const TilingRequest& request, const Target& target) {
  return Tiler(request, target).tiling();
}

bool GpuTilingServes(const Tiling& have, const Tiling& want) {
  const auto block = [](const Tiling& tiling) {
    return tiling.parallel_threads * tiling.reduced_threads;
  };
  return have.lanes >= want.lanes && 2 * have.steps >= want.steps &&
         2 * block(have) >= block(want) &&
         GpuRowThreads(have) <= 2 * GpuRowThreads(want) &&
         2 * GpuRowThreads(have) >= GpuRowThreads(want);
}

StripShape GpuStrips(int64_t columns, const Target& target) {
  // Enough for every thread of the machine to have a vector.
  const int64_t points = target.cores * target.threads_per_core * 8;
  return {.width = kStripColumns, .most_strips = DivideUp(points, columns)};
}

GpuPieces CountGpuPieces(const Loops& loops, const Tiling& tiling) {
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

}  // namespace ferrite
