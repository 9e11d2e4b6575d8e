// A few uses of each family of operators, where ONNX differs from Ferrite or
// from its own earlier opsets. conformance.py runs ONNX's own cases.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/specialize.h"
#include "ferrite/frontends/onnx/testing.h"
#include "ferrite/frontends/onnx/translator.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::onnx {
namespace {

// One use of an operator, and what it must give.
struct Example {
  std::string_view type;
  std::vector<std::string_view> inputs;  // empty where one is left out
  Settings settings;
  std::vector<std::string_view> outputs;
  int64_t opset = 24;
};

// How the model gets the inputs of an example.
enum class Given {
  kStatic,
  kSymbolic,  // each extent of the first input other than 1 is a size
  kConstant,  // so that the importer folds the operator
};

absl::StatusOr<std::vector<Tensor>> Compute(const Example& example,
                                            Given given) {
  Step step = {.id = MakeStep(absl::StrCat("y = ", example.type, "()")).id,
               .settings = example.settings};
  Model model = {.opset = example.opset};
  InputValues values;
  SizeBindings sizes;
  for (const std::string_view input : example.inputs) {
    const std::string& name = step.inputs.emplace_back(
        input.empty() ? "" : absl::StrCat("x", step.inputs.size()));
    if (input.empty()) continue;
    if (given == Given::kConstant) {
      model.graph.initializers.emplace_back(name, MakeData(input));
      continue;
    }
    TensorType type = (values[name] = *MakeData(input))->type();
    for (Expr& extent : type.shape) {
      if (given != Given::kSymbolic || step.inputs.size() > 1 || extent == 1)
        continue;
      const std::string size = absl::StrCat("n", extent);
      sizes[size] = std::exchange(extent, Expr::Symbol(size)).constant_term();
    }
    model.graph.inputs.push_back({name, type});
  }
  for (size_t i = 0; i < example.outputs.size(); ++i) {
    model.graph.outputs.push_back(
        {step.outputs.emplace_back(absl::StrCat("y", i))});
  }
  model.graph.steps = {step};
  FERRITE_RETURN_IF_ERROR(CheckSupport(model));
  FERRITE_ASSIGN_OR_RETURN(const Graph graph, Specialize(model, {}, values));
  std::vector<Tensor> inputs;
  for (const GraphInput& input : graph.inputs) {
    inputs.push_back(*values[input.name]);
  }
  return Interpret(graph, inputs, sizes);
}

void Check(const Example& example, Given given) {
  SCOPED_TRACE(absl::StrCat(example.type, " giving ", example.outputs[0],
                            given == Given::kSymbolic ? " with sizes" : "",
                            given == Given::kConstant ? " on constants" : ""));
  const absl::StatusOr<std::vector<Tensor>> actual = Compute(example, given);
  ASSERT_TRUE(actual.ok()) << actual.status();
  for (size_t i = 0; i < actual->size(); ++i) {
    const Tensor expected = Evaluate(example.outputs[i]);
    ASSERT_EQ(ToString((*actual)[i].type()), ToString(expected.type()));
    const Comparison comparison = Compare((*actual)[i], expected, {1e-5, 1e-6});
    EXPECT_TRUE(comparison.agrees()) << comparison.worst;
  }
}

void CheckStatic(const std::vector<Example>& examples) {
  for (const Example& example : examples) {
    Check(example, Given::kStatic);
    Check(example, Given::kConstant);
  }
}

void CheckBothWays(const std::vector<Example>& examples) {
  CheckStatic(examples);
  for (const Example& example : examples) Check(example, Given::kSymbolic);
}

void CheckRefused(const Example& example, std::string_view cause) {
  EXPECT_THAT(Compute(example, Given::kStatic).status().message(),
              testing::HasSubstr(cause));
}

constexpr std::string_view kMatrix = "f32[2, 3] {1, 2, 3, 4, 5, 6}";
constexpr std::string_view kSignal = "f32[1, 1, 4] {1, 2, 3, 4}";

TEST(OperatorsTest, Pointwise) {
  CheckBothWays({
      {"Div", {"i32[2] {-7, 7}", "i32[] {2}"}, {}, {"i32[2] {-3, 3}"}},
      {"Mod",
       {"i32[2] {-7, 7}", "i32[] {3}"},
       {{"fmod", 1}},
       {"i32[2] {-1, 1}"}},
      {"BitShift",
       {"i8[3] {-8, -8, 8}", "i8[3] {1, 9, -1}"},
       {{"direction", "RIGHT"}},
       {"i8[3] {-4, -1, 0}"},
       28},
      {"Pow", {"i32[2] {4, 9}", "f32[] {0.5}"}, {}, {"i32[2] {2, 3}"}},
      {"Clip", {"f32[2] {-1, 9}", "", "f32[] {2}"}, {}, {"f32[2] {-1, 2}"}},
      {"Sign", {"f32[3] {-3, 0, nan}"}, {}, {"f32[3] {-1, 0, nan}"}},
      {"Mean", {"f32[2] {1, 2}", "f32[1] {3}"}, {}, {"f32[2] {2, 2.5}"}},
  });
}

TEST(OperatorsTest, ARemainderOfZeroHasTheSignOfTheDivisor) {
  const Example example = {"Mod",
                           {"f32[2] {4, -4}", "f32[2] {-2, 2}"},
                           {},
                           {"f32[2] {-0.0, 0.0}"},
                           28};
  const auto actual = Compute(example, Given::kStatic);
  ASSERT_TRUE(actual.ok()) << actual.status();
  EXPECT_EQ(actual->front(), Evaluate(example.outputs[0]));
}

TEST(OperatorsTest, Conversion) {
  constexpr std::string_view kLarge = "f32[3] {464, 465, inf}";
  CheckBothWays({
      {"Cast",
       {kLarge},
       {{"to", 17}, {"saturate", 0}},
       {"f8e4m3fn[3] {448, nan, nan}"}},
      {"Cast", {kLarge}, {{"to", 18}}, {"f8e4m3fnuz[3] {240, 240, 240}"}},
      {"Cast", {kLarge}, {{"to", 18}}, {"f8e4m3fnuz[3] {240, 240, nan}"}, 21},
      {"QuantizeLinear",
       {"f32[3] {1, 3, 900}", "f32[] {2}", "i8[] {1}"},
       {},
       {"i8[3] {1, 3, 127}"}},
      {"DequantizeLinear",
       {"u8[1, 3] {1, 2, 3}", "f32[1, 2] {1, 10}"},
       {{"block_size", 2}},
       {"f32[1, 3] {1, 2, 30}"}},
      {"DynamicQuantizeLinear",
       {"f32[2] {0, 0}"},
       {},
       {"u8[2] {0, 0}", "f32[] {1}", "u8[] {0}"}},
  });
}

TEST(OperatorsTest, Creation) {
  CheckBothWays({
      {"Shape", {kMatrix}, {{"start", -1}}, {"i64[1] {3}"}},
      {"Range",
       {"i32[] {5}", "i32[] {0}", "i32[] {-2}"},
       {},
       {"i32[3] {5, 3, 1}"}},
      {"EyeLike", {kMatrix}, {{"k", 1}}, {"f32[2, 3] {0, 1, 0, 0, 0, 1}"}},
      {"HammingWindow", {"i64[] {2}"}, {}, {"f32[2] {4, 46} / 46"}, 28},
      {"HammingWindow", {"i64[] {2}"}, {}, {"f32[2] {0.08, 1}"}, 29},
      {"HammingWindow",
       {"i64[] {2}"},
       {{"alpha", 3.0}, {"beta", 1.0}},
       {"f32[2] {2, 4}"},
       29},
  });
}

TEST(OperatorsTest, Movement) {
  constexpr std::string_view kRow = "i32[3] {1, 2, 3}";
  CheckBothWays({
      {"Reshape",
       {kMatrix, "i64[3] {0, 1, -1}"},
       {},
       {"f32[2, 1, 3] {1, 2, 3, 4, 5, 6}"}},
      {"Slice",
       {kRow, "i64[1] {-1}", "i64[1] {-9223372036854775807}", "",
        "i64[1] {-2}"},
       {},
       {"i32[2] {3, 1}"}},
      {"Slice",
       {kRow, "i64[1] {-9}", "i64[1] {-9}", "", "i64[1] {-1}"},
       {},
       {"i32[1] {1}"}},
      {"Split", {kRow}, {{"num_outputs", 2}}, {"i32[2] {1, 2}", "i32[1] {3}"}},
      {"Pad",
       {kRow, "i64[2] {2, 3}"},
       {{"mode", "reflect"}},
       {"i32[8] {3, 2, 1, 2, 3, 2, 1, 2}"}},
      {"Pad",
       {kRow, "i64[2] {-1, 2}"},
       {{"mode", "wrap"}},
       {"i32[4] {2, 3, 2, 3}"}},
      {"Tile", {kRow, "i64[1] {2}"}, {}, {"i32[6] {1, 2, 3, 1, 2, 3}"}},
      {"Unsqueeze",
       {kRow},
       {{"axes", Ints{-1, 0}}},
       {"i32[1, 3, 1] {1, 2, 3}"},
       11},
      {"SpaceToDepth",
       {"i32[1, 2, 2, 2] {1, 2, 3, 4, 5, 6, 7, 8}"},
       {{"blocksize", 2}, {"mode", "CRD"}},
       {"i32[1, 8, 1, 1] {1, 2, 3, 4, 5, 6, 7, 8}"},
       28},
      {"Trilu", {kMatrix, "i64[] {1}"}, {}, {"f32[2, 3] {0, 2, 3, 0, 0, 6}"}},
  });
}

TEST(OperatorsTest, Indexing) {
  CheckBothWays({
      {"Gather",
       {kMatrix, "i32[1, 2] {-1, 0}"},
       {{"axis", 1}},
       {"f32[2, 1, 2] {3, 1, 6, 4}"}},
      {"GatherND",
       {kMatrix, "i64[2, 1] {2, -3}"},
       {{"batch_dims", 1}},
       {"f32[2] {3, 4}"}},
      {"ScatterElements",
       {"f32[2] {1, 2}", "i64[2] {-1, 1}", "f32[2] {3, 4}"},
       {{"reduction", "mul"}},
       {"f32[2] {1, 24}"}},
      {"OneHot",
       {"i64[2] {-1, 5}", "i64[] {2}", "i32[2] {7, 9}"},
       {},
       {"i32[2, 2] {7, 9, 7, 7}"}},
      {"TopK",
       {"f32[3] {2, 5, 5}", "i64[1] {2}"},
       {},
       {"f32[2] {5, 5}", "i64[2] {1, 2}"}},
  });
  CheckStatic({{"ScatterElements",
                {"i32[1] {-2}", "i64[1] {0}", "i32[1] {-3}"},
                {{"reduction", "mean"}},
                {"i32[1] {-3}"},
                29}});
}

TEST(OperatorsTest, SizesFromData) {
  CheckBothWays({
      {"NonZero",
       {"i32[2, 3] {0, 5, 0, 7, 0, 1}"},
       {},
       {"i64[2, 3] {0, 1, 1, 1, 0, 2}"}},
      {"Compress",
       {kMatrix, "bool[2] {false, true}"},
       {{"axis", 1}},
       {"f32[2, 1] {2, 5}"}},
      {"Unique",
       {"i32[4] {9, 1, 9, 4}"},
       {{"sorted", 0}},
       {"i32[3] {9, 1, 4}", "i64[3] {0, 1, 3}", "i64[4] {0, 1, 0, 2}",
        "i64[3] {2, 1, 1}"}},
      {"Pad",
       {kMatrix, "i64[4] {0, -1, 1, 1}"},
       {},
       {"f32[3, 3] {2, 3, 0, 5, 6, 0, 0, 0, 0}"}},
      {"Pad",
       {kSignal, "i64[6] {0, 0, -1, 0, 0, 2}"},
       {{"mode", "wrap"}},
       {"f32[1, 1, 5] {2, 3, 4, 2, 3}"}},
  });
}

TEST(OperatorsTest, SamplingAndSignals) {
  CheckStatic({
      {"GridSample",
       {"f32[1, 1, 2, 2] {1, 2, 3, 4}", "f32[1, 1, 2, 2] {0, 0, 2, -1}"},
       {{"align_corners", 1}},
       {"f32[1, 1, 1, 2] {2.5, 1}"}},
      {"DFT",
       {"f32[1, 4, 1] {1, 2, 3, 5}"},
       {{"onesided", 1}},
       {"f32[1, 3, 2] {11, 0, -2, 3, -3, 0}"}},
      {"Col2Im",
       {"f32[1, 2, 2] {1, 2, 3, 4}", "i64[1] {3}", "i64[1] {2}"},
       {},
       {"f32[1, 1, 3] {1, 5, 4}"}},
  });
}

TEST(OperatorsTest, FusedByOnnxRuntime) {
  CheckStatic({
      {"com.microsoft.FusedMatMul",
       {kMatrix, kMatrix},
       {{"transB", 1}, {"alpha", 0.5}},
       {"f32[2, 2] {7, 16, 16, 38.5}"}},
      {"com.microsoft.FusedConv",
       {kSignal, "f32[1, 1, 2] {3, -2}"},
       {{"activation", "Relu"}},
       {"f32[1, 1, 3] {0, 0, 1}"}},
      {"com.microsoft.FusedGemm",
       {"f32[1, 2] {1, -2}", "f32[2, 2] {1, 4, 1, 1}"},
       {{"activation", "LeakyRelu"}, {"activation_alpha", 0.5}},
       {"f32[1, 2] {-0.5, 2}"}},
      {"com.microsoft.MultiHeadAttention",
       {"f32[1, 2, 1] {0, 0}", "f32[1, 2, 1] {1, 2}", "f32[1, 2, 1] {4, 8}"},
       {{"num_heads", 1}, {"unidirectional", 1}},
       {"f32[1, 2, 1] {4, 6}"}},
  });
}

TEST(OperatorsTest, Reductions) {
  CheckBothWays({
      {"ReduceSum", {"i32[2] {1, 2}"}, {{"keepdims", 0}}, {"i32[] {3}"}},
      {"ReduceL1",
       {"f32[2] {-1, 2}"},
       {{"noop_with_empty_axes", 1}},
       {"f32[2] {1, 2}"}},
      {"ReduceMax", {"f32[0] {}"}, {}, {"f32[1] {-inf}"}},
      {"ReduceMean", {kMatrix}, {{"axes", Ints{-1}}}, {"f32[2, 1] {2, 5}"}, 13},
      {"ArgMax",
       {"f32[3] {5, 5, 1}"},
       {{"select_last_index", 1}},
       {"i64[1] {1}"}},
      {"CumSum",
       {"i32[3] {1, 2, 4}", "i64[] {0}"},
       {{"exclusive", 1}, {"reverse", 1}},
       {"i32[3] {6, 4, 0}"}},
  });
}

TEST(OperatorsTest, Normalization) {
  CheckBothWays({
      {"Softmax", {"full([1, 2, 2], 3.0)"}, {}, {"full([1, 2, 2], 0.25)"}, 11},
      {"Softmax", {"full([1, 2, 2], 3.0)"}, {}, {"full([1, 2, 2], 0.5)"}, 13},
      {"LayerNormalization",
       {"f32[1, 2] {0, 4}", "f32[2] {1, 3}", "f32[1] {1}"},
       {{"epsilon", 0.0}},
       {"f32[1, 2] {0, 4}", "f32[1, 1] {2}", "f32[1, 1] {0.5}"}},
      {"GroupNormalization",
       {"f32[1, 4] {0, 2, 0, 8}", "f32[2] {1, 3}", "f32[2] {0, 1}"},
       {{"num_groups", 2}, {"epsilon", 0.0}},
       {"f32[1, 4] {-1, 1, -2, 4}"},
       18},
      {"MeanVarianceNormalization",
       {"f32[2] {0, 2}"},
       {{"axes", Ints{0}}, {"epsilon", 3.0}},
       {"f32[2] {-0.25, 0.25}"},
       29},
      {"NegativeLogLikelihoodLoss",
       {kMatrix, "i64[2] {2, 0}"},
       {{"ignore_index", 0}},
       {"f32[] {-3}"}},
  });
}

TEST(OperatorsTest, TheLogarithmOfANearCertaintyIsNotZero) {
  constexpr std::string_view kScores = "f32[1, 2] {0, -20}";
  for (const Example& example : std::vector<Example>{
           {"LogSoftmax", {kScores}, {}, {"f32[1, 2] {-2.0611536e-9, -20}"}},
           {"SoftmaxCrossEntropyLoss",
            {kScores, "i64[1] {0}"},
            {},
            {"f32[] {2.0611536e-9}"}}}) {
    const auto actual = Compute(example, Given::kStatic);
    ASSERT_TRUE(actual.ok()) << actual.status();
    const Comparison comparison =
        Compare(actual->front(), Evaluate(example.outputs[0]), {1e-5, 0});
    EXPECT_TRUE(comparison.agrees()) << comparison.worst;
  }
}

TEST(OperatorsTest, Matrices) {
  CheckBothWays({
      {"Gemm",
       {kMatrix, "f32[1, 3] {1, 0, 1}", "f32[] {1}"},
       {{"transB", 1}, {"alpha", 2.0}, {"beta", 3.0}},
       {"f32[2, 1] {11, 23}"}},
      {"Gemm",
       {"f32[2] {1, 10}", kMatrix},
       {{"transA", 1}},
       {"f32[3] {41, 52, 63}"},
       29},
      {"Gemm",
       {"f32[2, 2, 1] {1, 0, 0, 1}", kMatrix},
       {{"transA", 1}},
       {"f32[2, 1, 3] {1, 2, 3, 4, 5, 6}"},
       29},
      {"MatMulInteger",
       {"u8[2, 1] {200, 3}", "i8[1, 1] {-100}", "u8[2] {0, 5}"},
       {},
       {"i32[2, 1] {-20000, 200}"}},
      {"Einsum",
       {"f32[2, 2] {1, 2, 3, 4}"},
       {{"equation", "ii"}},
       {"f32[] {5}"}},
      {"Einsum",
       {kMatrix, "f32[3] {1, 1, 0}", "f32[2] {1, -1}"},
       {{"equation", "...j, j, k -> k..."}},
       {"f32[2, 2] {3, 9, -3, -9}"}},
  });
}

TEST(OperatorsTest, Windows) {
  constexpr std::string_view kKernel = "f32[1, 1, 2] {1, 10}";
  CheckBothWays({
      {"Conv",
       {kSignal, kKernel},
       {{"auto_pad", "SAME_UPPER"}},
       {"f32[1, 1, 4] {21, 32, 43, 4}"}},
      {"Conv",
       {kSignal, kKernel},
       {{"auto_pad", "SAME_LOWER"}},
       {"f32[1, 1, 4] {10, 21, 32, 43}"}},
      {"ConvTranspose",
       {"f32[1, 1, 2] {1, 2}", kKernel},
       {{"strides", Ints{2}}, {"pads", Ints{1, 0}}},
       {"f32[1, 1, 3] {10, 2, 20}"}},
      {"CausalConvWithState",
       {kSignal, kKernel, "", "f32[1, 1, 2] {5, 6}"},
       {{"dilation", 2}},
       {"f32[1, 1, 4] {15, 26, 31, 42}", "f32[1, 1, 2] {3, 4}"},
       29},
      {"MaxPool",
       {"f32[1, 2, 2] {1, 2, 4, 3}"},
       {{"kernel_shape", Ints{2}}},
       {"f32[1, 2, 1] {2, 4}", "i64[1, 2, 1] {1, 2}"}},
      {"AveragePool",
       {kSignal},
       {{"kernel_shape", Ints{3}}, {"strides", Ints{3}}, {"ceil_mode", 1}},
       {"f32[1, 1, 2] {2, 4}"}},
      // Padding counts, but not the overhang beyond it.
      {"AveragePool",
       {kSignal},
       {{"kernel_shape", Ints{4}},
        {"strides", Ints{3}},
        {"pads", Ints{0, 1}},
        {"ceil_mode", 1},
        {"count_include_pad", 1}},
       {"f32[1, 1, 2] {2.5, 2}"}},
  });
  CheckStatic({{"CausalConvWithState",
                {"f32[1, 1, 0] {}", kKernel, "", "f32[1, 1, 1] {5}"},
                {},
                {"f32[1, 1, 0] {}", "f32[1, 1, 1] {5}"},
                29}});
}

TEST(OperatorsTest, Resize) {
  CheckBothWays({
      {"Resize",
       {"i32[2] {1, 5}", "", "f32[1] {2}"},
       {},
       {"i32[4] {1, 1, 5, 5}"}},
      {"Resize",
       {"f32[2] {1, 5}", "", "f32[1] {2}"},
       {{"mode", "linear"}},
       {"f32[4] {1, 2, 4, 5}"}},
      {"Resize",
       {"f32[2] {1, 5}", "", "", "i64[1] {3}"},
       {{"mode", "linear"},
        {"coordinate_transformation_mode", "align_corners"}},
       {"f32[3] {1, 3, 5}"}},
  });
}

TEST(OperatorsTest, ResizeMapsToTheRoundedLength) {
  const auto linear = [](const char* mapping) {
    return Settings{{"mode", "linear"},
                    {"coordinate_transformation_mode", mapping}};
  };
  constexpr std::string_view kRow = "f32[3] {0, 3, 6}";
  CheckBothWays({
      {"Resize",
       {kRow, "", "f32[1] {1.5}"},
       linear("align_corners"),
       {"f32[4] {0, 2, 4, 6}"}},
      {"Resize",
       {kRow, "", "f32[1] {0.5}"},
       linear("pytorch_half_pixel"),
       {"f32[1] {0}"}},
      {"Resize",
       {kRow, "", "f32[1] {0.5}"},
       linear("half_pixel_symmetric"),
       {"f32[1] {3}"}},
      {"Resize",
       {kRow, "f32[2] {0.5, 1}", "f32[1] {1.5}"},
       linear("tf_crop_and_resize"),
       {"f32[4] {3, 4, 5, 6}"}},
      {"Resize", {kRow, "", "f32[1] {1.25}"}, linear("half_pixel"), {kRow}},
  });
}

TEST(OperatorsTest, ResizeFindsTheNearestPixelDespiteARoundedScale) {
  const Settings floor = {{"nearest_mode", "floor"},
                          {"coordinate_transformation_mode", "asymmetric"}};
  CheckStatic({
      {"Resize",
       {"iota([9])", "", "f32[1] {0.33333334}"},
       floor,
       {"i64[3] {0, 3, 6}"}},
      {"Resize",
       {"iota([11])", "", "f32[1] {1.1}"},
       floor,
       {"i64[12] {0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}"}},
      {"Resize", {"iota([8])", "", "f32[1] {1.1}"}, floor, {"iota([8])"}},
      {"Resize",
       {"iota([17])", "", "f32[1] {0.3}"},
       {{"nearest_mode", "round_prefer_ceil"}},
       {"i64[5] {1, 5, 8, 11, 15}"}},
  });
}

TEST(OperatorsTest, OnlyTheResultsOfHalfPrecisionAreRounded) {
  constexpr std::string_view kSides = "f16[1, 1, 2] {300, 400}";
  constexpr std::string_view kLarge = "f16[2] {60000, 60000}";
  CheckBothWays({
      {"LRN",
       {kSides},
       {{"size", 1}, {"alpha", 1.0}, {"beta", 0.5}},
       {"f16[1, 1, 2] {1, 1}"}},
      {"LpPool", {kSides}, {{"kernel_shape", Ints{2}}}, {"f16[1, 1, 1] {500}"}},
      {"GlobalLpPool", {kSides}, {}, {"f16[1, 1, 1] {500}"}},
      {"ReduceL2", {kSides}, {}, {"f16[1, 1, 1] {500}"}},
      {"LpNormalization", {kSides}, {}, {"f16[1, 1, 2] {0.6, 0.8}"}},
      {"LpNormalization", {kLarge}, {{"p", 1}}, {"f16[2] {0.5, 0.5}"}},
      {"ReduceLogSum", {kLarge}, {}, {"f16[1] {11.695}"}},
      {"Mean", {kLarge, kLarge}, {}, {kLarge}},
      {"MeanVarianceNormalization",
       {"f16[2] {2048, 2050}"},
       {{"axes", Ints{0}}},
       {"f16[2] {-1, 1}"}},
      {"Einsum",
       {kLarge, "f16[1] {0.25}"},
       {{"equation", "i,j->"}},
       {"f16[] {30000}"}},
      {"Einsum",
       {kLarge, "f16[2] {2, 2}", "f16[2] {0.125, 0.125}"},
       {{"equation", "i,i,i->"}},
       {"f16[] {30000}"}},
      {"CausalConvWithState",
       {"f16[1, 1, 1] {300}", "f16[1, 1, 1] {-300}"},
       {{"activation", "silu"}},
       {"f16[1, 1, 1] {0}"},
       27},
  });
  // The input and the state add 90,000 and -90,000.
  CheckStatic({{"RNN",
                {"f16[1, 1, 1] {300}", "f16[1, 1, 1] {300}",
                 "f16[1, 1, 1] {300}", "", "", "f16[1, 1, 1] {-300}"},
                {},
                {"f16[1, 1, 1, 1] {0}"}}});
}

// Equal scores give the mean of the values that a query sees.
TEST(OperatorsTest, Attention) {
  constexpr std::string_view kQueries = "full([1, 2, 2, 1], 0.0)";
  constexpr std::string_view kValues = "f32[1, 1, 2, 1] {2, 4}";
  CheckBothWays({
      {"Attention",
       {kQueries, kValues, kValues},
       {{"is_causal", 1}},
       {"f32[1, 2, 2, 1] {2, 3, 2, 3}"}},
      {"Attention",
       {kQueries, kValues, kValues, "bool[2] {false, true}"},
       {},
       {"full([1, 2, 2, 1], 4.0)"}},
      {"RotaryEmbedding",
       {"f32[1, 1, 1, 3] {1, 2, 3}", "f32[1, 1, 1] {0}", "f32[1, 1, 1] {1}"},
       {{"rotary_embedding_dim", 2}},
       {"f32[1, 1, 1, 3] {-2, 1, 3}"}},
  });
}

TEST(OperatorsTest, AttentionPlacesItsQueriesAtTheEndOfTheKeys) {
  constexpr std::string_view kQueries = "full([2, 1, 2, 1], 0.0)";
  constexpr std::string_view kCache =
      "f32[2, 1, 4, 1] {2, 4, 6, 8, 2, 4, 6, 8}";
  const std::vector<std::string_view> filled = {
      kQueries, kCache, kCache, "", "", "", "i64[2] {4, 1}"};
  CheckBothWays({
      {"Attention",
       filled,
       {{"is_causal", 1}},
       {"f32[2, 1, 2, 1] {4, 5, 0, 2}"}},
      {"Attention",
       filled,
       {{"left_window_size", 1}, {"right_window_size", 0}},
       {"f32[2, 1, 2, 1] {5, 7, 0, 2}"},
       25},
      {"Attention",
       filled,
       {{"left_window_size", INT64_MAX}, {"right_window_size", INT64_MAX}},
       {"f32[2, 1, 2, 1] {5, 5, 2, 2}"},
       25},
      {"Attention",
       {kQueries, kCache, kCache, "", kCache, kCache},
       {{"left_window_size", 1}, {"right_window_size", 1}},
       {"f32[2, 1, 2, 1] {14, 12, 14, 12} / 3"},
       25},
  });
  CheckRefused({"Attention", filled, {{"left_window_size", -2}}, {}, 25},
               "the size of a window cannot be -2");
}

TEST(OperatorsTest, AQueryThatSeesNoKeyGivesZeros) {
  constexpr std::string_view kQueries = "f32[1, 1, 2, 1] {inf, 0}";
  constexpr std::string_view kKeys = "f32[1, 1, 2, 1] {2, 4}";
  for (const std::string_view mask : {"bool[2, 2] {false, false, true, true}",
                                      "f32[2, 2] {-inf, -inf, 0, 0}"}) {
    for (const int precision : {1, 11}) {
      CheckBothWays(
          {{"Attention",
            {kQueries, kKeys, kKeys, mask},
            {{"qk_matmul_output_mode", 3}, {"softmax_precision", precision}},
            {"f32[1, 1, 2, 1] {0, 3}", kKeys, kKeys,
             "f32[1, 1, 2, 2] {0, 0, 0.5, 0.5}"}}});
    }
  }
}

TEST(OperatorsTest, NarrowWeights) {
  // The low half of a byte comes first, and 8 stands for zero.
  constexpr std::string_view kRow =
      "reshape(cast(iota([16], 0), f32), [1, 16])";
  constexpr std::string_view kWeights = "cast(full([2, 1, 8], 0x98), u8)";
  constexpr std::string_view kScales = "f32[2, 1] {1, 0.5}";
  const Settings product = {
      {"K", 16}, {"N", 2}, {"bits", 4}, {"block_size", 16}};
  CheckStatic({
      {"com.microsoft.MatMulNBits",
       {kRow, kWeights, kScales},
       product,
       {"f32[1, 2] {64, 32}"}},
      {"com.microsoft.MatMulNBits",
       {kRow, kWeights, kScales, "u8[2, 1] {8, 9}", "", "f32[2] {1, 2}"},
       product,
       {"f32[1, 2] {65, -26}"}},
      {"com.microsoft.GatherBlockQuantized",
       {"u8[2, 2] {0, 0, 0x98, 0x0f}", "i64[1] {-1}", kScales},
       {{"block_size", 16}},
       {"f32[1, 4] {0, 0.5, 3.5, -4}"}},
  });
}

TEST(OperatorsTest, OnnxRuntimesQuantizedOperators) {
  // x stands for {-2, 0, 1, 5}.
  constexpr std::string_view kX = "u8[1, 2, 2] {6, 10, 12, 20}";
  constexpr std::string_view kHalf = "f32[] {0.5}", kOne = "f32[] {1}";
  constexpr std::string_view kTen = "u8[] {10}", kZero = "u8[] {0}";
  CheckStatic({
      {"com.microsoft.QLinearAdd",
       {kX, kHalf, kTen, "u8[2] {1, 250}", kOne, "", kOne, kTen},
       {},
       {"u8[1, 2, 2] {9, 255, 12, 255}"}},
      {"com.microsoft.QLinearMul",
       {kX, kHalf, kTen, kX, kHalf, kTen, kOne},
       {},
       {"u8[1, 2, 2] {4, 0, 1, 25}"}},
      {"com.microsoft.QLinearLeakyRelu",
       {kX, kHalf, kTen, kHalf, kTen},
       {{"alpha", 0.5}},
       {"u8[1, 2, 2] {8, 10, 12, 20}"}},
      {"com.microsoft.QLinearSigmoid",
       {kX, kHalf, kTen, "f32[] {0.01}"},
       {},
       {"u8[1, 2, 2] {12, 50, 73, 99}"}},
      {"com.microsoft.QLinearSoftmax",
       {kX, kHalf, kTen, "f32[] {0.01}", kZero},
       {{"opset", 13}, {"axis", 1}},
       {"u8[1, 2, 2] {5, 1, 95, 99}"}},
      {"com.microsoft.QLinearSoftmax",
       {kX, kHalf, kTen, "f32[] {0.01}", kZero},
       {{"opset", 11}, {"axis", 1}},
       {"u8[1, 2, 2] {0, 1, 2, 97}"}},
      {"com.microsoft.QLinearReduceMean",
       {kX, kHalf, kTen, kHalf, kTen},
       {{"axes", std::vector<int64_t>{2}}, {"keepdims", 0}},
       {"u8[1, 2] {8, 16}"}},
      {"com.microsoft.QLinearGlobalAveragePool",
       {kX, kHalf, kTen, kHalf, kTen},
       {{"channels_last", 1}},
       {"u8[1, 1, 2] {9, 15}"}},
      {"com.microsoft.QLinearAveragePool",
       {kX, kHalf, kTen, kHalf, kTen},
       {{"kernel_shape", std::vector<int64_t>{2}}},
       {"u8[1, 2, 1] {8, 16}"}},
      {"com.microsoft.QLinearWhere",
       {"bool[2] {true, false}", kX, kHalf, kTen, kTen, kOne, kZero, kOne,
        kTen},
       {},
       {"u8[1, 2, 2] {8, 20, 11, 20}"}},
      {"com.microsoft.QLinearConcat",
       {kOne, kTen, kX, kHalf, kTen, "u8[1, 1, 2] {1, 2}", kOne, kZero},
       {{"axis", 1}},
       {"u8[1, 3, 2] {8, 10, 11, 15, 11, 12}"}},
      {"com.microsoft.QLinearConv",
       {kX, kHalf, kTen, "i8[1, 2, 1] {1, 2}", kOne, "i8[] {0}", kOne, kTen},
       {{"channels_last", 1}},
       {"u8[1, 2, 1] {8, 21}"}},
      {"com.microsoft.QGemm",
       {"u8[1, 2] {12, 20}", kHalf, kTen, "i8[2, 2] {1, 2, 3, -4}",
        "f32[2] {1, 2}", "i8[2] {0, 0}", "i32[2] {2, 4}"},
       {{"transB", 1}, {"alpha", 0.5}},
       {"f32[1, 2] {6, -15}"}},
      {"com.microsoft.QGemm",
       {"u8[1, 1] {12}", kHalf, kTen, "i8[1, 1] {7}", kOne, "i8[] {1}", "",
        kHalf, kTen},
       {},
       {"u8[1, 1] {22}"}},
  });
}

TEST(OperatorsTest, OnnxRuntimesNormsAndRotation) {
  constexpr std::string_view kX = "f32[1, 1, 2] {1, -3}";
  constexpr std::string_view kSkip = "f32[1, 1, 2] {1, 1}";
  constexpr std::string_view kGain = "f32[2] {3, 4}";
  const Settings exact = {{"epsilon", 0.0}};
  CheckBothWays({
      {"SimplifiedLayerNormalization",
       {"f32[1, 2] {2, -2}", kGain},
       exact,
       {"f32[1, 2] {3, -4}"}},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       {kX, kSkip, kGain},
       exact,
       {"f32[1, 1, 2] {3, -4}"}},
      {"com.microsoft.SkipLayerNormalization",
       {kX, kX, kGain, kGain},
       exact,
       {"f32[1, 1, 2] {6, 0}"}},
  });
  CheckStatic({{"com.microsoft.RotaryEmbedding",
                {kX, "i64[1, 1] {1}", "f32[2, 1] {1, 0}", "f32[2, 1] {0, 1}"},
                {},
                {"f32[1, 1, 2] {3, 1}"}}});
}

