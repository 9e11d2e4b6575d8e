// The template for a large GEMM on Hopper.
//
// A persistent block takes tile after tile, so the next
// one's operands arrive while this one's results leave. Its two consumer
// warpgroups either share each tile, or play *ping-pong*: each has a tile of
// its own, and they take turns at the tensor cores, so that one's epilogue runs
// during the other's multiplications. The two blocks of a cluster are
// neighbours along M, and fetch B once.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_PIPELINED_GEMM_H_
#define FERRITE_CODEGEN_GPU_DEVICE_PIPELINED_GEMM_H_

#include "ferrite/codegen_gpu/device/block_scales.h"
#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/gemm.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/operand_tile.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/pipeline.h"
#include "ferrite/codegen_gpu/device/pipeline_machine.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

struct PipelineShape {
  int sides;    // 2 for ping-pong, and otherwise 1
  int cluster;  // blocks: 1 or 2
  int blocks;   // in the grid, at most
};

template <typename T, BlockShape kBlock, PipelineShape kPipeline,
          typename Index>
class PipelinedGemm {
 public:
  FERRITE_INLINE explicit PipelinedGemm(Extents<Index> extents)
      : extents_(extents),
        order_(extents),
        steps_((extents.k + kBlock.k - 1) / kBlock.k) {}

  template <typename Scales, typename A, typename B, typename Epilogue>
  FERRITE_INLINE void Multiply(const Scales& scales, const A& a, const B& b,
                               const Epilogue& epilogue) const {
    using ATile = OperandTile<typename Factors<T>::A, kBlock.m, kBlock.k,
                              A::kIsTransposed>;
    using BTile = OperandTile<typename Factors<T>::B, kBlock.n, kBlock.k,
                              B::kIsTransposed>;
    constexpr Supply kSupply = SupplyOfAll<A, B>();
    using Stages = Ring<kBlock.stages, ATile::kBytes + BTile::kBytes, kSupply,
                        kPipeline.cluster>;
    U8* const memory = AlignedSharedMemory();
    auto* const turns = reinterpret_cast<U64*>(
        memory + Stages::kBytes + kWarpgroups * kWarps * kSubtileBytes);
    Stages ring(memory, turns + 2, kWarpgroupsOnSide);
    if (kPipeline.sides > 1 && ThreadIndex() == 0) {
      MakeBarrier(turns, kWarpgroupsOnSide * kWarps);
      MakeBarrier(turns + 1, kWarpgroupsOnSide * kWarps);
    }

    const auto supply = [&] {
      FERRITE_NO_UNROLL
      for (int tile = FirstTile(); tile < order_.count(); tile += kStride) {
        const Corner<Index> corner = CornerOf(tile);
        FERRITE_NO_UNROLL
        for (Index step = 0; step < steps_; ++step) {
          const Stretch<Index> depth = {step * kBlock.k, extents_.k};
          ring.Fill([&] {
            ring.Fetch(ATile(ring.stage()), a, corner.batch,
                       {corner.row, extents_.m}, depth);
            ring.template Fetch<true>(BTile(ring.stage() + ATile::kBytes), b,
                                      corner.batch, {corner.column, extents_.n},
                                      depth);
          });
        }
      }
      ring.Close();
    };

    constexpr bool kIsRounded = SupplyOfAll<A>() == kByTma;
    constexpr bool kIsSynchronous = Sums::template kIsSynchronous<kIsRounded>;
    static_assert(kSlabs == 1 || kSame<Scales, NoScales>);
    const auto use = [&](int warpgroup) {
      const int side = warpgroup / kWarpgroupsOnSide;
      const int top = warpgroup % kWarpgroupsOnSide * kSlabs * kWarpgroupRows;
      U32 parity = 1 - side;
      ring.Skip(side * steps_);
      FERRITE_NO_UNROLL
      for (int tile = FirstTile() + side * kStride; tile < order_.count();
           tile += kPipeline.sides * kStride) {
        Sums sums[kSlabs];
        if (kIsSynchronous || steps_ == 0)
          Each<kSlabs>([&](int slab) { sums[slab].Clear(); });
        if constexpr (kPipeline.sides > 1) WaitForPhase(turns + side, parity);
        FERRITE_NO_UNROLL
        for (Index step = 0; step < steps_; ++step) {
          Corner<Index> corner = CornerOf(tile);
          corner.row += top;
          const auto scale = scales.template At<Sums>(corner, step * kBlock.k);
          U8* const stage = ring.Take();
          Each<kSlabs>([&](int slab) {
            sums[slab].template Multiply<kIsRounded>(
                ATile(stage), top + slab * kWarpgroupRows,
                BTile(stage + ATile::kBytes), kIsSynchronous || step > 0,
                scale);
          });
          if constexpr (kIsSynchronous) {
            ring.Release();
          } else {
            sums[0].template Wait<kSlabs>();
            if (step > 0) ring.Release(/*later=*/1);
          }
        }
        if constexpr (kPipeline.sides > 1) {
          WarpBarrier();
          if (ThreadIndex() % kWarp == 0) Arrive(turns + 1 - side);
          parity ^= 1;
        }
        Each<kSlabs>([&](int slab) { sums[slab].Wait(); });
        if (!kIsSynchronous && steps_ > 0) ring.Release();
        ring.Skip((kPipeline.sides - 1) * steps_);

        Corner<Index> corner = CornerOf(tile);
        corner.row += top;
        Finish(sums, epilogue, corner,
               memory + Stages::kBytes + ThreadIndex() / kWarp * kSubtileBytes);
      }
    };
    RunPipeline<kWarpgroups, kPipeline.cluster, kSupply>(supply, use);
  }

