#include "ferrite/frontends/onnx/specialize.h"

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/testing.h"
#include "ferrite/frontends/onnx/translator.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/printer.h"
#include "ferrite/ir/verifier.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::onnx {
namespace {

using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

absl::StatusOr<Graph> Import(const Model& model,
                             const InputValues& values = {}) {
  FERRITE_RETURN_IF_ERROR(CheckSupport(model));
  FERRITE_ASSIGN_OR_RETURN(Graph graph, Specialize(model, {}, values));
  FERRITE_RETURN_IF_ERROR(Verify(graph));
  return graph;
}

// The text of the model's graph, or of its error.
std::string Text(const Model& model, const InputValues& values = {}) {
  const absl::StatusOr<Graph> graph = Import(model, values);
  return graph.ok() ? PrintGraph(*graph)
                    : std::string(graph.status().message());
}

absl::StatusOr<std::vector<Tensor>> Outputs(const Model& model,
                                            std::string_view input,
                                            const SizeBindings& sizes = {}) {
  FERRITE_ASSIGN_OR_RETURN(const Graph graph, Import(model));
  return Interpret(graph, std::array{Evaluate(input)}, sizes);
}

auto Gives(std::string_view expression) {
  return IsOkAndHolds(ElementsAre(Evaluate(expression)));
}

Setting Subgraph(Body body) {
  return std::make_shared<const Body>(std::move(body));
}

TEST(ShapesTest, ArithmeticOnShapesLeavesOnlyAView) {
  const Model model =
      MakeModel(17, "x: f32[batch, length, 12]",
                {Let("first", "i64[1] {0}"), Let("last", "i64[1] {-1}"),
                 Let("heads", "i64[1] {3}"), MakeStep("shape = Shape(x)"),
                 MakeStep("leading = Slice(shape, first, last)"),
                 MakeStep("rows = ReduceProd(leading)"),
                 MakeStep("width = Gather(shape, last)"),
                 MakeStep("each = Div(width, heads)"),
                 MakeStep("target = Concat(rows, heads, each)", {{"axis", 0}}),
                 MakeStep("y = Reshape(x, target)")},
                {"y"});
  EXPECT_EQ(Text(model), R"(graph model(x: f32[batch, length, 12]) {
  y: f32[batch*length, 3, 4] = reshape(x, shape=[batch*length, 3, 4])
  return y
}
)");
}

TEST(ShapesTest, ComparisonsOfSizesAreProved) {
  const Model model =
      MakeModel(17, "x: f32[n, 1]",
                {Let("keep", "i64[] {-1}"), Let("one", "i64[] {1}"),
                 Let("tail", "i64[1] {-1}"), MakeStep("shape = Shape(x)"),
                 MakeStep("wanted = Concat(shape, tail)", {{"axis", 0}}),
                 MakeStep("kept = Equal(wanted, keep)"),
                 MakeStep("target = Where(kept, one, wanted)"),
                 MakeStep("y = Expand(x, target)")},
                {"y"});
  EXPECT_THAT(Text(model),
              AllOf(HasSubstr("y: f32[n, n, 1]"), Not(HasSubstr("require"))));
}

TEST(ShapesTest, FormulasAgreeWithIntegerArithmetic) {
  for (const char* op : {"Add", "Mul", "Div", "Mod", "Min", "Max", "Equal",
                         "Less", "GreaterOrEqual"}) {
    const auto model = [op](std::string_view input) {
      return MakeModel(
          17, input,
          {Let("offsets", "i64[3] {0, 2, 7}"), Let("three", "i64[] {3}"),
           MakeStep("n = Size(x)"), MakeStep("a = Sub(n, offsets)"),
           MakeStep(absl::StrCat("y = ", op, "(a, three)"))},
          {"y"});
    };
    for (int n = 0; n < 12; ++n) {
      const std::string x = absl::StrCat("iota([", n, "])");
      const auto expected = Outputs(model(absl::StrCat("x: i64[", n, "]")), x);
      ASSERT_TRUE(expected.ok()) << expected.status();
      EXPECT_THAT(Outputs(model("x: i64[n]"), x, {{"n", n}}),
                  IsOkAndHolds(*expected))
          << op << " " << n;
    }
  }
}

TEST(ShapesTest, ASizeCanBeData) {
  const Model model =
      MakeModel(17, "x: f32[n]",
                {MakeStep("n = Size(x)"), MakeStep("f = CastLike(n, x)"),
                 MakeStep("y = Div(x, f)")},
                {"y"});
  EXPECT_THAT(Outputs(model, "f32[2] {1, 3}", {{"n", 2}}),
              Gives("f32[2] {0.5, 1.5}"));
}

