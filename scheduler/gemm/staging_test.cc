#include "ferrite/scheduler/gemm/staging.h"

#include <string>
#include <string_view>

#include "absl/strings/substitute.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

// B has gaps along both of its loops.
std::string Gemm(std::string_view m) {
  return absl::Substitute(R"(
b0: input f32[$0, 64] b1: input f32[32, 64, 3] b2: output f32[$0, 32]
loops [1, $0, 32] reducing [64]
  v0 = f32 load b0[64*i1 + i3]
  v1 = f32 load b1[192*i2 + 3*i3]
  v2 = f32 dot v0, v1
  f32 store b2[32*i1 + i2], v2
)",
                          m);
}

TEST(StagingTest, OnlyAnOperandThatManyTilesCollectIsLaidOutFirst) {
  EXPECT_EQ(Rewritten(StageSlowOperands, Gemm("8192"), kTestGpu), R"(
b3: temporary f32[1, 32, 64]
# lanes along i0
loops [2048]
  v0 = f32 load b1[3*i0]
  f32 store b3[i0], v0
loops [1, 8192, 32] reducing [64]
  v0 = f32 load b0[64*i1 + i3]
  v1 = f32 load b3[64*i2 + i3]
  v2 = f32 dot v0, v1
  f32 store b2[32*i1 + i2], v2
)");
  EXPECT_EQ(Rewritten(StageSlowOperands, Gemm("64"), kTestGpu), "");
}

// It may then be from an empty tensor, which is broadcast along M.
TEST(StagingTest, NothingIsReadForAnEmptyGemm) {
  EXPECT_THAT(Rewritten(StageSlowOperands, Gemm("m"), kTestGpu),
              testing::HasSubstr("min(m, 1)"));
}

}  // namespace
}  // namespace ferrite
