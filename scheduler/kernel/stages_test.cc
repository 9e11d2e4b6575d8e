#include "ferrite/scheduler/kernel/stages.h"

#include <vector>

#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(StagesTest, ACostlyValueIsKeptForTheNextSweepIfThatIsAllowed) {
  const Nest nest = NestOf(R"(
b0: input f32[64] b1: output f32[64]
loops [] reducing [64]
  v0 = f32 load b0[i0]
  v1 = f32 exp v0
  v2 = f32 reduce_sum v1
  v3 = f32 result 0 of v2
  v4 = f32 div v1, v3
  f32 store b1[i0], v4
)");
  const std::vector<Reach> reach(nest.body.size(), Reach::kContiguous);
  EXPECT_EQ(CountSweeps(nest), 2);
  EXPECT_EQ(TextOf(FormStages(nest, {.enabled = true, .reach = reach}).nest),
            R"(
loops [] reducing [64]
  v0 = f32 load b0[i0]
  v1 = f32 exp v0
  v2 = f32 keep v1
  v3 = f32 reduce_sum v1
  v4 = f32 result 0 of v3
  v5 = f32 recall v2
  v6 = f32 div v5, v4
  f32 store b1[i0], v6
)");
  EXPECT_EQ(TextOf(FormStages(nest, {.reach = reach}).nest), R"(
loops [] reducing [64]
  v0 = f32 load b0[i0]
  v1 = f32 exp v0
  v2 = f32 reduce_sum v1
  v3 = f32 result 0 of v2
  v4 = f32 load b0[i0]
  v5 = f32 exp v4
  v6 = f32 div v5, v3
  f32 store b1[i0], v6
)");
}

}  // namespace
}  // namespace ferrite
