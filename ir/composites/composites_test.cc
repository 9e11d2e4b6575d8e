// The values of operators, through the interpreter. The expected ones in the
// tables are PyTorch's, to seven digits.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::StatusIs;
using ::testing::HasSubstr;

constexpr std::string_view kOperands = R"(
  x = f32[2, 3] {1, -2, 3, 0.5, 4, -6}
  w = f32[3] {2, 0.5, -1}
  cube = f32[1, 4, 2] {1, 2, 4, 8, 3, -1, 0, 5}
  c = f32[4] {1, 2, 3, 4}
  edge = f32[7] {-inf, -1.5, -0.0, 0, 2, inf, nan}
  act = f32[5] {-30, -1, 0.5, 4, 30}
  i = i32[2, 3] {3, 7, 7, -2, 9, -2}
  r = i64[6] {0, 1, 2, 3, 4, 5}
  flags = bool[3] {true, true, false}
  ids = i64[2] {2, 0}
  empty = f32[2, 0] {}
  a = f32[7] {1, -7, 7, -0.0, 5, inf, -1}
  b = f32[7] {0.1, 2, -2, 3, 0, 2, inf}
)";

absl::StatusOr<std::vector<Tensor>> Evaluate(std::string_view body,
                                             const SizeBindings& sizes = {}) {
  std::vector<std::string> header;
  for (const auto& [name, value] : sizes) header.push_back(name + ": size");
  FERRITE_ASSIGN_OR_RETURN(
      const Graph graph,
      ParseGraph(absl::StrCat("graph f(", absl::StrJoin(header, ", "), ") {",
                              kOperands, body, "}")));
  FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> values,
                           Interpret(graph, {}, sizes));
  FERRITE_ASSIGN_OR_RETURN(const Graph prepared, Prepare(graph));
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> simplified,
                           Interpret(prepared, {}, sizes));
  EXPECT_TRUE(values == simplified) << "simplifying changed a bit";
  return values;
}

void ExpectClose(const Tensor& actual, const Tensor& expected,
                 double relative = 2e-6) {
  ASSERT_EQ(ToString(actual.type()), ToString(expected.type()));
  const Comparison comparison = Compare(actual, expected, {relative, 0});
  EXPECT_TRUE(comparison.agrees()) << comparison.worst;
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (expected.Get(i) != Scalar(0.0)) continue;
    EXPECT_EQ(actual.GetBits(i), expected.GetBits(i)) << "the sign of " << i;
  }
}

// `expected` has an expression for each result of `expression`.
void Expect(std::string_view expression,
            const std::vector<std::string_view>& expected,
            const SizeBindings& sizes = {}) {
  SCOPED_TRACE(expression);
  std::vector<std::string> names;
  for (size_t i = 0; i < expected.size(); ++i) {
    names.push_back(absl::StrCat("result", i));
  }
  const std::string results = absl::StrJoin(names, ", ");
  const auto values =
      Evaluate(absl::StrCat(results, " = ", expression, " return ", results,
                            ", ", absl::StrJoin(expected, ", ")),
               sizes);
  ABSL_ASSERT_OK(values);
  for (size_t i = 0; i < expected.size(); ++i) {
    ExpectClose((*values)[i], (*values)[expected.size() + i]);
  }
}

TEST(CompositesTest, Promotion) {
  Expect("i32[1] {1} + f16[1] {0.5}", {"f16[1] {1.5}"});
  Expect("f16[1] {1} + bf16[1] {2}", {"f32[1] {3}"});
  Expect("u8[1] {200} + i8[1] {100}", {"i16[1] {300}"});
  Expect("u8[1] {200} + 100", {"u8[1] {44}"});
  Expect("i / 2", {"f32[2, 3] {1.5, 3.5, 3.5, -1, 4.5, -1}"});
  Expect("flags + bool[1] {false}", {"bool[3] {true, true, false}"});
  Expect("flags * bool[3] {true, false, true}",
         {"bool[3] {true, false, false}"});
  Expect("flags + 1", {"i64[3] {2, 2, 1}"});
  Expect("floor(i)", {"i32[2, 3] {3, 7, 7, -2, 9, -2}"});
  Expect("x * w", {"f32[2, 3] {2, -1, -3, 1, 2, 6}"});
  Expect("concat(ids, w * 2)", {"f32[5] {2, 0, 4, 1, -2}"});
  Expect("concat(x, empty, x, axis=-1)",
         {"f32[2, 6] {1, -2, 3, 1, -2, 3, 0.5, 4, -6, 0.5, 4, -6}"});
}

