#include "ferrite/ir/testing/bounds.h"

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

// "low..high" for each element of `expression`, or just the value if it is one.
std::string BoundsOf(std::string_view expression) {
  const auto graph =
      ParseGraph(absl::StrCat("graph g() { return ", expression, " }"));
  if (!graph.ok()) return graph.status().ToString();
  const Bounds bounds = InterpretBounds(*graph, {})->front();
  std::string text;
  for (int64_t i = 0; i < bounds.low.size(); ++i) {
    absl::StrAppend(&text, i > 0 ? " " : "", FormatElement(bounds.low, i));
    if (!bounds.Get(i).is_exact()) {
      absl::StrAppend(&text, "..", FormatElement(bounds.high, i));
    }
  }
  return text;
}

TEST(BoundsTest, ExactResultsStayExact) {
  EXPECT_EQ(BoundsOf("sqrt(f32[2] {2, -0.0}) / 3"), "0.47140452 -0");
  EXPECT_EQ(BoundsOf("sum(f32[3] {0.25, -1000, 3.5})"), "-996.25");
  EXPECT_EQ(BoundsOf("exp(f32[3] {-inf, inf, nan})"), "0 inf nan");
  EXPECT_EQ(BoundsOf("argmax(f32[4] {-0.0, 0, -1, 0})"), "0");
}

TEST(BoundsTest, LeavesTheStatedFreedoms) {
  EXPECT_EQ(BoundsOf("exp2(f32[] {0})"), "0.99999976..1.0000005");
  EXPECT_EQ(BoundsOf("max(f32[2] {0, -0.0})"), "-0..0");
  EXPECT_EQ(BoundsOf("sum(f32[3] {16777215, 0.5, -1})"), "16777212..16777218");
  EXPECT_EQ(BoundsOf("sum(f32[3] {3e38, 3e38, -3e38})"), "-inf..inf");
}

TEST(BoundsTest, OnlyCloseDecisionsAreLeftOpen) {
  EXPECT_EQ(BoundsOf("exp2(f32[3] {0, 1, 2}) < 2"), "true false..true false");
  EXPECT_EQ(BoundsOf("floor(exp2(f32[2] {1, 1.5}))"), "1..2 2");
  EXPECT_EQ(BoundsOf("argmax(exp(f32[2, 2] {1, 2, 1, 1}), axis=1)"), "1 0..1");
}

TEST(BoundsTest, OneDroppedOrDoubledElementIsCaught) {
  for (const char* reduce : {"sum(y, axis=1)", "mean(y, axis=1)",
                             "var(y, axis=1)", "logsumexp(y, axis=1)"}) {
    const auto graph_of = [&](const char* rows) {
      return *ParseGraph(absl::StrCat("graph g(x: f32[16, 1001]) { y = tanh(",
                                      rows, ") return ", reduce, " }"));
    };
    const Graph right = graph_of("x");
    const std::vector<Tensor> inputs = *RandomInputs(right, {});
    const Bounds bounds = InterpretBounds(right, inputs)->front();
    const auto passes = [&](const Graph& graph) {
      return CheckWithin(Interpret(graph, inputs)->front(), bounds).ok();
    };
    EXPECT_TRUE(passes(right)) << reduce;
    EXPECT_TRUE(passes(graph_of("flip(x, axis=1)"))) << reduce;
    EXPECT_FALSE(passes(graph_of("slice(x, axis=1, stop=-1)"))) << reduce;
    EXPECT_FALSE(
        passes(graph_of("concat(x, slice(x, axis=1, stop=1), axis=1)")))
        << reduce;
  }
}

TEST(BoundsTest, TellsZerosApartButNotNans) {
  Tensor expected = *Tensor::Zeros(DType::kF32, {2});
  expected.Set(1, double{NAN});
  Tensor actual = expected;
  actual.SetBits(1, 0xffffffff);
  EXPECT_TRUE(CheckWithin(actual, Bounds(expected)).ok());
  actual.Set(0, -0.0);
  EXPECT_EQ(CheckWithin(actual, Bounds(expected)).message(),
            "1 elements of f32[2] are wrong:\n  [0] is -0, expected 0");
}

}  // namespace
}  // namespace ferrite