 private:
  using Sums = Fragment<T, kBlock.n>;
  using Sum = typename Sums::Sum;
  static constexpr int kWarpgroups = 2;
  static constexpr int kWarps = kWarpgroupThreads / kWarp;
  static constexpr int kWarpgroupsOnSide = kWarpgroups / kPipeline.sides;
  // A warpgroup has so many times 64 rows.
  static constexpr int kSlabs = kBlock.m / kWarpgroupsOnSide / kWarpgroupRows;
  static constexpr int kStride = kPipeline.blocks / kPipeline.cluster;
  // A warp's sums leave in subtiles of its 16 rows by these columns.
  static constexpr int kSubtileColumns = 64;
  static constexpr int kSubtileBytes = 16 * kSubtileColumns * sizeof(Sum);

  template <int kCount, typename Function>
  FERRITE_INLINE static void Each(const Function& function) {
    FERRITE_UNROLL
    for (int i = 0; i < kCount; ++i) function(i);
  }

  FERRITE_INLINE static int FirstTile() {
    return BlockIndex() / kPipeline.cluster;
  }
  FERRITE_INLINE Corner<Index> CornerOf(int tile) const {
    Corner<Index> corner = order_[tile];
    corner.row += BlockIndex() % kPipeline.cluster * kBlock.m;
    return corner;
  }

  // Where a sum lies in a subtile. Neither writing nor reading meets a bank
  // twice.
  FERRITE_INLINE static U8* InSubtile(U8* subtile, int row, int column) {
    const int half = column / 4 % 2;
    return subtile + (2 * row + half) * kLineBytes +
           (column / 8 ^ (4 * half + (row + row / 4) % 4)) * kChunkBytes +
           column % 4 * sizeof(Sum);
  }

  // A vector for the epilogue.
  template <typename Epilogue>
  FERRITE_INLINE static auto Read(U8* subtile, int line, int along) {
    constexpr int kLanes = Epilogue::kLanes;
    constexpr int kRun = Epilogue::kIsTransposed ? 1 : Smaller(kLanes, 4);
    const auto runs = Generate<kLanes / kRun>([&](int i) {
      return Unpack(ReadAs<Packed<Sum, kRun>>(
          Epilogue::kIsTransposed
              ? InSubtile(subtile, along + i, line)
              : InSubtile(subtile, line, along + i * kRun)));
    });
    return Generate<kLanes>([&](int i) { return runs[i / kRun][i % kRun]; });
  }

