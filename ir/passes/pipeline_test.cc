#include "ferrite/ir/passes/pipeline.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Prints a graph without regard to what its values are called.
std::string Anonymous(Graph graph) {
  for (Node& node : graph.nodes) node.names.clear();
  for (GraphOutput& output : graph.outputs) output.name = "out";
  return PrintGraph(graph);
}

// `before` and `after` are bodies of a graph with the given inputs.
void Expect(absl::StatusOr<Graph> (*passes)(const Graph&),
            std::string_view inputs, std::string_view before,
            std::string_view after) {
  SCOPED_TRACE(before);
  const auto given =
      ParseGraph(absl::StrCat("graph f(", inputs, ") {", before, "}"));
  const auto expected =
      ParseGraph(absl::StrCat("graph f(", inputs, ") {", after, "}"));
  ABSL_ASSERT_OK(given);
  ABSL_ASSERT_OK(expected);
  const auto actual = passes(*given);
  ABSL_ASSERT_OK(actual);
  EXPECT_EQ(Anonymous(*actual), Anonymous(*expected));
}

TEST(DecomposeTest, SoftmaxDividesOnceForEachRow) {
  Expect(Define, "x: f32[n, 8]", "return softmax(x)", R"(
      m, s = reduce_softmax(x, 1)
      e = exp(x - m)
      return e * (1.0 / s))");
}

TEST(DecomposeTest, KeepsNamesAndTheOutermostOrigin) {
  const auto graph =
      ParseGraph("graph f(x: f32[4]) { t = -x  y = hardsigmoid(t)  return y }");
  ABSL_ASSERT_OK(graph);
  const auto prepared = Prepare(*graph);
  ABSL_ASSERT_OK(prepared);
  const std::vector<Node>& nodes = prepared->nodes;
  EXPECT_THAT(nodes[1].names, ElementsAre("t"));
  EXPECT_EQ(nodes[1].origin, "");
  EXPECT_THAT(nodes.back().names, ElementsAre("y"));
  for (size_t i = 2; i < nodes.size(); ++i) {
    EXPECT_EQ(nodes[i].origin, "hardsigmoid") << nodes[i].op;
  }
}

TEST(FoldBatchNormTest, ScalesConstantWeights) {
  constexpr std::string_view kConv =
      "y = conv(x, f32[2, 1, 2] {1, 2, 3, 4}, f32[2] {5, 6})\n";
  const auto prepared = [](std::string_view body) {
    return Anonymous(
        Prepare(
            ParseGraph(absl::StrCat("graph f(x: f32[1, 1, 9]) {", body, "}"))
                .value())
            .value());
  };
  const auto normalized = [&](std::string_view variance,
                              std::string_view also = "") {
    return prepared(absl::StrCat(
        kConv, "return batch_norm(y, f32[2] {1, 2}, f32[2] ", variance,
        ", f32[2] {6, 1}, f32[2] {1, -1}, eps=0)", also));
  };
  EXPECT_EQ(
      normalized("{4, 16}"),
      prepared("return conv(x, f32[2, 1, 2] {3, 6, 0.75, 1}, f32[2] {13, 0})"));
  // Not if that would make infinities, or a second convolution.
  EXPECT_THAT(normalized("{4, 0}"), HasSubstr("rsqrt"));
  EXPECT_THAT(normalized("{4, 16}", ", y"), HasSubstr("rsqrt"));
}

void ExpectWidened(std::string_view before, std::string_view after) {
  Expect(Prepare, "x: f16[4], y: f16[4], t: bool[4], i: i64[2]", before, after);
}

TEST(WidenTest, AChainIsRoundedOnlyAtItsEnd) {
  ExpectWidened("return (x + x) * 0.1",
                "w = cast(x, f32)  return cast((w + w) * 0.1, f16)");
  ExpectWidened("return reduce_sum(exp(x), 0)",
                "return cast(reduce_sum(exp(cast(x, f32)), 0), f16)");
}

TEST(WidenTest, AChainGoesOnThroughOperationsThatMoveData) {
  ExpectWidened("return -gather(reshape(exp(x), [2, 2]), i, axes=0)", R"(
      e = exp(cast(x, f32))
      return cast(-gather(reshape(e, [2, 2]), i, axes=0), f16))");
  ExpectWidened("return -concat(exp(x), y)", R"(
      e = exp(cast(x, f32))
      return cast(-concat(e, cast(y, f32)), f16))");
  // Only arithmetic sees a splat unrounded.
  ExpectWidened("return -select(t, exp(x), 0.1)", R"(
      e = exp(cast(x, f32))
      return cast(-select(t, e, 0.0999755859375), f16))");
}

TEST(WidenTest, RoundsBeforeCastsAndDiscontinuousOperations) {
  constexpr std::string_view kRounded = "r = cast(exp(cast(x, f32)), f16) ";
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"return cast(exp(x), f32)", "return cast(r, f32)"},
      {"return bitcast(exp(x), i16)", "return bitcast(r, i16)"},
      {"return -cast(exp(x), f16)", "return cast(-cast(r, f32), f16)"},
      {"return floor(exp(x))", "return cast(floor(cast(r, f32)), f16)"},
      {"return exp(x) < y", "return cast(r, f32) < cast(y, f32)"},
      {"_, p = reduce_argmax(exp(x), 0)  return p",
       "_, p = reduce_argmax(cast(r, f32), 0)  return p"},
  };
  for (const auto& [before, after] : rows) {
    ExpectWidened(before, absl::StrCat(kRounded, after));
  }
}

