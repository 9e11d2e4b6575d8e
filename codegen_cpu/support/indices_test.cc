#include "ferrite/codegen_cpu/support/indices.h"

#include <cstdint>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cpu {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Each block as a number whose digits are its coordinates.
std::vector<int64_t> Visit(Blocks<3> block) {
  std::vector<int64_t> visited;
  for (; block.Valid(); block.Next()) {
    visited.push_back(100 * block[0] + 10 * block[1] + block[2]);
  }
  return visited;
}

TEST(IndicesTest, DivisionRoundsDown) {
  EXPECT_EQ(IndexFloorDiv(-7, 2), -4);
  EXPECT_EQ(IndexFloorDiv(-8, 2), -4);
  EXPECT_EQ(IndexMod(-7, 3), 2);
  EXPECT_EQ(IndexFloorDiv(7, 0), 0);
}

TEST(IndicesTest, ADivisorIsExactForAnyDividend) {
  constexpr int64_t kMost = INT64_MAX;
  for (const int64_t size : {int64_t{1}, int64_t{2}, int64_t{7},
                             int64_t{1} << 32, kMost / 3, kMost}) {
    const Divisor by{size};
    for (const int64_t dividend :
         {int64_t{0}, size - 1, size, kMost / size * size - 1,
          kMost / size * size, kMost}) {
      EXPECT_EQ(dividend / by, dividend / size);
      EXPECT_EQ(dividend % by, dividend % size);
    }
  }
}

TEST(IndicesTest, BlocksComeInRowMajorOrder) {
  EXPECT_THAT(Visit({{2, 2, 3}, 2, 8}), ElementsAre(2, 10, 11, 12, 100, 101));
}

TEST(IndicesTest, BlocksStopAtTheEndOfTheGrid) {
  EXPECT_THAT(Visit({{2, 2, 3}, 10, 20}), ElementsAre(111, 112));
  EXPECT_THAT(Visit({{2, 0, 3}, 0, 20}), IsEmpty());
}

}  // namespace
}  // namespace ferrite::cpu