TEST(ShapesTest, SqueezeWithoutAxesChecksItsGuess) {
  const Model model =
      MakeModel(17, "x: i64[n]", {MakeStep("y = Squeeze(x)")}, {"y"});
  EXPECT_THAT(Outputs(model, "iota([2])", {{"n", 2}}), Gives("iota([2])"));
  EXPECT_THAT(Outputs(model, "iota([1])", {{"n", 1}}),
              StatusIs(_, HasSubstr("Squeeze lists no axes")));
}

TEST(SpecializeTest, FixesOnlyTheInputsThatMustBeKnown) {
  const Model model = MakeModel(
      17, "x: f32[6], shape: i64[2], axis: i64[]",
      {MakeStep("m = Reshape(x, shape)"), MakeStep("y = CumSum(m, axis)")},
      {"y"});
  EXPECT_EQ(Text(model),
            "CumSum 'y': input 1 ('axis') must be known on import, but depends "
            "on the elements of 'axis', which can be fixed then");
  const InputValues values = {{"x", *MakeData("full([6], 1.0)")},
                              {"shape", *MakeData("i64[2] {2, 3}")},
                              {"axis", *MakeData("i64[] {1}")}};
  EXPECT_THAT(Text(model, values),
              HasSubstr("graph model(x: f32[6], shape: i64[2])"));
}

TEST(SpecializeTest, AnInitializerIsAConstantEvenIfItIsAnInput) {
  Model model =
      MakeModel(11, "x: f32[2], w: f32[2]", {MakeStep("y = Add(x, w)")}, {"y"});
  model.graph.initializers = {{"w", MakeData("f32[2] {1, 2}")}};
  EXPECT_THAT(Outputs(model, "f32[2] {10, 20}"), Gives("f32[2] {11, 22}"));
}

TEST(FunctionTest, BindsAttributesAndMissingInputs) {
  Model model = MakeModel(17, "x: f32[2]",
                          {MakeStep("a = my.Leak(x)"),
                           MakeStep("y = my.Leak(a)", {{"slope", 0.25}})},
                          {"y"});
  model.functions[{"my", "Leak"}] = {
      MakeBody("v: f32[], low: f32[]",
               {MakeStep("a = LeakyRelu(v)", {{"alpha", Reference{"slope"}}}),
                MakeStep("w = Clip(a, low)")},
               {"w"}),
      {{"slope", 0.5}},
      16};
  EXPECT_THAT(Outputs(model, "f32[2] {-8, 8}"), Gives("f32[2] {-1, 8}"));
}

TEST(FunctionTest, RefusesRecursion) {
  Model model = MakeModel(17, "x: f32[2]", {MakeStep("y = my.F(x)")}, {"y"});
  model.functions[{"my", "F"}] = {model.graph, {}, 17};
  EXPECT_THAT(Text(model), HasSubstr("nest more than 64 deep"));
}

TEST(ControlFlowTest, TakesTheBranchThatAShapeDecides) {
  const auto model = [](std::string_view input) {
    return MakeModel(
        17, input,
        {Let("two", "i64[] {2}"), MakeStep("n = Size(x)"),
         MakeStep("is_two = Equal(n, two)"),
         MakeStep("y = If(is_two)",
                  {{"then_branch",
                    Subgraph(MakeBody("", {MakeStep("z = Neg(x)")}, {"z"}))},
                   {"else_branch", Subgraph(MakeBody("", {}, {"x"}))}})},
        {"y"});
  };
  EXPECT_THAT(Outputs(model("x: f32[2]"), "f32[2] {1, 2}"),
              Gives("f32[2] {-1, -2}"));
  EXPECT_THAT(Outputs(model("x: f32[1]"), "f32[1] {1}"), Gives("f32[1] {1}"));
  EXPECT_THAT(Text(model("x: f32[2]")), Not(HasSubstr("if(")));
  EXPECT_THAT(Outputs(model("x: f32[n]"), "f32[2] {1, 2}", {{"n", 2}}),
              Gives("f32[2] {-1, -2}"));
  EXPECT_THAT(Outputs(model("x: f32[n]"), "f32[1] {1}", {{"n", 1}}),
              Gives("f32[1] {1}"));
}

