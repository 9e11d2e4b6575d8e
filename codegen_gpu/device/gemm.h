// The template for a GEMM.
//
// Shared memory is a ring of stages, each with a tile of both operands. All
// threads fill a later stage while the tensor cores work on the current one.
// The sums then leave through the same memory, so that each thread gets whole
// vectors of them.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_GEMM_H_
#define FERRITE_CODEGEN_GPU_DEVICE_GEMM_H_

#include "ferrite/codegen_gpu/device/block_scales.h"
#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/matrix_machine.h"
#include "ferrite/codegen_gpu/device/operand_tile.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/simt_accumulator.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// A block has a warpgroup for each 64 rows.
struct BlockShape {
  int m, n, k, stages;
};

template <typename Index>
struct Extents {
  Index batch, m, n, k;
};

// What an epilogue, or the code for scores, is given.
template <typename T, int N>
struct Given {
  Pack<T, N> value;
  Pack<T, 1> greatest, total;
  Pack<T, N> other;
};

template <typename Index>
struct Corner {
  Index batch, row, column;
};

// Tiles go down a band of a few rows of tiles before they go across, so those
// that run together share both operands in the cache.
template <int kRows, int kColumns, typename Index>
class TileOrder {
 public:
  FERRITE_INLINE explicit TileOrder(Extents<Index> extents)
      : batches_(extents.batch),
        down_((extents.m + kRows - 1) / kRows),
        across_((extents.n + kColumns - 1) / kColumns) {}

  FERRITE_INLINE int count() const { return batches_ * down_ * across_; }

  FERRITE_INLINE Corner<Index> operator[](int number) const {
    constexpr int kBand = 2048 / kRows;
    const int tile = number % (down_ * across_);
    const int top = tile / across_ / kBand * kBand;
    const int height = Smaller(down_ - top, kBand);
    const int within = tile - top * across_;
    return {number / (down_ * across_), Index{top + within % height} * kRows,
            Index{within / height} * kColumns};
  }

 private:
  int batches_, down_, across_;
};

template <typename T, BlockShape kBlock, typename Index>
class GemmTemplate {
 public:
  FERRITE_INLINE explicit GemmTemplate(Extents<Index> extents)
      : depth_(extents.k) {
    const Corner<Index> corner =
        TileOrder<kBlock.m, kBlock.n, Index>(extents)[BlockIndex()];
    batch_ = corner.batch;
    rows_ = {corner.row, extents.m};
    columns_ = {corner.column, extents.n};
  }

  template <typename Scales, typename A, typename B, typename Epilogue>
  FERRITE_INLINE void Multiply(const Scales& scales, const A& a, const B& b,
                               const Epilogue& epilogue) const {
    using ATile = OperandTile<typename Factors<T>::A, kBlock.m, kBlock.k,
                              A::kIsTransposed>;
    using BTile = OperandTile<typename Factors<T>::B, kBlock.n, kBlock.k,
                              B::kIsTransposed>;
    U8* const memory = AlignedSharedMemory();
    const auto stage = [&](Index step) {
      return memory + static_cast<U32>(step) % kBlock.stages *
                          (ATile::kBytes + BTile::kBytes);
    };
    const Index steps = (depth_ + kBlock.k - 1) / kBlock.k;
    const auto fill = [&](Index step) {
      if (step < steps) {
        const Stretch<Index> depth = {step * kBlock.k, depth_};
        ATile(stage(step)).template Fill<kThreads>(a, batch_, rows_, depth);
        BTile(stage(step) + ATile::kBytes)
            .template Fill<kThreads>(b, batch_, columns_, depth);
      }
      CommitCopies();
    };

    auto sums = [] {
      if constexpr (kOnCores) {
        return Fragment<T, kBlock.n>();
      } else {
        return SimtAccumulator<ATile, BTile>();
      }
    }();
    sums.Clear();
    FERRITE_NO_UNROLL
    for (int step = 0; step < kAhead; ++step) fill(step);
    FERRITE_NO_UNROLL
    for (Index step = 0; step < steps; ++step) {
      WaitForCopies<kAhead - 1>();
      Barrier();
      const ATile rows(stage(step));
      const BTile columns(stage(step) + ATile::kBytes);
      // Filling overlaps with a multiplication: the last one, or else this one.
      if constexpr (kLag > 0 || !kOnCores) fill(step + kAhead);
      if constexpr (kOnCores) {
        const Corner<Index> corner = {batch_, rows_.first + WarpgroupTop(),
                                      columns_.first};
        sums.Multiply(
            rows, WarpgroupTop(), columns, /*adds=*/true,
            scales.template At<decltype(sums)>(corner, step * kBlock.k));
        if constexpr (kLag == 0) fill(step + kAhead);
        sums.template Wait<kLag>();
      } else {
        sums.Add(rows, columns);
      }
    }
    if constexpr (kOnCores) sums.Wait();
    Barrier();
    Finish(sums, epilogue, reinterpret_cast<Sum*>(memory));
  }

