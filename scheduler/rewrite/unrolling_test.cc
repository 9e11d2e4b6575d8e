#include "ferrite/scheduler/rewrite/unrolling.h"

#include <string>
#include <string_view>

#include "absl/strings/substitute.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

std::string Maximum(int window) {
  return absl::Substitute(R"(
b0: input f32[200] b1: output f32[100]
loops [100] reducing [$0]
  v0 = f32 load b0[i0 + i1]
  v1 = f32 reduce_max v0
  v2 = f32 result 0 of v1
  f32 store b1[i0], v2
)",
                          window);
}

TEST(UnrollingTest, OnlyASmallWindowIsWrittenOut) {
  EXPECT_EQ(Rewritten(UnrollWindow, Maximum(3), kTestCpu), R"(
loops [100]
  v0 = f32 load b0[i0]
  v1 = f32 load b0[i0 + 1]
  v2 = f32 maximum v0, v1
  v3 = f32 load b0[i0 + 2]
  v4 = f32 maximum v2, v3
  f32 store b1[i0], v4
)");
  EXPECT_EQ(Rewritten(UnrollWindow, Maximum(50), kTestCpu), "");
}

TEST(UnrollingTest, InterleavedChannelsAreWrittenOutForWarps) {
  constexpr std::string_view kToPlanes = R"(
b0: input f32[4096, 2] b1: output f32[2, 4096]
loops [2, 4096]
  v0 = f32 load b0[i0 + 2*i1]
  f32 store b1[4096*i0 + i1], v0
)";
  EXPECT_EQ(Rewritten(UnrollChannels, kToPlanes, kTestGpu), R"(
# lanes along i0
loops [4096]
  v0 = f32 load b0[2*i0]
  f32 store b1[i0], v0
  v2 = f32 load b0[2*i0 + 1]
  f32 store b1[i0 + 4096], v2
)");
  EXPECT_EQ(Rewritten(UnrollChannels, kToPlanes, kTestCpu), "");
}

}  // namespace
}  // namespace ferrite