TEST(CompositesTest, Views) {
  Expect("reshape(x, [-1, 2])", {"f32[3, 2] {1, -2, 3, 0.5, 4, -6}"});
  Expect("flatten(cube, 1)", {"f32[1, 8] {1, 2, 4, 8, 3, -1, 0, 5}"});
  Expect("flatten(f32[] {3})", {"f32[1] {3}"});
  Expect("transpose(x)", {"f32[3, 2] {1, 0.5, -2, 4, 3, -6}"});
  Expect("squeeze(cube)", {"f32[4, 2] {1, 2, 4, 8, 3, -1, 0, 5}"});
  Expect("squeeze(x, 0)", {"f32[2, 3] {1, -2, 3, 0.5, 4, -6}"});
  Expect("unsqueeze(w, -1)", {"f32[3, 1] {2, 0.5, -1}"});
  Expect("expand(w, [2, -1])", {"f32[2, 3] {2, 0.5, -1, 2, 0.5, -1}"});
  Expect("slice(r, start=1, stop=-1)", {"i64[4] {1, 2, 3, 4}"});
  Expect("slice(r, start=-99, stop=9223372036854775807, step=4)",
         {"i64[2] {0, 4}"});
  Expect("slice(r, start=4, stop=2)", {"i64[0] {}"});
  Expect("slice(r, step=-1)", {"i64[6] {5, 4, 3, 2, 1, 0}"});
  Expect("slice(r, start=99, stop=0, step=-2)", {"i64[3] {5, 3, 1}"});
  Expect("slice(r, start=2, step=9223372036854775807)", {"i64[1] {2}"});
  Expect("select_index(x, 1, -1)", {"f32[2] {3, -6}"});
  Expect("flip(x, [0, -1])", {"f32[2, 3] {-6, 4, 0.5, 3, -2, 1}"});
  Expect("flip(empty, 1)", {"f32[2, 0] {}"});
  Expect("repeat_interleave(x, 2, 0)",
         {"f32[4, 3] {1, -2, 3, 1, -2, 3, 0.5, 4, -6, 0.5, 4, -6}"});
  Expect("repeat_interleave(x, 0, -1)", {"f32[2, 0] {}"});
  Expect("tile(x, [2])",
         {"f32[2, 6] {1, -2, 3, 1, -2, 3, 0.5, 4, -6, 0.5, 4, -6}"});
  Expect("tile(i64[2] {1, 2}, [2, 2])", {"i64[2, 4] {1, 2, 1, 2, 1, 2, 1, 2}"});
  EXPECT_THAT(Evaluate("return tile(x, [-1])"),
              StatusIs(absl::StatusCode::kInvalidArgument,
                       HasSubstr("must not be negative")));
  Expect("pad(x, 9, [1, -1], [0, 1])",
         {"f32[3, 3] {9, 9, 9, -2, 3, 9, 4, -6, 9}"});
  Expect("strided(r, [2, 2], [1, 2], 1)", {"i64[2, 2] {1, 3, 2, 4}"});
}

TEST(CompositesTest, Creation) {
  Expect("full([2], 7)", {"i64[2] {7, 7}"});
  Expect("full([], -inf)", {"f32[] {-inf}"});
  Expect("full([1], 2.9, i8)", {"i8[1] {2}"});
  Expect("arange(3)", {"i64[3] {0, 1, 2}"});
  Expect("arange(start=5, stop=0, step=-2)", {"i64[3] {5, 3, 1}"});
  Expect("arange(1, step=0.3)", {"f32[4] {0, 0.3, 0.6, 0.9}"});
  Expect("arange(2, dtype=bf16)", {"bf16[2] {0, 1}"});
}

