#include "ferrite/scheduler/nest/access_pattern.h"

#include <vector>

#include "ferrite/scheduler/device_rules.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::ElementsAre;

TEST(AccessPatternTest, CountsABroadcastOnceAndALookupAsScattered) {
  const std::vector<AccessPattern> accesses =
      AccessPatterns(NestOf(R"(
b0: input i64[6] b1: input f32[99, 8] b2: output f32[6, 8] strides [1, 6]
loops [6, 8]
  v0 = i64 load b0[i0]
  v1 = f32 load b1[i1 + v0]
  f32 store b2[i0 + 6*i1], v1
)"),
                     ContextFor(kTestCpu));
  ASSERT_EQ(accesses.size(), 3);
  EXPECT_EQ(accesses[0].bytes, 6 * 8);
  EXPECT_THAT(accesses[0].strides, ElementsAre(1, 0));
  EXPECT_THAT(accesses[1].strides, ElementsAre(kScattered, 1));
  EXPECT_THAT(accesses[2].strides, ElementsAre(1, 6));
}

}  // namespace
}  // namespace ferrite
