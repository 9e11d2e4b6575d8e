// Transposition through shared memory.
//
// A tile holds kRows rows of kColumns elements. In global memory the elements
// of a row are neighbours; in a kernel, the lanes of a vector run down a
// column. It may have several such planes. All threads of the block move the
// tile between the two memories with wide accesses, and a Barrier must separate
// that from reading or writing it.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_TILE_H_
#define FERRITE_CODEGEN_GPU_DEVICE_TILE_H_

#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/memory.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// The part of a tile that lies inside its tensor.
template <typename T>
struct Window {
  T* origin;
  I64 pitch;  // in elements, from one row to the next
  int rows;
  int columns;
  I64 plane_pitch = 0;
  int planes = 1;
};

// How a tile is laid out and moved.
struct TileShape {
  int rows;
  int columns;
  int lanes;    // of the kernel's vectors
  int threads;  // of the block
  // Elements left free after each `lanes` rows, so that the vectors of a warp
  // start in different banks.
  int padding;
  // Elements in one global access.
  int width;
  Alignment alignment;
  // True if the rows follow each other in global memory without a gap. The tile
  // is then one span, which accesses may cut anywhere; otherwise `width` must
  // divide `columns`.
  bool dense;
  // True if the tensor's edge never cuts an access.
  bool whole;
  int planes = 1;  // several only if it is not dense
  // If not 0, it is dense but may have fewer columns, which it learns at run
  // time. The padding then follows each run of this many elements.
  int run = 0;
};

template <typename T, TileShape kShape>
class Tile {
 public:
  // The tile starts `offset` bytes into dynamic shared memory.
  FERRITE_INLINE explicit Tile(int offset, int columns = kShape.columns)
      : data_(SharedAt<Bits<T>>(offset)), columns_(columns) {}

  FERRITE_INLINE void Fill(const Window<const T>& window) const {
    Chunk chunks[kSteps];
    FERRITE_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      const int first = FirstElement(step);
      chunks[step] =
          Load<kShape.alignment>(Address(window, first), Inside(window, first));
    }
    FERRITE_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      const int first = FirstElement(step);
      if (first >= kShape.planes * kShape.rows * columns_) break;
      FERRITE_UNROLL
      for (int word = 0; word < kWords; ++word) {
        WriteAs(WordAddress(first, word), chunks[step].words[word]);
      }
    }
  }

  FERRITE_INLINE void Drain(const Window<T>& window) const {
    FERRITE_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      const int first = FirstElement(step);
      if (first >= kShape.planes * kShape.rows * columns_) break;
      Chunk chunk;
      FERRITE_UNROLL
      for (int word = 0; word < kWords; ++word) {
        chunk.words[word] = ReadAs<Word>(WordAddress(first, word));
      }
      Store<kShape.alignment>(Address(window, first), Inside(window, first),
                              chunk);
    }
  }

  // The vector that starts at `row`, which is a multiple of the lane count, and
  // counts on from plane to plane.
  FERRITE_INLINE auto Read(U32 row, U32 column) const {
    return Generate<kShape.lanes>(
        [&](int lane) { return FromBits<T>(At(row, lane, column)); });
  }

  template <int N>
  FERRITE_INLINE void Write(U32 row, U32 column,
                            const Pack<T, N>& value) const {
    FERRITE_UNROLL
    for (int lane = 0; lane < kShape.lanes; ++lane) {
      At(row, lane, column) = ToBits(value[lane]);
    }
  }

 private:
  using Chunk = Packed<T, kShape.width>;
  using Word = typename Chunk::Word;

  static constexpr int kElements = kShape.planes * kShape.rows * kShape.columns;
  static constexpr int kGroup =
      kShape.run > 0 ? kShape.run : kShape.lanes* kShape.columns;
  static constexpr int kWords = kShape.width / Chunk::kLanesPerWord;
  static constexpr int kSteps =
      (kElements / kShape.width + kShape.threads - 1) / kShape.threads;

  // Of this thread's chunk in `step`, counting the tile in row-major order.
  FERRITE_INLINE static int FirstElement(int step) {
    return (step * kShape.threads + ThreadIndex()) * kShape.width;
  }

  FERRITE_INLINE static int PlaneOf(int element) {
    return kShape.planes == 1 ? 0 : element / (kShape.rows * kShape.columns);
  }
  FERRITE_INLINE static int RowOf(int element) {
    return element / kShape.columns - PlaneOf(element) * kShape.rows;
  }

  template <typename Element>
  FERRITE_INLINE static Element* Address(const Window<Element>& window,
                                         int first) {
    if constexpr (kShape.dense) return window.origin + first;
    return window.origin + PlaneOf(first) * window.plane_pitch +
           RowOf(first) * window.pitch + first % kShape.columns;
  }

  template <typename Element>
  FERRITE_INLINE auto Inside(const Window<Element>& window, int first) const {
    if constexpr (kShape.dense) {
      return Before(first, window.rows * columns_);
    } else {
      return Where(
          Before(first % kShape.columns, window.columns),
          RowOf(first) < window.rows && PlaneOf(first) < window.planes);
    }
  }

  FERRITE_INLINE static auto Before(int first, int end) {
    if constexpr (kShape.whole) {
      return WholeLanes<kShape.width>{first < end};
    } else {
      return LanesWithin<kShape.width>(first, end);
    }
  }

  FERRITE_INLINE void* WordAddress(U32 first, int word) const {
    const U32 element = first + word * Chunk::kLanesPerWord;
    const U32 group = (kGroup % kShape.width == 0 ? first : element) / kGroup;
    return data_ + element + group * kShape.padding;
  }

  FERRITE_INLINE Bits<T>& At(U32 row, int lane, U32 column) const {
    if constexpr (kShape.run > 0) {
      const U32 element = (row + lane) * columns_ + column;
      return data_[element + element / kGroup * kShape.padding];
    }
    Bits<T>* const first =
        data_ + row / kShape.lanes * (kGroup + kShape.padding) + column;
    return first[lane * kShape.columns];
  }

  Bits<T>* data_;
  int columns_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_TILE_H_