TEST(CompositesTest, Pointwise) {
  Expect("where(flags, w, -inf)", {"f32[3] {2, 0.5, -inf}"});
  Expect("where(flags, 1, 0.5)", {"f32[3] {1, 1, 0.5}"});
  Expect("masked_fill(i, flags, 2.5)", {"i32[2, 3] {2, 2, 7, 2, 2, -2}"});
  Expect("clamp(edge, -1, 1)", {"f32[7] {-1, -1, -0.0, 0, 1, 1, nan}"});
  Expect("clamp(w, 1, 0.5)", {"f32[3] {0.5, 0.5, 0.5}"});
  Expect("gt(edge, 0)",
         {"bool[7] {false, false, false, false, true, true, false}"});
  Expect("ge(edge, 0)",
         {"bool[7] {false, false, true, true, true, true, false}"});
  Expect("logical_not(edge)",
         {"bool[7] {false, false, true, true, false, false, false}"});
  Expect("logical_and(w, flags)", {"bool[3] {true, true, false}"});
  Expect("logical_or(ids, 0)", {"bool[2] {true, false}"});
  Expect("logical_xor(w, flags)", {"bool[3] {false, false, true}"});
  Expect("isnan(edge)",
         {"bool[7] {false, false, false, false, false, false, true}"});
  Expect("isinf(edge)",
         {"bool[7] {true, false, false, false, false, true, false}"});
  Expect("isfinite(edge)",
         {"bool[7] {false, true, true, true, true, false, false}"});
  Expect("isinf(ids)", {"bool[2] {false, false}"});
  Expect("isfinite(ids)", {"bool[2] {true, true}"});
  Expect("signbit(edge)",
         {"bool[7] {true, true, true, false, false, false, false}"});
  Expect("signbit(i)", {"bool[2, 3] {false, false, false, true, false, true}"});
  Expect("sign(edge)", {"f32[7] {-1, -1, 0, 0, 1, 1, 0}"});
  Expect("sign(i)", {"i32[2, 3] {1, 1, 1, -1, 1, -1}"});
  Expect("square(flags)", {"i64[3] {1, 1, 0}"});
  Expect("reciprocal(ids)", {"f32[2] {0.5, inf}"});
}

TEST(CompositesTest, Powers) {
  Expect("edge ** 0", {"f32[7] {1, 1, 1, 1, 1, 1, 1}"});
  Expect("edge ** 1", {"f32[7] {-inf, -1.5, -0.0, 0, 2, inf, nan}"});
  Expect("edge ** 2", {"f32[7] {inf, 2.25, 0, 0, 4, inf, nan}"});
  Expect("edge ** 3", {"f32[7] {-inf, -3.375, -0.0, 0, 8, inf, nan}"});
  Expect("edge ** -1", {"f32[7] {-0.0, -0.6666667, -inf, inf, 0.5, 0, nan}"});
  Expect("edge ** -2", {"f32[7] {0, 0.4444444, inf, inf, 0.25, 0, nan}"});
  Expect("edge ** 0.5", {"f32[7] {nan, nan, -0.0, 0, 1.414214, inf, nan}"});
  Expect("edge ** -0.5", {"f32[7] {nan, nan, -inf, inf, 0.7071068, 0, nan}"});
  Expect("edge ** 1.5", {"f32[7] {inf, nan, 0, 0, 2.828427, inf, nan}"});
  Expect("edge ** 5", {"f32[7] {-inf, -7.59375, -0.0, 0, 32, inf, nan}"});
  Expect("ids ** 0.5", {"f32[2] {1.414214, 0}"});
  Expect("ids ** 0", {"i64[2] {1, 1}"});
  Expect("i ** 13", {"i32[2, 3] {1594323, -1895237401, -1895237401, -8192, "
                     "-754810903, -8192}"});
  Expect("2 ** ids", {"i64[2] {4, 1}"});
  Expect("i8[6] {3, -1, 1, 2, -1, 3} ** i8[6] {4, -3, -9, -1, -2, 127}",
         {"i8[6] {81, -1, 1, 0, 1, -85}"});
}

TEST(CompositesTest, Division) {
  Expect("a // b", {"f32[7] {9, -4, -4, -0.0, inf, nan, -1}"});
  Expect("a % b", {"f32[7] {0.09999999, 1, -1, -0.0, nan, nan, inf}"});
  Expect("trunc_div(a, b)", {"f32[7] {10, -3, -3, -0.0, inf, inf, -0.0}"});
  Expect("i // -2", {"i32[2, 3] {-2, -4, -4, 1, -5, 1}"});
  Expect("i % 4", {"i32[2, 3] {3, 3, 3, 2, 1, 2}"});
}

