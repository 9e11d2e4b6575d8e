#include "ferrite/scheduler/nest/nest_builder.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/substitute.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

// `text`, copied through a builder.
std::string Rebuilt(std::string_view text) {
  const Nest nest = NestOf(text);
  NestBuilder builder(nest.loops);
  builder.Append(nest, {});
  return TextOf(std::move(builder).Finish({}));
}

TEST(NestBuilderTest, SharesValuesAndDropsSettledMasksAndDeadCode) {
  EXPECT_EQ(Rebuilt(R"(
b0: input f32[8] b1: output f32[8]
loops [8]
  v0 = bool 7 - i0 >= 0
  v1 = f32 load b0[i0] if v0
  v2 = f32 load b0[i0]
  v3 = f32 exp v2
  v4 = f32 add v1, v2
  f32 store b1[i0], v4
)"),
            R"(
loops [8]
  v0 = f32 load b0[i0]
  v1 = f32 add v0, v0
  f32 store b1[i0], v1
)");
}

TEST(NestBuilderTest, SeesThroughAnIndexThatIsComputedExactlyInFloats) {
  const auto scaled = [](std::string_view scale) {
    return Rebuilt(absl::Substitute(R"(
b0: output i64[8]
loops [8]
  v0 = i64 index i0
  v1 = f32 cast v0
  v2 = f32 $0
  v3 = f32 mul v1, v2
  v4 = i64 cast v3
  i64 store b0[i0], v4
)",
                                    scale));
  };
  EXPECT_EQ(scaled("0.5"), R"(
loops [8]
  v0 = i64 index i0 // 2
  i64 store b0[i0], v0
)");
  EXPECT_THAT(scaled("0.3"), testing::HasSubstr("f32 mul"));
}

}  // namespace
}  // namespace ferrite