TEST(ControlFlowTest, RunsALoopUntilItsConditionFails) {
  const auto model = [](std::string_view last) {
    const Body body = MakeBody(
        "i: i64[], on: bool[], sum: f32[]",
        {MakeStep("more = Less(i, last)"), MakeStep("next = Add(sum, x)")},
        {"more", "next", "sum"});
    return MakeModel(
        17, "x: f32[]",
        {Let("last", last), Let("go", "bool[] {true}"),
         MakeStep("total, y = Loop(, go, x)", {{"body", Subgraph(body)}})},
        {"y"});
  };
  EXPECT_THAT(Outputs(model("i64[] {2}"), "f32[] {5}"),
              Gives("f32[3] {5, 10, 15}"));
  EXPECT_THAT(Text(model("i64[] {5000}")), HasSubstr("while("));
}

TEST(ControlFlowTest, ScansAlongAnyAxisInEitherDirection) {
  const Body body =
      MakeBody("sum: i64[], item: i64[]", {MakeStep("next = Add(sum, item)")},
               {"next", "next"});
  const Model model =
      MakeModel(17, "x: i64[1, 3]",
                {Let("zero", "i64[1] {0}"),
                 MakeStep("total, y = Scan(zero, x)",
                          {{"body", Subgraph(body)},
                           {"num_scan_inputs", 1},
                           {"scan_input_axes", Ints{1}},
                           {"scan_input_directions", Ints{1}},
                           {"scan_output_axes", Ints{-1}},
                           {"scan_output_directions", Ints{1}}})},
                {"y"});
  EXPECT_THAT(Outputs(model, "i64[1, 3] {1, 2, 4}"),
              Gives("i64[1, 3] {7, 6, 4}"));
}

TEST(ErrorTest, ListsAllTheUnsupportedOperators) {
  Model model = MakeModel(
      10, "x: f32[2]",
      {MakeStep("a = Adam(x)"), MakeStep("b = Adam(x)"),
       MakeStep("c = com.example.Relu(x)"), MakeStep("d = Clip(x)"),
       MakeStep("e = my.F(x)"),
       MakeStep("f = If(x)",
                {{"then_branch",
                  Subgraph(MakeBody("", {MakeStep("z = Pack(x)")}, {"z"}))}})},
      {"a"});
  model.functions[{"my", "F"}] = {
      MakeBody("x: f32[]", {MakeStep("y = Det(x)")}, {"y"}), {}, 17};
  EXPECT_THAT(Import(model),
              StatusIs(absl::StatusCode::kUnimplemented,
                       "unsupported operators: Adam (2 nodes), Clip of opset "
                       "10, Det, Pack, com.example.Relu"));
  model.opset = 99;
  EXPECT_THAT(Text(model), HasSubstr("of opset 99"));
}

TEST(ErrorTest, NamesTheNodeAndTheCause) {
  const std::pair<Step, const char*> cases[] = {
      {MakeStep("y = Relu(z)"), "Relu 'y': 'z' is not defined"},
      {MakeStep("x = Relu(x)"), "'x' is defined twice"},
      {MakeStep("y = Add(x)"), "input 1 is missing"},
      {MakeStep("y = Relu(x, x)"), "at most 1 inputs"},
      {MakeStep("y, z = Relu(x)"), "output 1 ('z') is not supported"},
      {MakeStep("y = Add(x, k)"),
       "input 1 must hold f32 as an earlier one does, not i64"},
      {MakeStep("y = Exp(k)"), "input 0 must hold floats"},
      {MakeStep("y = Relu(x)", {{"alpha\n", 1.0}}),
       "the attribute 'alpha\\n' is not supported"},
      {MakeStep("y = Elu(x)", {{"alpha", 1}}), "'alpha' has the wrong type"},
      {MakeStep("y = Concat(x, x)"), "'axis' is missing"},
      {MakeStep("y = Softmax(x)", {{"axis", 2}}),
       "axis 2 is out of range for rank 2"},
      {MakeStep("y = Gelu(x)", {{"approximate", "fast"}}),
       "must be one of none, tanh, not 'fast'"},
      {MakeStep("y = Cast(x)", {{"to", 8}}), "type STRING is not supported"},
      {MakeStep("y = MatMul(x, x)"), "the inner extents 3 and 2 must be equal"},
      {MakeStep("y = Conv(x, x)"), "must have rank 3 or more"},
      {MakeStep("y = Einsum(x)", {{"equation", "ij->k"}}),
       "each letter of the result"},
  };
  for (const auto& [step, message] : cases) {
    EXPECT_THAT(Text(MakeModel(21, "x: f32[2, 3], k: i64[3]", {step}, {"y"})),
                HasSubstr(message));
  }
}

}  // namespace
}  // namespace ferrite::onnx