TEST(CompositesTest, Activations) {
  Expect("relu(i)", {"i32[2, 3] {3, 7, 7, 0, 9, 0}"});
  Expect("leaky_relu(act, 0.2)", {"f32[5] {-6, -0.2, 0.5, 4, 30}"});
  Expect("elu(act, 2, 3, 0.5)", {"f32[5] {-5.999998, -2.360816, 1.5, 12, 90}"});
  Expect("gelu(w)", {"f32[3] {1.9545, 0.3457312, -0.1586553}"});
  Expect("gelu(w, true)", {"f32[3] {1.954598, 0.345714, -0.158808}"});
  Expect("softplus(act, 2, 5)",
         {"f32[5] {4.378255e-27, 0.063464, 0.6566308, 4, 30}"});
  Expect("silu(act)",
         {"f32[5] {-2.807287e-12, -0.2689414, 0.3112297, 3.928055, 30}"});
  Expect("mish(act)",
         {"f32[5] {-2.807287e-12, -0.3034014, 0.3752452, 3.997413, 30}"});
  Expect("log_sigmoid(act)",
         {"f32[5] {-30, -1.313262, -0.474077, -0.01814993, -9.357623e-14}"});
  Expect("hardsigmoid(act)", {"f32[5] {0, 0.3333333, 0.5833333, 1, 1}"});
  Expect("hardswish(act)", {"f32[5] {-0.0, -0.3333333, 0.2916667, 4, 30}"});
}

TEST(CompositesTest, Reductions) {
  Expect("sum(i)", {"i64[] {22}"});
  Expect("sum(x, -1, true)", {"f32[2, 1] {2, -1.5}"});
  Expect("sum(x, 0, dtype=i8)", {"i8[3] {1, 2, -3}"});
  Expect("sum(flags)", {"i64[] {2}"});
  Expect("sum(flags, dtype=bool)", {"bool[] {true}"});
  Expect("sum(empty, 1)", {"f32[2] {0, 0}"});
  Expect("sum(f32[] {3}, -1)", {"f32[] {3}"});
  Expect("prod(i, 1)", {"i64[2] {147, 36}"});
  Expect("max(cube, [0, 2], true)", {"f32[1, 4, 1] {2, 8, 3, 5}"});
  Expect("min(edge)", {"f32[] {nan}"});
  Expect("argmax(i, 1)", {"i64[2] {1, 1}"});
  Expect("argmax(f32[4] {1, nan, 9, nan})", {"i64[] {1}"});
  Expect("argmin(i)", {"i64[] {3}"});
  Expect("argmax(transpose(x))", {"i64[] {3}"});
  Expect("any(x - 1, 0)", {"bool[3] {true, true, true}"});
  Expect("all(x - 1, 0)", {"bool[3] {false, true, true}"});
  Expect("all(empty)", {"bool[] {true}"});
  Expect("mean(x, 0)", {"f32[3] {0.75, 1, -1.5}"});
  Expect("mean(ids, dtype=f64)", {"f64[] {1}"});
  Expect("mean(empty, 1)", {"f32[2] {nan, nan}"});
  Expect("mean(full([4096], 60000, f16))", {"f16[] {60000}"});
  Expect("var(x, 1)", {"f32[2] {6.333333, 25.75}"});
  Expect("std(x, correction=0.5)", {"f32[] {3.469565}"});
  Expect("var(f32[1] {5})", {"f32[] {nan}"});
  Expect("var(f32[2] {1, 2}, correction=3)", {"f32[] {inf}"});
  Expect("var(f32[3] {9999, 10000, 10001})", {"f32[] {1}"});
  Expect("logsumexp(x * 100, 1)", {"f32[2] {300, 400}"});
  Expect("logsumexp(f32[2, 2] {-inf, -inf, 1, inf}, 1)",
         {"f32[2] {-inf, inf}"});
  Expect("logsumexp(empty, 1)", {"f32[2] {-inf, -inf}"});
  Expect("max_with_index(i, 1)", {"i32[2] {7, 9}", "i64[2] {1, 1}"});
  Expect("min_with_index(flags, 0)", {"bool[] {false}", "i64[] {2}"});
  Expect("var_mean(x, 0, correction=0)",
         {"f32[3] {0.0625, 9, 20.25}", "f32[3] {0.75, 1, -1.5}"});
  Expect("std_mean(x, 1, true)",
         {"f32[2, 1] {2.516612, 5.074446}", "f32[2, 1] {0.6666667, -0.5}"});
}

