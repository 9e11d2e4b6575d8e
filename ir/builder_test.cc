#include "ferrite/ir/builder.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/text/parser.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

absl::StatusOr<Graph> Returning(std::string_view expression) {
  return ParseGraph(absl::StrCat(
      "graph f(x: f32[2, 3], p: f32[n, m], q: f32[k], h: f16[3], i: i32[3], "
      "u: u8[3], big: u64[3], t: bool[3], d: f64[], j: i64[], e: f32[0, 3]) {"
      "return ",
      expression, "}"));
}

std::string Mistake(Builder builder) {
  return std::string(std::move(builder).Build().status().message());
}

TEST(BuilderTest, InfersTypes) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"h * d", "f16[3]"},
      {"i * d", "f64[3]"},
      {"u + j", "u8[3]"},
      {"t + j", "i64[3]"},
      {"j * 0.5", "f32[]"},
      {"d * 0.5", "f64[]"},
      {"u + n", "u8[3]"},
      {"t & true", "bool[3]"},
      {"exp(t)", "f32[3]"},
      {"i / u", "f32[3]"},
      {"i ** 2.0", "f32[3]"},
      {"h ** n", "f16[3]"},
      {"cast(1.5, c64)", "c64[]"},
      {"h < i", "bool[3]"},
      {"select(t, h, x)", "f32[2, 3]"},
      {"cast(0.1, f64)", "f64[]"},
      {"q + x", "f32[2, 3]"},
      {"reshape(p, [-1])", "f32[m*n]"},
      {"reshape(p, [m, -1, 1])", "f32[m, n, 1]"},
      {"concat(q, h, q)", "f32[2*k + 3]"},
      {"pad(q, 0, [k], [1])", "f32[2*k + 1]"},
      {"slice(p, 1)", "f32[n, m]"},
      // Sizes do not grow from slice to slice.
      {"slice(slice(slice(p, 0, 1, -1), 0, 1, -1), 0, 2, -3)",
       "f32[max(n - 9, 0), m]"},
      {"gather(p, i, j, axes=[0, -1])", "f32[3]"},
      {"reduce_sum(p, [-1, 0])", "f32[1, 1]"},
      {"max(full([2, 30, 4], 1.0), [0, 2], true)", "f32[1, 30, 1]"},
      {"max(e, 1)", "f32[0]"},
      {"window(e, [5, 7], [1, 1], [0, 2])", "f32[0, 2]"},
  };
  for (const auto& [expression, type] : rows) {
    const auto graph = Returning(expression);
    ASSERT_TRUE(graph.ok()) << graph.status();
    EXPECT_EQ(ToString(graph->type(graph->outputs[0].value)), type)
        << expression;
  }
}

