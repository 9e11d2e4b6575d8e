#include "ferrite/tools/cli/hints.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cli {
namespace {

using enum Hint::Kind;

std::vector<Hint> HintsOf(std::string_view text, const Target& target) {
  const SizeBindings sizes = {{"n", 512}};
  return FindHints(
      PlanOf(absl::StrCat("graph f", text), target, {.size_hints = sizes}),
      sizes);
}

TEST(HintsTest, FlagsWhatIsSlowAndNothingElse) {
  const struct {
    std::string_view text;
    std::vector<Hint::Kind> kinds;
  } cases[] = {
      {"(a: f32[n, 512], b: f32[512]) { return softmax(a + b, axis=1) }", {}},
      {"(t: f32[n, 64], i: i64[n]) { return embedding(t, i) }", {}},
      {"(a: f32[n, n], b: f32[n, n] strides [1, n]) { return a + b }",
       {kCompetingLayouts}},
      // Too small to matter.
      {"(a: f32[32, 32], b: f32[32, 32] strides [1, 32]) { return a + b }", {}},
      {R"((a: f32[64, 64, 64], b: f32[64, 64, 64], c: f32[64, 64, 64]) {
         return a + permute(b, [1, 2, 0]) + permute(c, [2, 0, 1]) })",
       {kCompetingLayouts}},
      {R"((a: f32[32, 32, 32, 32]) {
         return a + permute(a, [1, 2, 3, 0]) + permute(a, [2, 3, 0, 1]) +
                permute(a, [3, 0, 1, 2]) })",
       {kCompetingLayouts, kTooManyLayouts}},
      {"(a: f32[n, n] strides [8 * n, 8]) { return exp(a) }", {kStridedAccess}},
      {"(a: f32[n, n]) { return sum(a, axis=0) }", {kStridedReduction}},
      {"(a: f32[n, n]) { return sum(a, axis=1) }", {}},
      {"(a: f32[n, n]) { return softmax(a, axis=1) }", {}},
      // Looped for its length, as it would be if that were static.
      {"(a: f32[n, 20 * n]) { return layer_norm(a) }", {}},
      {R"((a: f32[n, n // 32, n // 16] strides [n * n, n, 1]) {
         return a - max(a, axis=[1, 2], keepdim=true) })",
       {kSymbolicRow}},
      {"(a: i32[4194304]) { return cumsum(a) }", {}},
      // A conversion, a bias, and layouts that a view reconciles.
      {"(a: f32[2, 8, 4, 4]) { return a order [0, 2, 3, 1] }", {}},
      {R"((a: f32[2, 8, 4, 4] strides [128, 1, 32, 8], b: f32[1, 8, 1, 1]) {
         return a + b order [0, 2, 3, 1] })",
       {}},
      {R"((a: f32[2, 8, 4, 4] strides [128, 1, 32, 8], b: f32[2, 4, 4, 8]) {
         return permute(a, [0, 2, 3, 1]) + b })",
       {}},
  };
  for (const Target& target : {kTestCpu, kTestGpu}) {
    for (const auto& [text, expected] : cases) {
      std::vector<Hint::Kind> kinds;
      std::string shown;
      for (const Hint& hint : HintsOf(text, target)) {
        kinds.push_back(hint.kind);
        shown += ToString(hint);
      }
      EXPECT_EQ(kinds, expected) << text << "\n" << shown;
    }
  }
}

TEST(HintsTest, ListsTheTensorsOfMixedLayouts) {
  const std::vector<Hint> hints = HintsOf(R"((
      nchw: f32[2, 8, 4, 4], bias: f32[1, 8, 1, 1],
      "nh\nwc": f32[2, 8, 4, 4] strides [128, 1, 32, 8]) {
    return y: nchw + "nh\nwc" + bias
  })",
                                          kTestCpu);
  ASSERT_EQ(hints.size(), 1);
  EXPECT_EQ(ToString(hints[0]),
            R"(warning: step 0 mixes the layouts of 4-D tensors:
  'nchw': f32[2, 8, 4, 4] order [0, 1, 2, 3], an input
  'nh\nwc': f32[2, 8, 4, 4] order [0, 2, 3, 1], an input
  'y': f32[2, 8, 4, 4] order [0, 1, 2, 3], written by step 0
)");
}

}  // namespace
}  // namespace ferrite::cli