TEST(CompositesTest, Normalization) {
  Expect("softmax(x)", {"f32[2, 3] {0.1184997, 0.00589975, 0.8756006, "
                        "0.02931094, 0.970645, 4.406721e-05}"});
  Expect("softmax(f32[2, 2] {-inf, 1000, -inf, -inf})",
         {"f32[2, 2] {0, 1, nan, nan}"});
  Expect("softmax(f32[] {3})", {"f32[] {1}"});
  Expect("softmax(ids, dtype=f32)", {"f32[2] {0.880797, 0.1192029}"});
  Expect("log_softmax(x / 8, 0)",
         {"f32[2, 3] {-0.6623854, -1.136871, -0.2811501, -0.7248854, "
          "-0.386871, -1.40615}"});
  Expect("layer_norm(x, axis=0)",
         {"f32[2, 3] {0.2759501, -0.6271593, 0.8780231, 0.1254319, 1.17906, "
          "-1.831305}"});
  Expect("layer_norm(x, 1, w, eps=0.5)",
         {"f32[2, 3] {2.153393, -0.7271438, 0.073751, 2.237916, 1.57062, "
          "-2.308535}"});
  Expect("layer_norm_with_stats(x, w, w)",
         {"f32[2, 3] {2.324442, -0.1488848, -2.135549, 2.482711, 1.04305, "
          "0.3274544}",
          "f32[2, 1] {0.6666666, -0.5}", "f32[2, 1] {0.4866637, 0.2413553}"});
  Expect("rms_norm(x, w)", {"f32[2, 3] {0.9258201, -0.4629101, -1.38873, "
                            "0.2396169, 0.4792339, 1.437702}"});
  Expect("rms_norm_with_stats(x, eps=1)",
         {"f32[2, 3] {0.4200841, -0.8401681, 1.260252, 0.1165103, 0.9320828, "
          "-1.398124}",
          "f32[2, 1] {0.4200841, 0.2330207}"});
  Expect("group_norm(cube, groups=1)",
         {"f32[1, 4, 2] {-0.6416885, -0.2750093, 0.458349, 1.925066, "
          "0.09166988, -1.375047, -1.008368, 0.8250282}"});
  Expect("group_norm_with_stats(cube, c, c, groups=2)",
         {"f32[1, 4, 2] {-0.02575457, 0.3472471, 2.186501, 5.170514, 4.572426, "
          "-0.4593371, 1.064805, 9.451077}",
          "f32[1, 2] {3.75, 1.75}", "f32[1, 2] {0.3730017, 0.4193136}"});
  Expect("batch_norm(cube, c, c)",
         {"f32[1, 4, 2] {0, 0.999995, 1.41421, 4.24263, 0, -2.309397, "
          "-1.999997, 0.4999994}"});
  Expect("batch_norm(cube, -c, c, c, c, eps=1)",
         {"f32[1, 4, 2] {2.414214, 3.12132, 8.928204, 13.547, 12, 6, 11.15542, "
          "20.09969}"});
}

TEST(CompositesTest, Lookups) {
  Expect("embedding(transpose(x), ids)", {"f32[2, 2] {3, -6, 1, 0.5}"});
  Expect("index_select(x, ids, 1)", {"f32[2, 2] {3, 1, -6, 0.5}"});
  Expect("index_select(cube, i64[] {1}, 2)", {"f32[1, 4, 1] {2, 8, -1, 5}"});
  Expect("take_along_axis(x, i64[1, 2] {2, 0}, 1)", {"f32[1, 2] {3, 1}"});
  Expect("gather(x, ids - 3, axes=1, wrap=true)",
         {"f32[2, 2] {3, -6, 1, 0.5}"});
  Expect("nll_loss(x, ids)", {"f32[] {-1.75}"});
  Expect("nll_loss(w, i64[] {1}, reduction=0)", {"f32[] {-0.5}"});
  Expect("nll_loss(x, i64[2] {-100, 1}, w, reduction=0)", {"f32[2] {0, -2}"});
  Expect("nll_loss(x, i64[2] {7, 7}, ignore_index=7)", {"f32[] {nan}"});
  Expect("nll_loss_with_total(x, i64[2] {0, 1}, w, reduction=2)",
         {"f32[] {-4}", "f32[] {2.5}"});
  Expect("cross_entropy(x, ids)", {"f32[] {1.83132}"});
  Expect("cross_entropy(cube, i64[1, 2] {3, 1}, c)", {"f32[] {2.92492}"});
}

TEST(CompositesTest, Scatters) {
  Expect("scatter(w, f32[3] {7, 8, 9}, i64[3] {-1, 0, 2}, axes=[0], wrap=true)",
         {"f32[3] {8, 0.5, 9}"});
  Expect("scatter_add(x, f32[2, 1] {10, 20}, i64[2] {1, 1}, axes=[1])",
         {"f32[2, 3] {1, 28, 3, 0.5, 34, -6}"});
  Expect("put_along_axis(i, 0, i64[2, 1] {2, 0}, axis=1)",
         {"i32[2, 3] {3, 7, 0, 0, 9, -2}"});
  Expect("max_along_axis(w, f32[2] {1, 3}, ids, axis=0)",
         {"f32[3] {3, 0.5, 1}"});
  Expect("scatter_add(bf16[1] {256}, 1, i64[2] {0, 0}, axes=[0])",
         {"bf16[1] {258}"});
}

