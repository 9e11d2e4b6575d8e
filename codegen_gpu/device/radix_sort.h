// The kernels of a radix sort, as scheduler/plan/kernel.h describes them.
//
// Each digit takes one sweep. A block ranks a tile of words, and *looks back*
// at the counts of the tiles before it to learn where they go.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_RADIX_SORT_H_
#define FERRITE_CODEGEN_GPU_DEVICE_RADIX_SORT_H_

#include "ferrite/codegen_gpu/device/arithmetic.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/memory.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// The key has kDigits bytes, from kFirstBit on. A block has a thread for each
// value of a digit, with kOwn words each.
template <int kFirstBit, int kDigits, int kOwn>
class RadixSorter {
 public:
  FERRITE_INLINE RadixSorter(const U64* from, U64* to, U64* tables, I64 length,
                             I64 rows, I64 digit)
      : from_(from),
        to_(to),
        tables_(tables),
        length_(length),
        rows_(rows),
        tiles_((length + kTile - 1) / kTile),
        digit_(digit) {}

  FERRITE_INLINE void ClearTables() const {
    FERRITE_UNROLL
    for (int digit = 0; digit < kDigits; ++digit) {
      Progress(digit, BlockIndex()) = 0;
      if (BlockIndex() % tiles_ == 0) Total(digit, BlockIndex() / tiles_) = 0;
    }
    if (BlockIndex() == 0) tables_[ThreadIndex()] = 0;
  }

  FERRITE_INLINE void CountDigits() const {
    FERRITE_SHARED U32 counts[kDigits][kValues];
    FERRITE_UNROLL
    for (int digit = 0; digit < kDigits; ++digit)
      counts[digit][ThreadIndex()] = 0;
    const Tile tile = TileAt(BlockIndex());
    const auto words = Fetch(tile);
    Barrier();
    FERRITE_UNROLL
    for (int i = 0; i < kOwn; ++i) {
      FERRITE_UNROLL
      for (int digit = 0; digit < kDigits; ++digit) {
        if (Slot(i) < tile.size)
          FetchAdd(&counts[digit][ValueOf(words[i], digit)], 1U);
      }
    }
    Barrier();
    FERRITE_UNROLL
    for (int digit = 0; digit < kDigits; ++digit) {
      if (const U64 count = counts[digit][ThreadIndex()]; count > 0)
        FetchAdd(&Total(digit, tile.row), count);
    }
  }

  FERRITE_INLINE void Distribute() const {
    FERRITE_SHARED U32 ticket;
    // How many words of each value a warp has, and later where those start.
    FERRITE_SHARED U16 starts[kWarps][kValues];
    // What takes a place in the sorted tile to one in the row.
    FERRITE_SHARED U32 shifts[kValues];
    FERRITE_SHARED U64 sorted[kTile];
    const int value = ThreadIndex(), warp = ThreadIndex() / kWarp;

    // Tiles are taken in order, so none waits for one that has not started.
    if (value == 0) ticket = FetchAdd(tables_ + digit_, U64{1});
    for (auto& counts : starts) counts[value] = 0;
    Barrier();
    const Tile tile = TileAt(ticket);
    const auto words = Fetch(tile);
    const U64 total = Total(digit_, tile.row);
    const auto ranks = Generate<kOwn>([&](int i) {
      return RankInWarp(ValueOf(words[i], digit_), starts[warp]);
    });
    Barrier();

    U32 count = 0;
    for (auto& counts : starts) count += counts[value];
    // What fills the last tile up is sorted last, and no tile looks back at it.
    volatile U64& progress = Progress(digit_, ticket);
    const bool is_first = ticket % tiles_ == 0;
    progress = (is_first ? kThrough : kOwnOnly) | count;
    const U64 both = SumOfEarlierThreads(total << 16 | count);
    const U32 start = both & 0xffff;
    U32 next = start;
    for (auto& counts : starts) {
      const U32 own = counts[value];
      counts[value] = next;
      next += own;
    }
    Barrier();
    FERRITE_UNROLL
    for (int i = 0; i < kOwn; ++i)
      sorted[starts[warp][ValueOf(words[i], digit_)] + ranks[i]] = words[i];

    const U64 before = is_first ? 0 : CountBefore(&progress);
    progress = kThrough | (before + count);
    shifts[value] = (both >> 16) + before - start;
    Barrier();
    FERRITE_UNROLL
    for (U32 i = 0; i < kOwn; ++i) {
      if (const U32 slot = i * kValues + ThreadIndex(); slot < tile.size) {
        const U64 word = sorted[slot];
        to_[tile.row * length_ + (shifts[ValueOf(word, digit_)] + slot)] = word;
      }
    }
  }