TEST(WidenTest, LeavesCopiesAlone) {
  constexpr std::string_view kCopy =
      "return pad(concat(select(t, x, y), x), 0.5, [1], [0])";
  ExpectWidened(kCopy, kCopy);
  ExpectWidened("return concat(exp(x), y)",
                "return concat(cast(exp(cast(x, f32)), f16), y)");
}

constexpr std::string_view kInputs =
    "x: f32[n, 6], c: f32[2, 3, 4], i: i32[4], s: f32[1, 1]";

TEST(SimplifyTest, Rewrites) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"return exp(x) + exp(x)", "e = exp(x)  return e + e"},
      {"return (x + nan) * (x + nan)", "a = x + nan  return a * a"},
      {"unused = i // 0  return x", "return x"},
      {"return bitcast(cast(x, f32), f32)", "return x"},
      {"return cast(x, bf16) * 1", "return cast(x, bf16)"},
      {"return concat(pad(broadcast(x, [n, 6]), 1, [0, 0], [0, 0]))",
       "return x"},
      {"return transpose(transpose(x))", "return x"},
      {"return flip(flip(x, 0), 0)", "return x"},
      {"return reshape(flatten(x), [n, 6])", "return x"},
      {"return permute(permute(c, [1, 2, 0]), [0, 2, 1])",
       "return permute(c, [1, 0, 2])"},
      {"return slice(slice(x, 1, 1, step=2), 1, 1)",
       "return window(x, [0, 3], [1, 2], [n, 2])"},
      {"return broadcast(broadcast(s, [n, 1]), [n, 6])",
       "return broadcast(s, [n, 6])"},
      {"return x * f32[] {2.5}", "return x * 2.5"},
      {"return cast(splat(300, i32, [2]), u8)", "return splat(44, u8, [2])"},
      {"return cast(splat(0.1, f32), f64)",
       "return splat(0.10000000149011612, f64)"},
      {"return cast(splat(n, i64), f32)", "return splat(n, f32)"},
      {"return 1 * (x / 1 - 0) * 1 + -0.0", "return x"},
      {"return 0 + i - 0", "return i"},
      {"return x / -8", "return x * -0.125"},
      {"return select(false, x, -x)", "return -x"},
  };
  for (const auto& [before, after] : rows)
    Expect(Prepare, kInputs, before, after);
}

TEST(SimplifyTest, LeavesWhatWouldChangeAValue) {
  for (const std::string_view body : {
           "return x + 0.0",
           "return x - -0.0",
           "return x * 0",
           "return x - x",
           "return 1 / x",
           "return x / 3",
           "return x / 7.174648137343064e-43",  // 2 ** 140 is no f32
           "return x * 0.0, x * -0.0",
           "return cast(cast(x, bf16), f32)",
           "return cast(splat(n, u8), f32)",
           "return cast(splat(-1, u64), f32)",
           "return f32[] {0x7f800001}",
           "return pad(i, 0, [1], [-1])",
           "return broadcast(broadcast(x, [1, 6]), [5, 6])",
       }) {
    Expect(Prepare, kInputs, body, body);
  }
}

TEST(TrimScansTest, DropsOnlyWhatNoResultNeeds) {
  constexpr std::string_view kInputs = "a: i32[9], b: i32[9]";
  const std::string affine = R"(
      p, h = scan(a, b, axis=0,
                  combine=graph (p: i32[], h: i32[], q: i32[], k: i32[]) {
                    return p * q, h * q + k
                  })
      return )";
  Expect(Prepare, kInputs, affine + "p", R"(
      return scan(a, axis=0,
                  combine=graph (p: i32[], q: i32[]) { return p * q }))");
  // Define leaves scans as they are.
  const auto both =
      ParseGraph(absl::StrCat("graph f(", kInputs, ") {", affine, "h }"));
  ABSL_ASSERT_OK(both);
  EXPECT_EQ(Anonymous(*Prepare(*both)), Anonymous(*Define(*both)));
}

TEST(TrimScansTest, KeepsALaterMemberAlone) {
  Expect(Prepare, "a: i32[9], b: f32[9]", R"(
      _, top = scan(a, b, axis=0,
                    combine=graph (s: i32[], x: f32[], t: i32[], y: f32[]) {
                      return s + t, maximum(x, y)
                    })
      return top)",
         R"(
      return scan(b, axis=0,
                  combine=graph (x: f32[], y: f32[]) { return maximum(x, y) }))");
}

TEST(PipelineTest, KeepsTheContractWithTheCaller) {
  Expect(Prepare, "x: f32[n, m] strides [1, n], unused: i8[k]",
         "require n >= 4  dead = exp(x)  return x order [1, 0]",
         "require n >= 4  return x order [1, 0]");
}

TEST(PipelineTest, TakesAVeryLongChain) {
  Builder builder("f");
  Value x = builder.Input("x", {DType::kBF16, {4}});
  constexpr int kLength = 20000;
  for (int i = 0; i < kLength; ++i) x = builder.Call("add", {x, x});
  builder.Output("y", x);
  const auto prepared = Prepare(*std::move(builder).Build());
  ABSL_ASSERT_OK(prepared);
  EXPECT_EQ(prepared->nodes.size(), kLength + 3);  // an input and two casts
}

TEST(PipelineTest, RefusesAnInvalidGraph) {
  Graph graph;
  graph.outputs.push_back({"y", {3, 0}, {}});
  EXPECT_THAT(Prepare(graph).status().message(), HasSubstr("output 'y'"));
}

}  // namespace
}  // namespace ferrite