TEST(CompositesTest, Sorts) {
  Expect("sort(flip(edge, 0))", {"f32[7] {-inf, -1.5, 0, -0.0, 2, inf, nan}",
                                 "i64[7] {6, 5, 3, 4, 2, 1, 0}"});
  Expect("argsort(cast(edge, f64), descending=true)",
         {"i64[7] {6, 5, 4, 2, 3, 1, 0}"});
  Expect("top_k(i, 2)", {"i32[2, 2] {7, 7, 9, -2}", "i64[2, 2] {1, 2, 1, 0}"});
  Expect("top_k(x, 1, axis=0, largest=false)",
         {"f32[1, 3] {0.5, -2, -6}", "i64[1, 3] {1, 0, 1}"});
  Expect("argsort(i64[4] {4294967296, -1, 5, -4294967296})",
         {"i64[4] {3, 1, 2, 0}"});
  Expect("argsort(u64[2] {18446744073709551615, 1})", {"i64[2] {1, 0}"});
  Expect("argsort(flags)", {"i64[3] {2, 0, 1}"});
}

TEST(CompositesTest, MatrixProducts) {
  Expect("matmul(x, transpose(x))", {"f32[2, 2] {14, -25.5, -25.5, 52.25}"});
  Expect("matmul(x, w)", {"f32[2] {-2, 9}"});
  Expect("matmul(c, cube)", {"f32[1, 2] {18, 35}"});
  Expect("linear(w, x, 1)", {"f32[2] {-1, 10}"});
  Expect("linear(empty, empty)", {"f32[2, 2] {0, 0, 0, 0}"});
  Expect("matmul(full([1000], 200, u8), full([1000], 100, u8), dtype=i32)",
         {"i32[] {20000000}"});
  // The first query sees one key, and the second two that are alike.
  Expect("attention(x * 0, x, x, causal=true)",
         {"f32[2, 3] {1, -2, 3, 0.75, 1, -1.5}"});
  Expect("attention(x, x, x, bool[2, 2] {false, true, false, false})",
         {"f32[2, 3] {0.5, 4, -6, 0, 0, 0}"});
  Expect("attend(f32[2, 2] {-inf, 3, -inf, -inf}, x)",
         {"f32[2, 3] {0.5, 4, -6, 0, 0, 0}", "f32[2] {3, -inf}",
          "f32[2] {3, -inf}"});
  Expect("softmax_dot(f32[1, 2] {5, 5}, f32[2, 2] {1, 3, 2, 8}, axis=1)",
         {"f32[2, 1] {2, 5}", "f32[1, 1] {5}", "f32[1, 1] {2}"});
  // Two heads share two keys, and weigh them alike.
  Expect(
      "attention_backward(f32[2, 1, 1] {1, 3}, f32[1, 2, 1] {2, 2}, "
      "f32[1, 2, 1] {0, 4}, f32[2, 1, 1] {1, 2}, f32[2, 1, 1] {2, 2}, "
      "f32[2, 1] {1, 3} + log(2.0), scale=0.5)",
      {"f32[2, 1, 1] {0, 0}", "f32[1, 2, 1] {-3.5, 3.5}",
       "f32[1, 2, 1] {1.5, 1.5}", "f32[2, 1, 2] {-1, 1, -2, 2}"});
  EXPECT_THAT(Evaluate("return matmul(x, x)"),
              StatusIs(absl::StatusCode::kInvalidArgument,
                       HasSubstr("inner extents 3 and 2")));
}