 private:
  static constexpr int kValues = 256, kWarps = kValues / kWarp;
  static constexpr int kTile = kValues * kOwn;
  // A tile's progress is zero, or one of these above a count: its own, or that
  // of all the row's tiles up to it.
  static constexpr U64 kOwnOnly = U64{1} << 62, kThrough = U64{1} << 63;

  struct Tile {
    I64 row, start;
    U32 size;
  };
  FERRITE_INLINE Tile TileAt(U32 number) const {
    const I64 start = I64{number % tiles_} * kTile;
    return {number / tiles_, start,
            static_cast<U32>(Smaller(length_ - start, I64{kTile}))};
  }

  // The tables have lines with an entry for each value: one line of tickets,
  // and then for each digit a line for each row and one for each tile.
  FERRITE_INLINE U64& Total(int digit, I64 row) const {
    return tables_[(1 + digit * rows_ * (1 + tiles_) + row) * kValues +
                   ThreadIndex()];
  }
  FERRITE_INLINE U64& Progress(int digit, U32 tile) const {
    return Total(digit, rows_ + tile);
  }

  FERRITE_INLINE static U32 ValueOf(U64 word, int digit) {
    return static_cast<U32>(word >> (kFirstBit + 8 * digit)) % kValues;
  }

  // A warp has a stretch of the tile, and takes neighbouring words together.
  FERRITE_INLINE static U32 Slot(int i) {
    return (ThreadIndex() / kWarp * kOwn + i) * kWarp + ThreadIndex() % kWarp;
  }
  FERRITE_INLINE Pack<U64, kOwn> Fetch(const Tile& tile) const {
    const U64* const words = from_ + tile.row * length_ + tile.start;
    return Generate<kOwn>(
        [&](int i) { return Slot(i) < tile.size ? words[Slot(i)] : ~U64{0}; });
  }

  // How many earlier words of the warp have this value. It counts this one.
  FERRITE_INLINE static U32 RankInWarp(U32 value, U16* counts) {
    U32 peers = ~0U;
    FERRITE_UNROLL
    for (U32 bit = 1; bit < kValues; bit *= 2) {
      const bool is_set = (value & bit) != 0;
      peers &= Ballot(is_set) ^ (is_set ? 0 : ~0U);
    }
    const int lane = ThreadIndex() % kWarp, leader = LowestBit(peers);
    U32 earlier = 0;
    if (lane == leader) {
      earlier = counts[value];
      counts[value] = earlier + CountBits(peers);
    }
    WarpBarrier();
    return ShuffleWord(earlier, leader) + CountBits(peers & ((1U << lane) - 1));
  }

  FERRITE_INLINE static U64 SumOfEarlierThreads(U64 own) {
    FERRITE_SHARED U64 totals[kWarps];
    const int lane = ThreadIndex() % kWarp;
    U64 sum = own;
    FERRITE_UNROLL
    for (int distance = 1; distance < kWarp; distance *= 2) {
      const U64 earlier = Shuffle(sum, (lane - distance) & (kWarp - 1));
      if (lane >= distance) sum += earlier;
    }
    if (lane == kWarp - 1) totals[ThreadIndex() / kWarp] = sum;
    Barrier();
    for (int warp = 0; warp < ThreadIndex() / kWarp; ++warp)
      sum += totals[warp];
    return sum - own;
  }

  FERRITE_INLINE static U64 CountBefore(const volatile U64* progress) {
    U64 count = 0, seen = 0;
    while (seen < kThrough) {
      progress -= kValues;
      do {
        seen = *progress;
      } while (seen == 0);
      count += seen % kOwnOnly;
    }
    return count;
  }

  const U64* const from_;
  U64* const to_;
  U64* const tables_;
  const I64 length_, rows_;
  const U32 tiles_;  // in a row
  const int digit_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_RADIX_SORT_H_
