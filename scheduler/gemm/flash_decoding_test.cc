#include "ferrite/scheduler/gemm/flash_decoding.h"

#include <string_view>

#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(FlashDecodingTest, EachPartOfTheKeysLeavesItsMeanAndItsWeight) {
  constexpr std::string_view kAttention = R"(
b0: input f32[4, 64] b1: input f32[1024, 64] b2: output f32[4, 64]
loops [4, 64] reducing [1024, 64]
  v0 = f32 load b0[64*i0 + i3]
  v1 = f32 load b1[64*i2 + i3]
  v2 = f32 dot v0, v1 by group
  v3 = f32 load b1[64*i2 + i1]
  v4 = f32 attend 0 to v2, v3
  f32 store b2[64*i0 + i1], v4
)";
  EXPECT_EQ(Rewritten(SplitKeys, kAttention, kTestGpu), R"(
b3: temporary f32[4, 4, 64]
b4: temporary f32[4, 4]
b5: temporary f32[4, 4]
loops [4, 4, 64] reducing [256, 64]
  v0 = f32 load b0[64*i1 + i4]
  v1 = f32 load b1[16384*i0 + 64*i3 + i4]
  v2 = f32 dot v0, v1 by group
  v3 = f32 load b1[16384*i0 + i2 + 64*i3]
  v4 = f32 attend 0 to v2, v3
  f32 store b3[256*i0 + 64*i1 + i2], v4
  v6 = f32 attend 1 to v2, v3
  v7 = f32 attend 2 to v2, v3
  f32 store b4[4*i0 + i1], v6
  f32 store b5[4*i0 + i1], v7
# lanes along i1
loops [4, 64] reducing [4]
  v0 = f32 load b4[i0 + 4*i2]
  v1 = f32 load b5[i0 + 4*i2]
  v2 = f32 load b3[64*i0 + i1 + 256*i2]
  v3 = f32 reduce_max v0
  v4 = f32 result 0 of v3
  v5 = f32 sub v0, v4
  v6 = f32 exp v5
  v7 = f32 mul v1, v6
  v8 = f32 -inf
  v9 = bool eq v0, v8
  v10 = f32 0.0
  v11 = f32 select v9, v10, v7
  v12 = f32 reduce_sum v11
  v13 = f32 result 0 of v12
  v14 = bool eq v4, v8
  v15 = f32 nan 0x7fc00000
  v16 = f32 select v14, v15, v13
  v17 = f32 mul v7, v2
  v18 = f32 select v9, v10, v17
  v19 = f32 reduce_sum v18
  v20 = f32 result 0 of v19
  v21 = bool eq v16, v10
  v22 = f32 div v20, v16
  v23 = f32 select v21, v10, v22
  f32 store b2[64*i0 + i1], v23
)");
  EXPECT_EQ(Rewritten(SplitKeys, kAttention, kTestCpu), "");
}

}  // namespace
}  // namespace ferrite