TEST(CompositesTest, ConvolutionAndPooling) {
  Expect(
      "conv(reshape(c, [1, 1, 4]), f32[1, 1, 2] {1, 10}, f32[1] {0.5}, "
      "stride=2, padding=1)",
      {"f32[1, 1, 3] {10.5, 32.5, 4.5}"});
  Expect("conv(reshape(c, [1, 2, 2]), f32[2, 1, 1] {1, -1}, groups=2)",
         {"f32[1, 2, 2] {1, 2, -3, -4}"});
  Expect(
      "conv_transpose(f32[1, 1, 2] {1, 2}, f32[1, 1, 3] {1, 10, 100}, "
      "stride=2)",
      {"f32[1, 1, 5] {1, 10, 102, 20, 200}"});
  // An infinite tap reaches only its own phase, and some phases have no taps.
  Expect(
      "conv_transpose(f32[1, 1, 2] {1, 2}, f32[1, 1, 2] {inf, 10}, f32[1] "
      "{0.5}, stride=4, dilation=2, output_padding=1)",
      {"f32[1, 1, 8] {inf, 0.5, 10.5, 0.5, inf, 0.5, 20.5, 0.5}"});
  Expect("slide(c, 0, [2], [2], [1], [2])", {"f32[2, 2] {1, 3, 2, 4}"});
  Expect("max_pool_with_index(x, kernel=2, ceil=true)",
         {"f32[2, 2] {1, 3, 4, -6}", "i64[2, 2] {0, 2, 1, 2}"});
  Expect("max_pool_with_index(f32[2] {-inf, -inf}, kernel=2, padding=1)",
         {"f32[2] {-inf, -inf}", "i64[2] {0, 1}"});
  Expect("avg_pool(c, kernel=2, padding=1)", {"f32[3] {0.5, 2.5, 2}"});
  Expect("avg_pool(c, kernel=2, padding=1, count_padding=false)",
         {"f32[3] {1, 2.5, 4}"});
}

TEST(CompositesTest, ComplexNumbers) {
  const std::string z = "complex(f32[] {3}, 4)", w = "complex(f32[] {1}, -2)";
  const auto expect = [](const std::string& value,
                         std::string_view components) {
    Expect("view_as_real(" + value + ")", {components});
  };
  expect(z + " * " + w, "f32[2] {11, -2}");
  expect(z + " / " + w, "f32[2] {-1, 2}");
  expect(z + " / 0", "f32[2] {inf, inf}");
  expect("conj(" + z + ") + 1", "f32[2] {4, -4}");
  expect(z + " - f64[] {1}", "f64[2] {2, 4}");
  expect("sum(view_as_complex(cube))", "f32[2] {8, 14}");
  Expect("abs(" + z + " * 1e30)", {"f32[] {5e30}"});
  Expect("hypot(f32[2] {inf, 0}, f32[2] {nan, 0})", {"f32[2] {inf, 0}"});
  EXPECT_THAT(Evaluate("return max(" + z + ")").status().message(),
              HasSubstr("not defined on complex numbers"));
}

TEST(CompositesTest, RandomValues) {
  // The first known answer of Philox4x32-10, from its authors' Random123.
  Expect("random_bits(0, [1])", {"u64[1] {0xe169c58d6627e8d5}"});
  Expect("random_bits(7, 4, [2])",
         {"select_index(random_bits(7, [3, 2]), 0, 2)"});
  Expect("dropout(w, 7, p=0)", {"w"});
  EXPECT_THAT(Evaluate("return random_bits(7, 0.5, [2])").status().message(),
              HasSubstr("the offset must be an integer"));
}

TEST(CompositesTest, SixteenBitFloatsRoundOnce) {
  // Rounded at each step, 2048 + 1 would stay 2048.
  Expect("f16[1] {2048} + 1 + 1", {"f16[1] {2050}"});
  Expect("cast(f16[1] {2048} + 1, f16) + 1", {"f16[1] {2048}"});
  Expect("f16[1] {2048} + 1 > 2048", {"bool[1] {false}"});
  Expect("floor(f16[1] {1024} - 0.25)", {"f16[1] {1024}"});
  Expect("argmax(f16[2] {2048, 2048} + f16[2] {0, 1})", {"i64[] {0}"});
  // 70000 is infinite in f16.
  Expect("f16[1] {0.5} * 70000", {"f16[1] {35008}"});
  Expect("f16[1] {0.5} * full([1], 70000, f16)", {"f16[1] {inf}"});
  Expect("softmax(cast(x, bf16))", {"cast(softmax(x), bf16)"});
  Expect("var(cast(x * 64, f16), 0)", {"cast(var(x * 64, 0), f16)"});
  Expect("layer_norm_with_stats(f16[2] {-60000, 60000})",
         {"f16[2] {-1, 1}", "f32[1] {0}", "f32[1] {1.666667e-5}"});
}

TEST(CompositesTest, MovingDataKeepsSignallingNans) {
  Expect("bitcast(concat(flip(f16[1] {0x7c01}, 0), f16[1] {1} + 1), i16)",
         {"i16[2] {0x7c01, 0x4000}"});
}

TEST(CompositesTest, SymbolicSizesAreValues) {
  Expect("mean(cast(arange(n), f32))", {"f32[] {2}"}, {{"n", 5}});
  Expect("var(cast(arange(n), f32), correction=3)", {"f32[] {inf}"},
         {{"n", 2}});
  Expect("w * n", {"f32[3] {8, 2, -4}"}, {{"n", 4}});
}

