#include "ferrite/ir/subgraph.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/proto/serialize.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::HasSubstr;

absl::StatusOr<Graph> ScanWith(std::string_view combiner,
                               std::string_view operands = "x") {
  return ParseGraph(absl::StrCat("graph f(x: f32[n], k: i32[n]) { return scan(",
                                 operands, ", axis=0, combine=graph ", combiner,
                                 ") }"));
}

TEST(SubgraphTest, SharedWorkIsDoneOnce) {
  const auto function = ToScalarFunction(*ParseGraph(
      "graph f(a: f32[], b: f32[]) { return exp(a) + b, exp(a) * b }"));
  ABSL_ASSERT_OK(function);
  EXPECT_EQ(function->steps.size(), 3);
  EXPECT_EQ(ToScalarFunction(ToGraph(*function)).value(), *function);
}

TEST(SubgraphTest, SurvivesBothFileForms) {
  const auto graph = ScanWith(
      "(a: bf16[], b: bf16[]) { return where(isnan(b), nan, relu(a) * 0.1 + b) "
      "}",
      "cast(x, bf16)");
  ABSL_ASSERT_OK(graph);
  const std::string text = PrintGraph(*graph);
  EXPECT_EQ(PrintGraph(ParseGraph(text).value()), text);
  EXPECT_EQ(PrintGraph(DeserializeGraph(SerializeGraph(*graph)).value()), text);
}

TEST(SubgraphTest, OneThatBreaksTheRulesIsRefusedWithTheReason) {
  const auto refused = [](std::string_view why) {
    return StatusIs(_, HasSubstr(why));
  };
  EXPECT_THAT(ScanWith("(a: f32[2], b: f32[2]) { return a + b }"),
              refused("works on scalars, not on f32[2]"));
  EXPECT_THAT(ScanWith("(a: f32[], b: f32[]) { return a + sum(b) }"),
              refused("must be pointwise, and sum is not"));
  EXPECT_THAT(ScanWith("(a: f32[], b: f32[]) { return call(a, @g, [f32[]]) }"),
              refused("must be pointwise, and call is not"));
  EXPECT_THAT(ScanWith("(a: f32[], b: f32[]) { return a + x }"),
              refused("'x' is not defined"));
  EXPECT_THAT(ScanWith("(a: f32[], b: f32[], m: size) { return a + m }"),
              refused("cannot have sizes"));
  EXPECT_THAT(ScanWith("(a: f32[]) { return a }"),
              refused("must take (f32, f32), not (f32)"));
  EXPECT_THAT(ScanWith("(a: f32[], b: f32[]) { return a < b }"),
              refused("must return (f32), not (bool)"));
  EXPECT_THAT(ScanWith("(a: i32[], b: i32[]) { return a // b }", "k"),
              refused("cannot divide integers"));
  EXPECT_THAT(ScanWith("(a: f32[], b: f32[]) { return for(a, body=graph (v: "
                       "f32[]) { return v + v }, count=2) }"),
              refused("control flow"));
}

TEST(SubgraphTest, AMalformedFunctionIsRefused) {
  const DType type = DType::kF32;
  const auto sum = ScalarFunction::Of(PointwiseOp::kAdd, type);
  ABSL_EXPECT_OK(CheckCombiner(sum, {&type, 1}));
  std::vector<ScalarFunction> broken(6, sum);
  broken[0].steps[0].operands = {0, 2};
  broken[1].steps[0].operands = {0};
  broken[2].steps[0].type = DType::kF64;
  broken[3].steps[0].op = PointwiseOp::kXor;
  broken[4].steps[0] = {.bits = ~uint64_t{0}};
  broken[5].results = {3};
  for (const ScalarFunction& function : broken)
    EXPECT_FALSE(CheckCombiner(function, {&type, 1}).ok());
}

TEST(SubgraphTest, TheInterpreterKeepsTheOrder) {
  const Graph graph = ParseGraph(R"(graph f() {
    digits = graph (a: i64[], x: i64[], b: i64[], y: i64[]) { return a * b, x * b + y }
    _, prefixes = scan(full([7], 10), arange(7) + 1, axis=0, combine=digits)
    _, whole = reduce(full([7], 10), arange(7) + 1, axis=0, combine=digits)
    return prefixes, whole, cumsum(bool[3] {true, true, false}),
           i64[7] {1, 12, 123, 1234, 12345, 123456, 1234567}, i64[] {1234567}, i64[3] {1, 2, 2}
  })")
                          .value();
  const auto outputs = Interpret(graph, {}).value();
  for (int i = 0; i < 3; ++i) EXPECT_EQ(outputs[i], outputs[i + 3]) << i;
}

}  // namespace

}  // namespace ferrite
