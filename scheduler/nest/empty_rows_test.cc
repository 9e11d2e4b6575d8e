#include "ferrite/scheduler/nest/empty_rows.h"

#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(EmptyRowsTest, ALoadThatLeavesTheSweepNeedsARowWithPoints) {
  EXPECT_EQ(TextOf(GuardEmptyRows(NestOf(R"(
b0: input f32[4, n] b1: input f32[4, n] strides [n, 0] b2: output f32[4]
loops [4] reducing [n]
  v0 = f32 load b0[i0*n + i1]
  v1 = f32 load b1[i0*n]
  v2 = f32 mul v0, v1
  v3 = f32 reduce_sum v2
  v4 = f32 result 0 of v3
  f32 store b2[i0], v4
)"))),
            R"(
loops [4] reducing [n]
  v0 = bool n - 1 >= 0
  v1 = f32 load b0[i0*n + i1]
  v2 = f32 load b1[i0*n] if v0
  v3 = f32 mul v1, v2
  v4 = f32 reduce_sum v3
  v5 = f32 result 0 of v4
  f32 store b2[i0], v5
)");
}

}  // namespace
}  // namespace ferrite