// Python's own rule, on numbers.
std::vector<int64_t> PythonSlice(int64_t n, int64_t start, int64_t stop,
                                 int64_t step) {
  const auto adjust = [&](int64_t index) {
    if (index < 0) index += n;
    if (index < 0) return step < 0 ? int64_t{-1} : int64_t{0};
    if (index >= n) return step < 0 ? n - 1 : n;
    return index;
  };
  std::vector<int64_t> elements;
  for (int64_t i = adjust(start);
       step > 0 ? i < adjust(stop) : i > adjust(stop); i += step) {
    elements.push_back(i);
  }
  return elements;
}

TEST(CompositesTest, SymbolicSlicesClampAsInPython) {
  for (const int64_t step : {1, 2, -1, -3}) {
    const auto graph = ParseGraph(absl::StrCat(
        "graph f(n: size, a: size, b: size) { return slice(iota([n]), "
        "start=a - 5, stop=b - 5, step=",
        step, ") }"));
    ABSL_ASSERT_OK(graph);
    for (const int64_t n : {0, 1, 4}) {
      for (const int64_t start : {-5, -1, 0, 2, 5}) {
        for (const int64_t stop : {-5, -2, 0, 3, 5}) {
          const auto values = Interpret(
              *graph, {}, {{"n", n}, {"a", start + 5}, {"b", stop + 5}});
          ABSL_ASSERT_OK(values);
          std::vector<int64_t> elements;
          for (int64_t i = 0; i < values->front().size(); ++i) {
            elements.push_back(std::get<int64_t>(values->front().Get(i)));
          }
          EXPECT_EQ(elements, PythonSlice(n, start, stop, step))
              << n << "[" << start << ":" << stop << ":" << step << "]";
        }
      }
    }
  }
}

TEST(CompositesTest, ElementaryFunctionsAreAccurateOverTheWholeRange) {
  const struct {
    std::string_view name;
    double (*reference)(double);
  } functions[] = {
      {"log10", std::log10}, {"tan", std::tan},     {"asin", std::asin},
      {"acos", std::acos},   {"atan", std::atan},   {"sinh", std::sinh},
      {"cosh", std::cosh},   {"asinh", std::asinh}, {"acosh", std::acosh},
      {"atanh", std::atanh},
  };
  std::vector<double> points = {0,
                                1,
                                89.2,
                                710.2,
                                1 - 0x1p-20,
                                1 + 0x1p-20,
                                std::numeric_limits<double>::infinity(),
                                std::numeric_limits<double>::quiet_NaN()};
  for (int i = -300; i <= 320; ++i) points.push_back(std::pow(1.315, i));
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    Tensor input = *Tensor::Zeros(dtype, {2 * std::ssize(points)});
    for (int64_t i = 0; i < input.size(); ++i) {
      input.Set(i, i % 2 == 0 ? points[i / 2] : -points[i / 2]);
    }
    for (const auto& [name, reference] : functions) {
      SCOPED_TRACE(absl::StrCat(name, " on ", dtype));
      Tensor expected = input;
      for (int64_t i = 0; i < input.size(); ++i) {
        expected.Set(i, reference(std::get<double>(input.Get(i))));
      }
      const auto graph = ParseGraph(absl::StrCat(
          "graph f(x: ", ToString(input.type()), ") { return ", name, "(x) }"));
      ABSL_ASSERT_OK(graph);
      const auto values = Interpret(*graph, {&input, 1});
      ABSL_ASSERT_OK(values);
      const double epsilon = dtype == DType::kF32 ? 0x1p-23 : 0x1p-52;
      ExpectClose(values->front(), expected, 4 * epsilon);
    }
  }
}

TEST(CompositesTest, BadIndicesFailTheCall) {
  for (const std::string_view body : {
           "return embedding(x, ids)",
           "return index_select(w, ids - 1)",
           "return take_along_axis(w, ids + 1, 0)",
           "return nll_loss(x, ids + 1)",
       }) {
    EXPECT_THAT(Evaluate(body), StatusIs(absl::StatusCode::kOutOfRange))
        << body;
  }
}

TEST(CompositesTest, AnAxisThatTurnsOutEmptyHasNoMaximum) {
  EXPECT_THAT(Evaluate("return argmax(arange(n))", {{"n", 0}}),
              StatusIs(absl::StatusCode::kInvalidArgument,
                       HasSubstr("axis 0 must not be empty")));
}

}  // namespace
}  // namespace ferrite