TEST(OperatorsTest, GroupQueryAttentionAppendsToItsCache) {
  constexpr std::string_view kNew = "f32[1, 1, 1] {9}";
  constexpr std::string_view kPast = "f32[1, 1, 2, 1] {2, 4}";
  constexpr std::string_view kPresent = "f32[1, 1, 3, 1] {2, 4, 9}";
  const std::vector<std::string_view> inputs = {
      "f32[1, 1, 2] {0, 0}", kNew,       kNew, kPast, kPast,
      "i32[1] {2}",          "i32[] {3}"};
  CheckStatic({
      {"com.microsoft.GroupQueryAttention",
       inputs,
       {{"num_heads", 2}, {"kv_num_heads", 1}},
       {"f32[1, 1, 2] {5, 5}", kPresent, kPresent}},
      {"com.microsoft.GroupQueryAttention",
       inputs,
       {{"num_heads", 2}, {"kv_num_heads", 1}, {"local_window_size", 2}},
       {"f32[1, 1, 2] {6.5, 6.5}", kPresent, kPresent}},
  });
}

TEST(OperatorsTest, ACacheThatKeepsItsShapeIsState) {
  const Model model = MakeModel(
      24, "past: f32[1, 1, 9, 2], new: f32[1, 1, 1, 2], at: i64[1]",
      {MakeStep("present = TensorScatter(past, new, at)")}, {"present"});
  EXPECT_EQ(Specialize(model, {}).value().outputs[0].overwrites, 0);
}

TEST(OperatorsTest, Recurrent) {
  constexpr std::string_view kOnes = "full([2, 1, 1], 1.0)";
  CheckStatic({
      {"RNN",
       {"f32[3, 1, 1] {1, 2, 4}", kOnes, kOnes, "", "i32[1] {2}"},
       {{"direction", "bidirectional"},
        {"activations", std::vector<std::string>{"Relu", "Relu"}}},
       {"f32[3, 2, 1, 1] {1, 3, 3, 2, 0, 0}", "f32[2, 1, 1] {3, 3}"}},
      // Without weights, every gate is half open.
      {"LSTM",
       {"f32[1, 1, 1] {1}", "full([1, 4, 1], 0.0)", "full([1, 4, 1], 0.0)", "",
        "", "", "f32[1, 1, 1] {2}"},
       {},
       {"tanh(f32[1, 1, 1, 1] {1}) / 2", "tanh(f32[1, 1, 1] {1}) / 2",
        "f32[1, 1, 1] {1}"}},
  });
}

}  // namespace
}  // namespace ferrite::onnx
