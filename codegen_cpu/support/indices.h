// Scalar arithmetic on loop counters and addresses.

#ifndef FERRITE_CODEGEN_CPU_SUPPORT_INDICES_H_
#define FERRITE_CODEGEN_CPU_SUPPORT_INDICES_H_

#include <cstdint>

namespace ferrite::cpu {

constexpr int64_t IndexMin(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t IndexMax(int64_t a, int64_t b) { return a < b ? b : a; }

// A divisor is never negative, and is zero only where a loop is empty.
constexpr int64_t IndexFloorDiv(int64_t a, int64_t b) {
  return b == 0 ? 0 : a / b - (a % b < 0);
}
constexpr int64_t IndexMod(int64_t a, int64_t b) {
  return a - IndexFloorDiv(a, b) * b;
}

// Puts one axis of a failed lookup in `lookup`, if it is out of range. Returns
// true if it is surely the cause: a negative index may count from the end.
constexpr bool BlameIndex(int64_t index, int64_t extent, int64_t* lookup) {
  if (index >= 0 && index < extent) return false;
  lookup[0] = index;
  lookup[1] = extent;
  return index >= extent || index < -extent;
}

// How far ahead to prefetch: what one core reads while it waits for memory,
// with some to spare.
inline constexpr int kPrefetchBytes = 2048;

// Part of a loop.
struct Run {
  static constexpr Run Piece(int64_t begin, int64_t length, int64_t limit) {
    return {begin, IndexMin(begin + length, limit)};
  }
  constexpr int64_t size() const { return end - begin; }

  int64_t begin, end;
};

// A positive size and its reciprocal, so that a division takes two
// multiplications. The dividend must not be negative.
class Divisor {
 public:
  constexpr explicit Divisor(int64_t value)
      : value_(value), reciprocal_(UINT64_MAX / value) {}

  friend constexpr int64_t operator/(uint64_t dividend, const Divisor& by) {
    // It is right, or 1 too low.
    const uint64_t estimate =
        static_cast<__uint128_t>(dividend) * by.reciprocal_ >> 64;
    return estimate + (dividend - estimate * by.value_ >= by.value_);
  }
  friend constexpr int64_t operator%(uint64_t dividend, const Divisor& by) {
    return dividend - dividend / by * by.value_;
  }

 private:
  uint64_t value_;
  uint64_t reciprocal_;
};

// Counts through some of the blocks of a grid, in row-major order, dividing
// only to find the first.
//
//   for (Blocks<2> block({rows, 4}, first, end); block.Valid(); block.Next()) {
//     Use(block[0], block[1]);
//   }
template <int kRank>
class Blocks {
 public:
  // `end` may lie beyond the grid.
  constexpr Blocks(const int64_t (&counts)[kRank], int64_t first, int64_t end) {
    int64_t total = 1;
    int64_t rest = first;
    for (int axis = kRank - 1; axis >= 0; --axis) {
      counts_[axis] = counts[axis];
      total *= counts[axis];
      position_[axis] = IndexMod(rest, counts[axis]);
      rest = IndexFloorDiv(rest, counts[axis]);
    }
    remaining_ = IndexMin(end, total) - first;
  }

  constexpr bool Valid() const { return remaining_ > 0; }
  constexpr int64_t operator[](int axis) const { return position_[axis]; }

  constexpr void Next() {
    --remaining_;
    Carry<kRank - 1>();
  }

 private:
  template <int kAxis>
  constexpr void Carry() {
    ++position_[kAxis];
    if constexpr (kAxis > 0) {
      if (position_[kAxis] < counts_[kAxis]) return;
      position_[kAxis] = 0;
      Carry<kAxis - 1>();
    }
  }

  int64_t counts_[kRank] = {};
  int64_t position_[kRank] = {};
  int64_t remaining_ = 0;
};

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_INDICES_H_
