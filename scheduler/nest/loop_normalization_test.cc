#include "ferrite/scheduler/nest/loop_normalization.h"

#include <string>
#include <string_view>

#include "ferrite/scheduler/device_rules.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

std::string Normalized(std::string_view text) {
  return TextOf(NormalizeLoops(NestOf(text), ContextFor(kTestCpu)));
}

TEST(LoopNormalizationTest, CutsWhereAnAddressDividesAndJoinsTheRest) {
  EXPECT_EQ(Normalized(R"(
b0: input f32[4] b1: output f32[4, 3, 64]
loops [4, 3, 64]
  v0 = f32 load b0[i2 // 16]
  f32 store b1[192*i0 + 64*i1 + i2], v0
)"),
            R"(
loops [12, 4, 16]
  v0 = f32 load b0[i1]
  f32 store b1[64*i0 + 16*i1 + i2], v0
)");
}

TEST(LoopNormalizationTest, ASliceOfAWiderMatrixIsReadWithoutDivision) {
  EXPECT_EQ(Normalized(R"(
b0: input f32[6, 100] b1: output f32[240]
loops [240]
  v0 = f32 load b0[100*(i0 // 40) + i0 % 40]
  f32 store b1[i0], v0
)"),
            R"(
loops [6, 40]
  v0 = f32 load b0[100*i0 + i1]
  f32 store b1[40*i0 + i1], v0
)");
}

TEST(LoopNormalizationTest, SortsByStrideWithoutMixingParallelAndReducedLoops) {
  EXPECT_EQ(Normalized(R"(
b0: input f32[5, 3, 7] b1: output f32[7]
loops [1, 7] reducing [3, 5]
  v0 = f32 load b0[i1 + 7*i2 + 21*i3]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b1[i1], v2
)"),
            R"(
loops [7] reducing [15]
  v0 = f32 load b0[i0 + 7*i1]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b1[i0], v2
)");
}

}  // namespace
}  // namespace ferrite
