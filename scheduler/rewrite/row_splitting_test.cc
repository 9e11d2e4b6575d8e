#include "ferrite/scheduler/rewrite/row_splitting.h"

#include <string>

#include "absl/strings/substitute.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

std::string Sum(int rows) {
  return absl::Substitute(R"(
b0: input f32[$0, 1000000] b1: output f32[$0]
loops [$0] reducing [1000000]
  v0 = f32 load b0[1000000*i0 + i1]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b1[i0], v2
)",
                          rows);
}

TEST(RowSplittingTest, OnlyAFewRowsAreCutIntoParts) {
  EXPECT_EQ(Rewritten(SplitRows, Sum(3), kTestCpu), R"(
b2: temporary f32[3, 16]
# lanes along i2
loops [3, 16] reducing [min(-62592*i1 + 1000000, 62592)]
  v0 = f32 load b0[1000000*i0 + 62592*i1 + i2]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b2[16*i0 + i1], v2
# lanes along i1
loops [3] reducing [16]
  v0 = f32 load b2[16*i0 + i1]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b1[i0], v2
)");
  EXPECT_EQ(Rewritten(SplitRows, Sum(300), kTestCpu), "");
}

TEST(RowSplittingTest, SeveralSweepsAreSeparatedFirst) {
  EXPECT_EQ(Rewritten(SplitRows, R"(
b0: input f32[1000000] b1: output f32[1000000]
loops [] reducing [1000000]
  v0 = f32 load b0[i0]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  v3 = f32 div v0, v2
  f32 store b1[i0], v3
)",
                      kTestCpu),
            R"(
b2: temporary f32[]
loops [] reducing [1000000]
  v0 = f32 load b0[i0]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b2[0], v2
loops [1000000]
  v0 = f32 load b0[i0]
  v1 = f32 load b2[0]
  v2 = f32 div v0, v1
  f32 store b1[i0], v2
)");
}

TEST(RowSplittingTest, AScanOfIntegersLooksBackOnAGpu) {
  EXPECT_EQ(Rewritten(SplitRows, R"(
b0: input i32[16777216] b1: output i32[16777216]
loops [] reducing [16777216]
  v0 = i32 load b0[i0]
  v1 = i32 scan v0 with {v2 = i32 add v0, v1; v2}
  v2 = i32 prefix 0 of v1
  i32 store b1[i0], v2
)",
                      kTestGpu),
            R"(
# lanes along i2
loops [1, 2081] reducing [min(-8064*i1 + 16777216, 8064)]
  v0 = i32 load b0[8064*i1 + i2]
  v1 = i32 scan v0 with {v2 = i32 add v0, v1; v2}
  v2 = i32 reduce_sum v0
  v3 = i32 result 2 of v2
  v4 = i32 prefix 0 of v1
  v5 = i32 add v3, v4
  i32 store b1[8064*i1 + i2], v5
)");
}

TEST(RowSplittingTest, ARowThatIsReadBothWaysIsTransposedInParts) {
  EXPECT_EQ(Rewritten(SplitToTranspose, R"(
b0: input f32[4096, 4096] b1: output f32[4096]
loops [4096] reducing [4096]
  v0 = f32 load b0[4096*i0 + i1]
  v1 = f32 load b0[i0 + 4096*i1]
  v2 = f32 mul v0, v1
  v3 = f32 reduce_sum v2
  v4 = f32 result 0 of v3
  f32 store b1[i0], v4
)",
                      kTestCpu),
            R"(
b2: temporary f32[4096, 128] strides [1, 4096]
# lanes along i1, across i2
loops [128, 4096] reducing [32]
  v0 = f32 load b0[32*i0 + 4096*i1 + i2]
  v1 = f32 load b0[131072*i0 + i1 + 4096*i2]
  v2 = f32 mul v0, v1
  v3 = f32 reduce_sum v2
  v4 = f32 result 0 of v3
  f32 store b2[4096*i0 + i1], v4
# lanes along i0
loops [4096] reducing [128]
  v0 = f32 load b2[i0 + 4096*i1]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b1[i0], v2
)");
}

}  // namespace
}  // namespace ferrite