TEST(BuilderTest, NamesTheOperatorTheTypesAndTheCause) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"x + transpose(x)",
       "add(f32[2, 3], f32[3, 2]): the extents 2 and 3 must be equal"},
      {"softmax(x, 2)",
       "softmax(f32[2, 3]): axis 2 is out of range for rank 2"},
      {"t - true", "sub(bool[3], true): not defined on bool"},
      {"x & 1", "not defined on f32"},
      {"big + i", "u64 and i32 have no common type"},
      {"select(i, x, x)", "the condition must be bool, not i32"},
      {"bitcast(x, f64)", "the bits of f32 cannot be read as f64"},
      {"i ** -1", "an integer has no negative power"},
      {"mean(i)", "needs a float, not i32"},
      {"max(e, 0)", "the reduced axis 0 must not be empty"},
      {"sum(x, [1, -1])", "axis 1 is given twice"},
      {"sum(x, axis=n)", "'axis' must be a list of constant integers"},
      {"sum(x, keepdim=1)", "'keepdim' must be true or false"},
      {"sum(x, dim=1)", "attribute"},
      {"reshape(x)", "the attribute 'shape' is missing"},
      {"reshape(x, [4, -1])", "the shape [4, -1] must hold 6 elements"},
      {"reshape(x, [-1, -1])", "only one extent may be -1"},
      {"reshape(x, [-2, -3])", "the extent -2 must not be negative"},
      {"reshape(e, [0, -1])", "the extents beside a -1 must be positive"},
      {"permute(x, [0])", "'axes' must have length 2, not 1"},
      {"broadcast(x, [3])", "[2, 3] has more axes than [3]"},
      {"window(h, [1], [1], [3])", "must lie within axis 0"},
      {"window(h, [1], [-1], [3])", "must lie within axis 0"},
      {"select_index(h, 0, 3)", "must lie within axis 0"},
      {"slide(h, 0, [2], [3], [1], [1])", "must lie within axis 0"},
      {"slide(h, 0, [1, 1], [1, 1], [1, 1], [1, 1])", "fewer than 2 axes"},
      {"strided(x, [2, 2], [3, 1], 2)", "must lie within the operand"},
      {"pad(h, h, [0], [0])", "the fill must have rank 0"},
      {"pad(h, 0, [-2], [-2])", "the extent -1 must not be negative"},
      {"concat(x, h)", "the ranks must be equal"},
      {"concat(x, e, axis=1)", "the extents of axis 0 must be equal"},
      {"concat(d, d)", "axis 0 is out of range for rank 0"},
      {"gather(x, h, axes=0)", "indices must be integers, not f16"},
      {"gather(x, i, i, axes=[1, 0])", "the axes must ascend"},
      {"embedding(e, i)", "the indexed axis 0 must not be empty"},
      {"slice(x, step=0)", "the step must not be 0"},
      {"arange(n, step=0.5)", "all integers or all constants"},
      {"group_norm(x, groups=2)", "2 groups must divide 3 channels"},
      {"layer_norm(x, x)", "has more axes than"},
      {"nll_loss(x, i)", "the target must have the shape [2]"},
      {"full([4294967296, 4294967296], 1)", "is too large"},
      {"full([1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1], 1)", "above the limit of 16"},
  };
  for (const auto& [expression, message] : rows) {
    EXPECT_THAT(Returning(expression).status().message(), HasSubstr(message))
        << expression;
  }
}

TEST(BuilderTest, RequiresWhatItCannotProve) {
  struct Row {
    std::string_view expression;
    SizeBindings good, bad;
  };
  const Row rows[] = {
      {"p + q", {{"m", 4}, {"k", 4}}, {{"m", 4}, {"k", 1}}},
      {"reshape(q, [-1, 4])", {{"k", 8}}, {{"k", 9}}},
      {"reshape(q, [n, -1])", {{"k", 0}, {"n", 1}}, {{"k", 0}, {"n", 0}}},
      {"window(q, [2], [2], [n])", {{"k", 5}, {"n", 2}}, {{"k", 4}, {"n", 2}}},
      {"window(q, [2], [1], [n])", {{"k", 0}, {"n", 0}}, {{"k", 0}, {"n", 1}}},
      {"strided(q, [2], [n])", {{"k", 4}, {"n", 3}}, {{"k", 4}, {"n", 4}}},
      {"full([n - 2], 0)", {{"n", 2}}, {{"n", 1}}},
      {"x * (n // m)", {{"n", 0}, {"m", 1}}, {{"n", 0}, {"m", 0}}},
      {"min(q)", {{"k", 1}}, {{"k", 0}}},
      {"embedding(q, i)", {{"k", 1}}, {{"k", 0}}},
  };
  for (const Row& row : rows) {
    const auto graph = Returning(row.expression);
    ASSERT_TRUE(graph.ok()) << graph.status();
    const auto holds = [&](const SizeBindings& sizes) {
      for (const Requirement& requirement : graph->requirements) {
        const auto value = requirement.expr.Evaluate(sizes);
        if (!value || *value < 0) return false;
        if (requirement.is_equality && *value != 0) return false;
      }
      return true;
    };
    EXPECT_TRUE(holds(row.good)) << row.expression;
    EXPECT_FALSE(holds(row.bad)) << row.expression;
  }
}

