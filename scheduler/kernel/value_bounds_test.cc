#include "ferrite/scheduler/kernel/value_bounds.h"

#include <vector>

#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(ValueBoundsTest, FollowArithmeticUntilItMayWrapAround) {
  const std::vector<ValueBounds> bounds = BoundValues(NestOf(R"(
b0: input u8[10]
loops [10]
  v0 = u8 load b0[i0]
  v1 = i32 cast v0
  v2 = i32 index i0 - 3
  v3 = i32 mul v1, v2
  v4 = i8 cast v3
)"));
  EXPECT_THAT(bounds[3], testing::FieldsAre(-3 * 255, 6 * 255));
  EXPECT_THAT(bounds[4], testing::FieldsAre(-128, 127));
}

}  // namespace
}  // namespace ferrite
