#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string Listing(std::string_view inputs, std::string_view index) {
  return ToString(
      KernelOf(absl::StrCat("graph f(t: f32[100], ", inputs,
                            ") { return gather(t, ", index, ", axes=[0]) }"),
               kTestCpu));
}

TEST(NarrowingTest, ComputedIndicesNeedNeitherChecksNorWideLanes) {
  const std::string listing =
      Listing("", "minimum(cast(cast(iota([64]), f32) * 1.7, i64) + 1, 99)");
  EXPECT_THAT(listing, Not(HasSubstr("fault")));
  EXPECT_THAT(listing, Not(HasSubstr("= i64")));
}

TEST(NarrowingTest, AnIndexIsCheckedUnlessItMustBeInRange) {
  for (const char* safe : {"clamp(i, 0, 99)", "i % 100", "cast(k, i64) // 3"})
    EXPECT_THAT(Listing("i: i64[64], k: u8[64]", safe), Not(HasSubstr("fault")))
        << safe;
  for (const char* unsafe :
       {"clamp(i, 0, 100)", "i % 101", "abs(minimum(i, 9))",
        "cast(k, i64) // 2", "cast(k + 200, i8)", "cast(clamp(x, 0, 99), i64)",
        "cast(cast(iota([64]), f32) * 1.59, i64)"})
    EXPECT_THAT(Listing("i: i64[64], k: u8[64], x: f32[64]", unsafe),
                HasSubstr("fault"))
        << unsafe;
}

}  // namespace
}  // namespace ferrite
