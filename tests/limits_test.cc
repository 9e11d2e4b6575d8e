// The limits of docs/limits.md that hold for every graph.

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/text/parser.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::HasSubstr;

std::string Repeat(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

// Empty if the graph is read.
std::string ErrorOf(std::string_view parameters, std::string_view output) {
  return std::string(ParseGraph(absl::StrCat("graph f(", parameters,
                                             ") { return ", output, " }"))
                         .status()
                         .message());
}

TEST(LimitsTest, Rank) {
  EXPECT_EQ(ErrorOf("x: f32[" + Repeat("1,", 16) + "]", "x"), "");
  EXPECT_THAT(ErrorOf("x: f32[" + Repeat("1,", 16) + "]", "unsqueeze(x, 0)"),
              HasSubstr("rank 17 is above the limit of 16"));
}

TEST(LimitsTest, Nesting) {
  EXPECT_EQ(ErrorOf("x: f32[]", Repeat("(", 199) + "x" + Repeat(")", 199)), "");
  for (const char* opening : {"(", "-", "[", "exp(", "x ** ", "f32["}) {
    EXPECT_THAT(ErrorOf("x: f32[]", Repeat(opening, 100'000)),
                HasSubstr("may nest only 200 deep"))
        << opening;
  }
}

TEST(LimitsTest, Operations) {
  EXPECT_THAT(ErrorOf("x: f32[]", "x" + Repeat("+x", 1 << 19)),
              HasSubstr("at most 524288 operations"));
}

TEST(LimitsTest, Sizes) {
  EXPECT_EQ(ErrorOf("x: u8[2**62]", "x"), "");
  EXPECT_THAT(ErrorOf("x: f16[2**62]", "x"), HasSubstr("is too large"));
  EXPECT_THAT(ErrorOf("x: f16[0, 2**62]", "x"), HasSubstr("is too large"));
  for (const char* size :
       {"2**63", "n**1000000000000", "(n + m + k + 1)**12"}) {
    EXPECT_THAT(ErrorOf(absl::StrCat("x: f32[", size, "]"), "x"),
                HasSubstr("this size expression is too large"))
        << size;
  }
}

}  // namespace
}  // namespace ferrite