TEST(BuilderTest, RequiresNothingThatItCanProve) {
  for (const std::string_view expression :
       {"flip(p, [0, 1])", "flatten(p)", "softmax(p)", "slice(p, 1, 1)",
        "slice(p, 1, stop=-1)", "slice(q, step=2)", "slice(q, stop=4)",
        "slice(q, start=-4)", "strided(p, [m, n], [1, m])"}) {
    const auto graph = Returning(expression);
    ASSERT_TRUE(graph.ok()) << graph.status();
    for (const Requirement& requirement : graph->requirements) {
      ADD_FAILURE() << expression << " requires "
                    << requirement.expr.ToString();
    }
  }
}

TEST(BuilderTest, StatesARequirementOnceWithItsSource) {
  const auto graph = Returning("p + q, q * p");
  ABSL_ASSERT_OK(graph);
  ASSERT_EQ(graph->requirements.size(), 1);
  EXPECT_EQ(graph->requirements[0].reason,
            "add(f32[n, m], f32[k]): the extents m and k must be equal");
}

TEST(BuilderTest, KeepsACompositeAsOneNode) {
  Builder b("f");
  const Value x = b.Input("x", {DType::kF32, {Expr::Symbol("rows"), 64}});
  b.Output("y", b.Call("softmax", {b.Call("mul", {x, 0.125})}));
  const auto graph = std::move(b).Build();
  ABSL_ASSERT_OK(graph);
  std::vector<std::string> ops;
  for (const Node& node : graph->nodes) ops.push_back(node.op);
  EXPECT_THAT(ops, ElementsAre("input", "splat", "mul", "softmax"));
  EXPECT_EQ(graph->nodes[3].primitive, Primitive::kComposite);
  EXPECT_EQ(graph->nodes[3].GetInt("axis"), -1);
  EXPECT_THAT(graph->sizes, ElementsAre("rows"));
  EXPECT_EQ(ToString(graph->inputs[0].strides), "[64, 1]");
  EXPECT_THAT(graph->outputs[0].order, ElementsAre(0, 1));
}

TEST(BuilderTest, KeepsTheFirstMistake) {
  Builder b("f");
  const Value bad = b.Call("frobnicate", {1.5});
  EXPECT_EQ(ToString(b.type(bad)), "f32[]");
  b.SetName(bad, "bad");
  b.Output("y", b.Call("exp", {bad}));
  EXPECT_EQ(Mistake(std::move(b)),
            "frobnicate(1.5): there is no such operator");
}

TEST(BuilderTest, RefusesMisuse) {
  const struct {
    void (*misuse)(Builder& b, Value x);
    std::string_view message;
  } rows[] = {
      {[](Builder& b, Value) { b.Input("x", {}); }, "the name is taken"},
      {[](Builder& b, Value) { b.Size("x"); }, "both an input and a size"},
      {[](Builder& b, Value) { b.Input("y", {DType::kF32, {2}}, {-1}); },
       "the stride -1 must not be negative"},
      {[](Builder& b, Value) { b.Input("y", {DType::kF32, {2}}, {1, 1}); },
       "do not suit f32[2]"},
      {[](Builder& b, Value x) { b.Call("add", {x}); },
       "takes 2 operands, not 1"},
      {[](Builder& b, Value x) { b.Call("var_mean", {x}); }, "has 2 results"},
      {[](Builder& b, Value) { b.Call("exp", {Value{7, 0}}); },
       "not the result of an earlier node"},
      {[](Builder& b, Value x) { b.Call("add", {x, Expr::Symbol("n")}); },
       "the size 'n' is not declared"},
      {[](Builder& b, Value x) { b.Call("add", {x, Expr::Variable(0)}); },
       "loop variable"},
      {[](Builder& b, Value x) { b.Call("add", {x, Expr(1LL << 62) * 4}); },
       "overflows"},
      {[](Builder& b, Value) { b.Require({-b.Size("n") - 1, false, "why"}); },
       "why"},
      {[](Builder& b, Value x) { b.Output("y", x, {1, 1}); },
       "must list each axis of f32[2, 3] once"},
  };
  for (const auto& [misuse, message] : rows) {
    Builder b("f");
    misuse(b, b.Input("x", {DType::kF32, {2, 3}}));
    EXPECT_THAT(Mistake(std::move(b)), HasSubstr(message));
  }
}

}  // namespace
}  // namespace ferrite