  // The callback's code stands once, in a loop over the subtiles.
  template <typename Epilogue>
  FERRITE_INLINE void Finish(const Sums (&sums)[kSlabs],
                             const Epilogue& epilogue, Corner<Index> corner,
                             U8* subtile) const {
    constexpr int kAcross = kBlock.n / kSubtileColumns;
    const int lane = ThreadIndex() % kWarp;
    FERRITE_NO_UNROLL
    for (int number = 0; number < kSlabs * kAcross; ++number) {
      WarpBarrier();
      Each<kSlabs * kAcross>([&](int known) {
        if (known != number) return;
        const Sum* from = sums[known / kAcross].sums + known % kAcross * 32;
        Each<16>([&](int pair) {
          WriteAs(InSubtile(subtile, lane / 4 + pair % 2 * 8,
                            pair / 2 * 8 + lane % 4 * 2),
                  Compact<2>(Pack<Sum, 2>{from[2 * pair], from[2 * pair + 1]}));
        });
      });
      WarpBarrier();
      FinishSubtile(epilogue, subtile,
                    {corner.batch,
                     corner.row + number / kAcross * kWarpgroupRows +
                         ThreadIndex() / kWarp % kWarps * 16,
                     corner.column + number % kAcross * kSubtileColumns});
    }
  }

  // In each pass, the warp takes the next vectors of the subtile's lines: its
  // rows, or for a transposed epilogue its columns.
  template <typename Epilogue>
  FERRITE_INLINE void FinishSubtile(const Epilogue& epilogue, U8* subtile,
                                    Corner<Index> corner) const {
    constexpr bool kTransposed = Epilogue::kIsTransposed;
    constexpr int kLines = kTransposed ? kSubtileColumns : 16;
    constexpr int kLength = kTransposed ? 16 : kSubtileColumns;
    constexpr int kLanes = Epilogue::kLanes, kSpan = kWarp * kLanes;
    constexpr int kPasses = kLines * kLength / kSpan;
    const Stretch<Index> rows = {corner.row, extents_.m},
                         columns = {corner.column, extents_.n};
    const Stretch<Index> lines = kTransposed ? columns : rows;
    const Stretch<Index> along = kTransposed ? rows : columns;
    const int start = ThreadIndex() % kWarp * kLanes;
    const auto offset = [&](int pass) {
      return start % kLength + pass * kSpan % kLength;
    };
    const auto finish = [&](int pass, auto live_at) {
      const int line = start / kLength + pass * kSpan / kLength;
      const Index i = lines.first + line, j = along.first + offset(pass);
      epilogue.code(
          corner.batch, i, j, live_at(i, j),
          Given<Sum, kLanes>{Read<Epilogue>(subtile, line, offset(pass))});
    };
    // With static sizes, this may spare the compiler a copy of that code.
    const bool has_edges = lines.extent % kLines != 0 ||
                           along.extent % kLanes != 0 || kSpan < kLength;
    if (lines.first + kLines <= lines.extent &&
        along.first + offset(kPasses - 1) + kLanes <= along.extent) {
      // Without branches, the loads of several lines are in flight together.
      Each<kPasses>([&](int pass) {
        finish(pass, [](Index, Index) { return WholeLanes<kLanes>{true}; });
      });
    } else if (has_edges && along.first + offset(0) < along.extent) {
      FERRITE_NO_UNROLL
      for (int pass = 0; pass < kPasses; ++pass) {
        finish(pass, [&](Index i, Index j) {
          return LaneRange<kLanes, Index>{0, along.extent - j,
                                          i < lines.extent};
        });
      }
    }
  }

  Extents<Index> extents_;
  TileOrder<kPipeline.cluster * kBlock.m, kBlock.n, Index> order_;
  Index steps_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_PIPELINED_GEMM_H_
