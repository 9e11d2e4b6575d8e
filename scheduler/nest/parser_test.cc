#include "ferrite/scheduler/nest/parser.h"

#include <string>
#include <string_view>
#include <utility>

#include "ferrite/ir/control.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::HasSubstr;

TEST(NestParserTest, EachInstructionPrintsBackAsItWasWritten) {
  constexpr std::string_view kText = R"(b0: input f32[n, 8] strides [1, n]
b1: input i64[n]
b2: constant bf16[4]
b3: temporary u64[n, 8]
b4: output f32[n, 8]
loops [n, 8]
  v0 = i64 load b1[i0]
  v1 = i64 index n
  v2 = bool le v1, v0
  bool fault 1 if v2, v0, v1
  v4 = bool i1 - 2 >= 0
  v5 = f32 load b0[i1*n + v0] if v4
  v6 = f32 -inf
  v7 = f32 nan 0xffc00001
  v8 = f32 select v4, v6, v7
  f32 update b4[8*i0 + i1 // 2], v8 if v4
loops [n] reducing [8]
  v0 = f32 load b0[i1*n + i0]
  v1 = f32 scan v0 with {v2 = f32 2.0; v3 = f32 fma v0, v2, v1; v3}
  v2 = f32 prefix 0 of v1
  f32 add in order b4[8*i0], v2
loops [3, min(-4*i0 + 10, 4)] in strips up to 8 wide, reducing [8]
  v0 = f32 load b0[i2*n + i1]
  v1 = f32 reduce_moments v0 by column
  v2 = f32 result 1 of v1
  f32 store b4[i2], v2
loops [n, 2] reducing [4, 4]
  v0 = bf16 load b2[i3]
  v1 = f32 dot v0, v0 by group
  v2 = f32 attend 0 to v1, v0
  f32 store b4[8*i0 + i1], v2
sort n rows of 8, keeping 3
  v0 = u64 load b3[0]
  u64 store b3[0]
call "my function"
  v0 = i64 load b1[0]
)";
  const auto program = ParseNests(kText);
  ASSERT_TRUE(program.ok()) << program.status();
  EXPECT_EQ(ToString(*program), kText);
}

TEST(NestParserTest, ReadsWhatFusionMakesOfRandomGraphs) {
  for (int seed = 0; seed < 200; ++seed) {
    const Graph graph = MakeRandomProgram(seed)->graph;
    if (HasControl(graph)) continue;  // It has a program for each segment.
    for (const Target& target : {kTestCpu, kTestGpu}) {
      const std::string text = *PrintAfter("fuse", graph, target);
      const auto program = ParseNests(text);
      ASSERT_TRUE(program.ok()) << program.status() << "\n" << text;
      ASSERT_EQ(ToString(*program), text) << "seed " << seed;
    }
  }
}

TEST(NestParserTest, AnErrorHasItsPlace) {
  const std::pair<const char*, const char*> kCases[] = {
      {"b1: input f32[]", "1:1: expected 'b0'"},
      {"loops [4]\n v0 = f32 neg v7", "2:15: 'v7' is not defined"},
      {"loops [4]\n v0 = f32 1\n v0 = f32 2", "3:2: 'v0' is already defined"},
      {"loops [4] v0 = f32 load x[i0]", "expected a buffer"},
      {"loop [4]", "expected an instruction"},
  };
  for (const auto& [text, message] : kCases)
    EXPECT_THAT(ParseNests(text).status().message(), HasSubstr(message));
}

}  // namespace
}  // namespace ferrite
