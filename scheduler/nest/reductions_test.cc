#include "ferrite/scheduler/nest/reductions.h"

#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(ReductionsTest, ASoftmaxBecomesAMaximumAndThenASum) {
  EXPECT_EQ(TextOf(ExpandToTwoSweeps(NestOf(R"(
b0: input f32[8] b1: output f32[]
loops [] reducing [8]
  v0 = f32 load b0[i0]
  v1 = f32 reduce_softmax v0
  v2 = f32 result 1 of v1
  f32 store b1[0], v2
)"))),
            R"(
loops [] reducing [8]
  v0 = f32 load b0[i0]
  v1 = f32 reduce_max v0
  v2 = f32 result 0 of v1
  v3 = f32 sub v0, v2
  v4 = f32 exp v3
  v5 = f32 reduce_sum v4
  v6 = f32 result 0 of v5
  f32 store b1[0], v6
)");
}

}  // namespace
}  // namespace ferrite
