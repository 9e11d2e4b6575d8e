#include "ferrite/scheduler/rewrite/mixed_order.h"

#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(MixedOrderTest, EachStripLeavesPartialResultsForTheColumns) {
  EXPECT_EQ(Rewritten(CutIntoStrips, R"(
b0: input f32[4096, 1024] b1: output f32[4096] b2: output f32[1024]
loops [4096] reducing [1024]
  v0 = f32 load b0[1024*i0 + i1]
  v1 = f32 reduce_max v0
  v2 = f32 result 0 of v1
  f32 store b1[i0], v2
  v4 = f32 reduce_sum v0 by column
  v5 = f32 result 0 of v4
  f32 store b2[i1], v5
)",
                      kTestCpu),
            R"(
b3: temporary f32[32, 1024]
# lanes along i2
loops [32, 128] in strips up to 1024 wide, reducing [1024]
  v0 = f32 load b0[131072*i0 + 1024*i1 + i2]
  v1 = f32 reduce_max v0
  v2 = f32 result 0 of v1
  f32 store b1[128*i0 + i1], v2
  v4 = f32 reduce_sum v0 by column
  v5 = f32 result 0 of v4
  f32 store b3[1024*i0 + i2], v5
loops [1024] reducing [32]
  v0 = f32 load b3[i0 + 1024*i1]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b2[i0], v2
)");
}

}  // namespace
}  // namespace ferrite
