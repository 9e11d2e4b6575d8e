#include "ferrite/scheduler/rewrite/short_runs.h"

#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(ShortRunsTest, ASmallOperandIsRepeatedAlongTheRuns) {
  EXPECT_EQ(Rewritten(JoinShortRuns, R"(
b0: input f32[4096, 32, 10] b1: input f32[32] b2: output f32[4096, 32, 10]
loops [4096, 32, 10]
  v0 = f32 load b0[320*i0 + 10*i1 + i2]
  v1 = f32 load b1[i1]
  v2 = f32 mul v0, v1
  f32 store b2[320*i0 + 10*i1 + i2], v2
)",
                      kTestCpu),
            R"(
b3: temporary f32[32, 10]
loops [1, 32, 10]
  v0 = f32 load b1[i1]
  f32 store b3[10*i1 + i2], v0
loops [4096, 32, 10]
  v0 = f32 load b0[320*i0 + 10*i1 + i2]
  v1 = f32 load b3[10*i1 + i2]
  v2 = f32 mul v0, v1
  f32 store b2[320*i0 + 10*i1 + i2], v2
)");
}

TEST(ShortRunsTest, AReducedRunIsFirstMadeParallel) {
  EXPECT_EQ(Rewritten(ReduceShortRuns, R"(
b0: input f32[4096, 32, 10] b1: output f32[32]
loops [32] reducing [4096, 10]
  v0 = f32 load b0[10*i0 + 320*i1 + i2]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b1[i0], v2
)",
                      kTestCpu),
            R"(
b2: temporary f32[32, 10]
loops [32, 10] reducing [1, 4096]
  v0 = f32 load b0[10*i0 + i1 + i2 + 320*i3]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b2[10*i0 + i1], v2
loops [32] reducing [10]
  v0 = f32 load b2[10*i0 + i1]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b1[i0], v2
)");
}

}  // namespace
}  // namespace ferrite
