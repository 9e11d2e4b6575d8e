#include "ferrite/scheduler/gemm/split_k.h"

#include <string_view>

#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(SplitKTest, AFewTilesOfALongKAreSplitOnAGpu) {
  constexpr std::string_view kGemm = R"(
b0: input bf16[128, 65536] b1: input bf16[128, 65536] b2: output f32[128, 128]
loops [1, 128, 128] reducing [65536]
  v0 = bf16 load b0[65536*i1 + i3]
  v1 = bf16 load b1[65536*i2 + i3]
  v2 = f32 dot v0, v1
  v3 = f32 tanh v2
  f32 store b2[128*i1 + i2], v3
)";
  EXPECT_EQ(Rewritten(SplitK, kGemm, kTestGpu), R"(
b3: temporary f32[32, 128, 128]
loops [32, 128, 128] reducing [2048]
  v0 = bf16 load b0[2048*i0 + 65536*i1 + i3]
  v1 = bf16 load b1[2048*i0 + 65536*i2 + i3]
  v2 = f32 dot v0, v1
  f32 store b3[16384*i0 + 128*i1 + i2], v2
# lanes along i0
loops [16384] reducing [32]
  v0 = f32 load b3[i0 + 16384*i1]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  v3 = f32 tanh v2
  f32 store b2[i0], v3
)");
  EXPECT_EQ(Rewritten(SplitK, kGemm, kTestCpu), "");
}

}  // namespace
}  // namespace ferrite
