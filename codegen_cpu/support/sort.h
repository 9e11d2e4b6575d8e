// The two kernels of a sort, as scheduler/launch/sort.h describes them.

#ifndef FERRITE_CODEGEN_CPU_SUPPORT_SORT_H_
#define FERRITE_CODEGEN_CPU_SUPPORT_SORT_H_

#include <cstdint>

#include "ferrite/codegen_cpu/support/indices.h"

namespace ferrite::cpu {

namespace internal {

inline void CopyWords(const uint64_t* from, int64_t count, uint64_t* to) {
  if (from != to) __builtin_memcpy(to, from, count * sizeof(uint64_t));
}

// Each word counts those that belong before it, which needs no branch.
inline void SortByRank(const uint64_t* from, int64_t count, uint64_t* to) {
  for (int64_t i = 0; i < count; ++i) {
    int64_t rank = 0;
    for (int64_t j = 0; j < i; ++j) rank += from[j] <= from[i];
    for (int64_t j = i + 1; j < count; ++j) rank += from[j] < from[i];
    to[rank] = from[i];
  }
}

// Sorts at most 2^32 - 1 `words`, overwriting them and `spare`, and returns the
// one of those two that holds the result.
inline uint64_t* SortWords(uint64_t* words, uint64_t* spare, int64_t count) {
  constexpr int64_t kFew = 32;
  if (count <= kFew) {
    SortByRank(words, count, spare);
    return spare;
  }
  // A radix sort, without the bytes that are all alike or in order already, as
  // positions in the low half are.
  uint64_t differing = 0;
  bool low_ascends = true;
  for (int64_t i = 1; i < count; ++i) {
    differing |= words[i] ^ words[0];
    low_ascends &= words[i - 1] << 32 <= words[i] << 32;
  }
  for (int shift = low_ascends ? 32 : 0; shift < 64; shift += 8) {
    if ((differing >> shift & 0xff) == 0) continue;
    uint32_t starts[256] = {};
    for (int64_t i = 0; i < count; ++i) ++starts[words[i] >> shift & 0xff];
    uint32_t before = 0;
    for (uint32_t& start : starts) {
      before += start;
      start = before - start;
    }
    for (int64_t i = 0; i < count; ++i)
      spare[starts[words[i] >> shift & 0xff]++] = words[i];
    uint64_t* const sorted = spare;
    spare = words;
    words = sorted;
  }
  return words;
}

// Moves the `wanted` least of `words`, and some others, to the front, and
// returns how many that is.
inline int64_t Shortlist(uint64_t* words, uint64_t* spare, int64_t count,
                         int64_t wanted) {
  const int64_t room = 2 * wanted + 8;
  if (count < 4 * room) return count;
  int64_t kept = 0;
  uint64_t limit = UINT64_MAX;
  for (int64_t i = 0; i < count; ++i) {
    if (words[i] > limit) continue;
    words[kept++] = words[i];
    if (kept < room) continue;
    CopyWords(SortWords(words, spare, kept), wanted, words);
    kept = wanted;
    limit = words[wanted - 1];
  }
  return kept;
}

// Writes the words [begin, end) of the merge of two sorted lists.
inline void MergeWords(const uint64_t* a, int64_t a_count, const uint64_t* b,
                       int64_t b_count, int64_t begin, int64_t end,
                       uint64_t* to) {
  // How many of the words before `begin` come from `a`.
  int64_t i = IndexMax(begin - b_count, 0);
  for (int64_t high = IndexMin(begin, a_count); i < high;) {
    const int64_t middle = (i + high) / 2;
    if (a[middle] <= b[begin - 1 - middle]) {
      i = middle + 1;
    } else {
      high = middle;
    }
  }
  int64_t j = begin - i;
  while (i + j < end && i < a_count && j < b_count) {
    const bool takes_b = b[j] < a[i];
    to[i + j] = takes_b ? b[j] : a[i];
    i += !takes_b;
    j += takes_b;
  }
  CopyWords(i < a_count ? a + i : b + j, end - i - j, to + i + j);
}

}  // namespace internal

class Sorter {
 public:
  Sorter(int64_t tile_words, void* const* buffers, const int64_t* sizes)
      : tile_words_(tile_words),
        length_(sizes[0]),
        count_(sizes[1]),
        run_(sizes[2]),
        words_(static_cast<uint64_t*>(buffers[0])),
        result_(static_cast<uint64_t*>(buffers[1])),
        to_(sizes[3] != 0 ? result_ : words_) {}

  void SortRuns(int64_t first_tile, int64_t end_tile) const {
    const int64_t runs = (length_ + run_ - 1) / run_;
    for (int64_t tile = first_tile; tile < end_tile && count_ > 0; ++tile) {
      const int64_t start = tile % runs * run_;
      const int64_t at = tile / runs * length_ + start;
      const int64_t kept = internal::Shortlist(
          words_ + at, result_ + at, IndexMin(run_, length_ - start), count_);
      internal::CopyWords(internal::SortWords(words_ + at, result_ + at, kept),
                          IndexMin(kept, count_), to_ + at);
    }
  }

  void MergeRuns(int64_t first_tile, int64_t end_tile) const {
    const uint64_t* const from = to_ == words_ ? result_ : words_;
    const int64_t pairs = (length_ + 2 * run_ - 1) / (2 * run_);
    const int64_t chunks =
        (IndexMin(count_, 2 * run_) + tile_words_ - 1) / tile_words_;
    for (int64_t tile = first_tile; tile < end_tile; ++tile) {
      const int64_t start = tile / chunks % pairs * 2 * run_;
      const int64_t at = tile / chunks / pairs * length_ + start;
      const int64_t a_count = Kept(start), b_count = Kept(start + run_);
      const int64_t begin = tile % chunks * tile_words_;
      const int64_t end =
          IndexMin(begin + tile_words_, IndexMin(count_, a_count + b_count));
      if (begin >= end) continue;
      internal::MergeWords(from + at, a_count,
                           from + at + IndexMin(run_, length_ - start), b_count,
                           begin, end, to_ + at);
    }
  }

 private:
  // How many sorted words the run at `start` has.
  int64_t Kept(int64_t start) const {
    return IndexMax(IndexMin(IndexMin(run_, count_), length_ - start), 0);
  }

  const int64_t tile_words_, length_, count_, run_;
  uint64_t* const words_;
  uint64_t* const result_;
  uint64_t* const to_;
};

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_SORT_H_