 private:
  using Sum = typename Factors<T>::Sum;
  static constexpr bool kOnCores = Factors<T>::kSuitCores;
  static constexpr int kThreads = kBlock.m / kWarpgroupRows * kWarpgroupThreads;
  // With enough stages, one multiplication is still running as the next starts.
  static constexpr int kLag = kOnCores && kBlock.stages > 3 ? 1 : 0;
  static constexpr int kAhead = kBlock.stages - 1 - kLag;

  template <typename Sums, typename Epilogue>
  FERRITE_INLINE void Finish(const Sums& sums, const Epilogue& epilogue,
                             Sum* memory) const {
    constexpr bool kTransposed = Epilogue::kIsTransposed;
    constexpr int kLanes = Epilogue::kLanes;
    constexpr int kLength = kTransposed ? kBlock.m : kBlock.n;
    constexpr int kLines = kTransposed ? kBlock.n : kBlock.m;
    // This padding spreads a warp's stores over all banks.
    constexpr int kPitch = kLength + (kTransposed ? 4 : 8);
    if constexpr (!kOnCores) {
      sums.ForEach([&](int row, int column, Sum sum) {
        memory[kTransposed ? column * kPitch + row : row * kPitch + column] =
            sum;
      });
    } else {
      FERRITE_UNROLL
      for (int i = 0; i < Sums::kCount; i += 2) {
        const int row = WarpgroupTop() + Sums::Row(Sums::HalfOf(i));
        const int column = Sums::Column(i);
        if constexpr (kTransposed) {
          memory[column * kPitch + row] = sums.sums[i];
          memory[(column + 1) * kPitch + row] = sums.sums[i + 1];
        } else {
          WriteAs(memory + row * kPitch + column,
                  Compact<2>(Pack<Sum, 2>{sums.sums[i], sums.sums[i + 1]}));
        }
      }
    }
    Barrier();

    constexpr int kAcross = kLength / kLanes;
    constexpr int kDown = kThreads / kAcross;
    constexpr int kBatch = Smaller(kLines / kDown, 4);
    const Stretch<Index> lines = kTransposed ? columns_ : rows_;
    const Stretch<Index> along = kTransposed ? rows_ : columns_;
    const int offset = ThreadIndex() % kAcross * kLanes;
    const auto finish = [&](int line, auto live) {
      epilogue.code(batch_, lines.first + line, along.first + offset, live,
                    Given<Sum, kLanes>{Unpack(ReadAs<Packed<Sum, kLanes>>(
                        memory + line * kPitch + offset))});
    };
    // Without branches, the loads of several lines are in flight together.
    if (lines.first + kLines <= lines.extent &&
        along.first + kLength <= along.extent) {
      FERRITE_NO_UNROLL
      for (int first = ThreadIndex() / kAcross; first < kLines;
           first += kBatch * kDown) {
        FERRITE_UNROLL
        for (int i = 0; i < kBatch; ++i)
          finish(first + i * kDown, WholeLanes<kLanes>{true});
      }
      return;
    }
    FERRITE_NO_UNROLL
    for (int line = ThreadIndex() / kAcross;
         line < kLines && lines.first + line < lines.extent; line += kDown) {
      finish(line,
             LaneRange<kLanes, Index>{0, along.extent - along.first - offset});
    }
  }

  Index depth_;
  Index batch_;
  Stretch<Index> rows_, columns_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_GEMM_H_
