#include "ferrite/scheduler/gemm/flattening.h"

#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(FlatteningTest, AConvolutionsWindowsBecomeAddresses) {
  EXPECT_EQ(Rewritten(FlattenContraction, R"(
b0: input f32[8, 34, 32] b1: constant f32[64, 3, 32] b2: output f32[8, 32, 64]
loops [8, 32, 64] reducing [96]
  v0 = f32 load b0[1088*i0 + 32*i1 + i3]
  v1 = f32 load b1[96*i2 + i3]
  v2 = f32 dot v0, v1
  f32 store b2[2048*i0 + 64*i1 + i2], v2
)",
                      kTestCpu),
            R"(
loops [1, 256, 64] reducing [96]
  v0 = f32 load b0[32*i1 + i3 + 64*(i1 // 32)]
  v1 = f32 load b1[96*i2 + i3]
  v2 = f32 dot v0, v1
  f32 store b2[64*i1 + i2], v2
)");
}

}  // namespace
}  // namespace ferrite
