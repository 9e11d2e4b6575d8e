// The template for a matrix product.
//
// Shared memory is a ring of stages, each with a tile of both operands. All
// threads fill a later stage while the tensor cores work on the current one.
// The sums then leave through the same memory, so that each thread gets whole
// vectors of them.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_PRODUCT_H_
#define FERRITE_CODEGEN_GPU_DEVICE_PRODUCT_H_

#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/matrix_machine.h"
#include "ferrite/codegen_gpu/device/operand_tile.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// A block has a group of warps for each 64 rows.
struct BlockShape {
  int rows, columns, depth, stages;
};

template <typename Index>
struct Extents {
  Index batches, rows, columns, depth;
};

// What the code for results or scores is given.
template <typename T, int N>
struct Given {
  Pack<T, N> value;
  Pack<T, 1> greatest, total;
};

template <typename T, BlockShape kBlock, typename Index>
class ProductTemplate {
 public:
  // Blocks go down a band of a few rows of tiles before they go across, so
  // those that run together share both operands in the cache.
  FERRITE_INLINE explicit ProductTemplate(Extents<Index> extents)
      : depth_(extents.depth) {
    constexpr int kBand = 2048 / kBlock.rows;
    const int down = (extents.rows + kBlock.rows - 1) / kBlock.rows;
    const int across = (extents.columns + kBlock.columns - 1) / kBlock.columns;
    const int tile = BlockIndex() % (down * across);
    const int top = tile / across / kBand * kBand;
    const int height = Smaller(down - top, kBand);
    const int within = tile - top * across;
    batch_ = BlockIndex() / (down * across);
    rows_ = {Index{top + within % height} * kBlock.rows, extents.rows};
    columns_ = {Index{within / height} * kBlock.columns, extents.columns};
  }

  template <typename Left, typename Right, typename Result>
  FERRITE_INLINE void Multiply(const Left& left, const Right& right,
                               const Result& result) const {
    using LeftTile =
        OperandTile<T, kBlock.rows, kBlock.depth, Left::kIsFlipped>;
    using RightTile =
        OperandTile<T, kBlock.columns, kBlock.depth, Right::kIsFlipped>;
    U8* const memory = AlignedSharedMemory();
    const auto stage = [&](Index step) {
      return memory + static_cast<U32>(step) % kBlock.stages *
                          (LeftTile::kBytes + RightTile::kBytes);
    };
    const Index steps = (depth_ + kBlock.depth - 1) / kBlock.depth;
    const auto fill = [&](Index step) {
      if (step < steps) {
        const Stretch<Index> depth = {step * kBlock.depth, depth_};
        LeftTile(stage(step))
            .template Fill<kThreads>(left, batch_, rows_, depth);
        RightTile(stage(step) + LeftTile::kBytes)
            .template Fill<kThreads>(right, batch_, columns_, depth);
      }
      CommitCopies();
    };

    Sums sums;
    sums.Clear();
    FERRITE_NO_UNROLL
    for (int step = 0; step < kAhead; ++step) fill(step);
    FERRITE_NO_UNROLL
    for (Index step = 0; step < steps; ++step) {
      WaitForCopies<kAhead - 1>();
      Barrier();
      // Filling overlaps with a multiplication: the last one, or else this one.
      if constexpr (kLag > 0) fill(step + kAhead);
      sums.Multiply(LeftTile(stage(step)),
                    RightTile(stage(step) + LeftTile::kBytes), /*adds=*/true);
      if constexpr (kLag == 0) fill(step + kAhead);
      sums.template Wait<kLag>();
    }
    sums.Wait();
    Barrier();
    Finish(sums, result, reinterpret_cast<Sum*>(memory));
  }

 private:
  using Sums = Fragment<T, kBlock.columns>;
  using Sum = typename Sums::Sum;
  static constexpr int kThreads = kBlock.rows / kGroupRows * kGroupThreads;
  // With enough stages, one multiplication is still running as the next starts.
  static constexpr int kLag = kBlock.stages > 3 ? 1 : 0;
  static constexpr int kAhead = kBlock.stages - 1 - kLag;
  static constexpr int kLanes = kChunkBytes / sizeof(T);

  template <typename Result>
  FERRITE_INLINE void Finish(const Sums& sums, const Result& result,
                             Sum* memory) const {
    constexpr bool kFlipped = Result::kIsFlipped;
    constexpr int kLength = kFlipped ? kBlock.rows : kBlock.columns;
    constexpr int kLines = kFlipped ? kBlock.columns : kBlock.rows;
    // This padding spreads a warp's stores over all banks.
    constexpr int kPitch = kLength + (kFlipped ? 4 : 8);
    FERRITE_UNROLL
    for (int i = 0; i < Sums::kCount; i += 2) {
      const int row = Sums::Row(Sums::HalfOf(i)), column = Sums::Column(i);
      if constexpr (kFlipped) {
        memory[column * kPitch + row] = sums.sums[i];
        memory[(column + 1) * kPitch + row] = sums.sums[i + 1];
      } else {
        *reinterpret_cast<Packed<Sum, 2>*>(memory + row * kPitch + column) =
            Compact<2>(Pack<Sum, 2>{sums.sums[i], sums.sums[i + 1]});
      }
    }
    Barrier();

    constexpr int kAcross = kLength / kLanes;
    constexpr int kDown = kThreads / kAcross;
    constexpr int kBatch = Smaller(kLines / kDown, 4);
    const Stretch<Index> lines = kFlipped ? columns_ : rows_;
    const Stretch<Index> along = kFlipped ? rows_ : columns_;
    const int offset = ThreadIndex() % kAcross * kLanes;
    const auto finish = [&](int line, auto live) {
      result.code(batch_, lines.first + line, along.first + offset, live,
                  Given<Sum, kLanes>{
                      Unpack(*reinterpret_cast<const Packed<Sum, kLanes>*>(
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

#endif  // FERRITE_CODEGEN_GPU_DEVICE_PRODUCT_H_
