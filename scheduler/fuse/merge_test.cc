#include "ferrite/scheduler/fuse/merge.h"

#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/scheduler/device_rules.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

absl::StatusOr<Nest> Merged(std::string_view consumer) {
  const NestProgram program = ProgramOf(absl::StrCat(R"(
b0: input f32[4, 6] b1: temporary f32[4, 6] b2: output f32[24]
loops [24]
  v0 = f32 load b0[i0]
  v1 = f32 exp v0
  f32 store b1[i0], v1
)",
                                                     consumer));
  return MergeNests(program.nests[0], program.nests[1], ContextFor(kTestCpu));
}

TEST(MergeTest, AProducerTakesTheLoopsOfItsReduction) {
  EXPECT_EQ(TextOf(Merged(R"(
loops [6] reducing [4]
  v0 = f32 load b1[i0 + 6*i1]
  v1 = f32 reduce_sum v0
  v2 = f32 result 0 of v1
  f32 store b2[i0], v2
)")
                       .value()),
            R"(
loops [6] reducing [4]
  v0 = f32 load b0[i0 + 6*i1]
  v1 = f32 exp v0
  f32 store b1[i0 + 6*i1], v1
  v3 = f32 reduce_sum v1
  v4 = f32 result 0 of v3
  f32 store b2[i0], v4
)");
}

TEST(MergeTest, AConsumerOfOtherElementsIsRefused) {
  EXPECT_THAT(Merged(R"(
loops [24]
  v0 = f32 load b1[23 - i0]
  f32 store b2[i0], v0
)")
                  .status()
                  .message(),
              testing::HasSubstr("in other iterations"));
}

}  // namespace
}  // namespace ferrite
