// The sums of a product that has no tensor cores, spread over a whole block.
//
// Each thread has 8 of the rows and a sixteenth of the columns, so that it
// makes many products of each element that it reads.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_SIMT_ACCUMULATOR_H_
#define FERRITE_CODEGEN_GPU_DEVICE_SIMT_ACCUMULATOR_H_

#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/tile.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// It stands in for a Fragment. A and B are OperandTiles.
template <typename A, typename B>
class SimtAccumulator {
 public:
  using Sum = typename A::Element;

  FERRITE_INLINE void Clear() {
    FERRITE_UNROLL
    for (int i = 0; i < kRows * kColumns; ++i) sums_[i] = 0;
  }

  FERRITE_INLINE void Add(const A& a, const B& b) {
    FERRITE_UNROLL
    for (int k = 0; k < A::kDeep; k += kLanes) {
      const auto rows = Generate<kRows / kLanes>(
          [&](int i) { return Square<kDown>(a, Down(), i * kLanes, k); });
      FERRITE_UNROLL
      for (int first = 0; first < kColumns; first += kLanes) {
        const auto columns = Square<kAcross>(b, Across(), first, k);
        FERRITE_UNROLL
        for (int step = 0; step < kLanes; ++step) {
          FERRITE_UNROLL
          for (int i = 0; i < kRows * kLanes; ++i) {
            const int row = i / kLanes, column = i % kLanes;
            Sum& sum = sums_[row * kColumns + first + column];
            sum =
                MultiplyAdd(rows.lanes[row / kLanes].lanes[row % kLanes][step],
                            columns.lanes[column][step], sum);
          }
        }
      }
    }
  }

  // Calls `visit(row, column, sum)`.
  template <typename Visit>
  FERRITE_INLINE void ForEach(const Visit& visit) const {
    FERRITE_UNROLL
    for (int i = 0; i < kRows * kColumns; ++i) {
      visit(Place<A, kDown>(Down(), i / kColumns),
            Place<B, kAcross>(Across(), i % kColumns), sums_[i]);
    }
  }

 private:
  static constexpr int kLanes = A::kLanes;
  // A thread's share, and the threads along each axis.
  static constexpr int kRows = 8;
  static constexpr int kAcross = 16;
  static constexpr int kColumns = B::kOwnExtent / kAcross;
  static constexpr int kDown = A::kOwnExtent / kRows;

  // A warp is 4 threads down by 8 across.
  FERRITE_INLINE static int Down() {
    return ThreadIndex() / 64 * 4 + ThreadIndex() / 8 % 4;
  }
  FERRITE_INLINE static int Across() {
    return ThreadIndex() / 32 % 2 * 8 + ThreadIndex() % 8;
  }

  // Where a thread's row or column i lies. It reads whole chunks of a
  // transposed tile.
  template <typename Tile, int kThreads>
  FERRITE_INLINE static int Place(int thread, int i) {
    return Tile::kIsTransposed
               ? (thread + i / kLanes * kThreads) * kLanes + i % kLanes
               : thread + i * kThreads;
  }

  // kLanes of those from `first` on, each with as many steps along K.
  template <int kThreads, typename Tile>
  FERRITE_INLINE static auto Square(const Tile& tile, int thread, int first,
                                    int k) {
    const auto chunks = Generate<kLanes>([&](int i) {
      const void* chunk =
          Tile::kIsTransposed
              ? tile.At(Place<Tile, kThreads>(thread, first), k + i)
              : tile.At(Place<Tile, kThreads>(thread, first + i), k);
      return Unpack(ReadAs<Packed<Sum, kLanes>>(chunk));
    });
    return Generate<kLanes>([&](int i) {
      return Generate<kLanes>([&](int step) {
        return Tile::kIsTransposed ? chunks[step][i] : chunks[i][step];
      });
    });
  }

  Sum sums_[kRows * kColumns];
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_SIMT_ACCUMULATOR_H_
