#include "ferrite/ir/interpreter/interpreter.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

// The first output's type and elements, or the error.
std::string Result(std::string_view text, const std::vector<Tensor>& inputs,
                   const SizeBindings& sizes) {
  const auto graph = ParseGraph(text);
  if (!graph.ok()) return graph.status().ToString();
  const auto outputs = Interpret(*graph, inputs, sizes);
  if (!outputs.ok()) return std::string(outputs.status().message());
  std::string result = ToString(outputs->front().type());
  for (int64_t i = 0; i < outputs->front().size(); ++i) {
    absl::StrAppend(&result, " ", FormatElement(outputs->front(), i));
  }
  return result;
}

struct Case {
  const char* expression;
  const char* result;
};

void Check(const std::vector<Case>& cases) {
  for (const auto& [expression, result] : cases) {
    const std::string text =
        absl::StrCat("graph g() { m = i32[2, 3] {1, 2, 3, 4, 5, 6} return ",
                     expression, " }");
    EXPECT_EQ(Result(text, {}, {}), result) << expression;
  }
}

TEST(InterpreterTest, Integers) {
  Check({
      {"i8[2] {127, -128} + 1", "i8[2] -128 -127"},
      {"abs(i8[2] {-128, -3})", "i8[2] -128 3"},
      {"i32[4] {7, -7, 7, -2147483648} // i32[4] {2, 2, -2, -1}",
       "i32[4] 3 -4 -4 -2147483648"},
      {"trunc_div(i32[2] {-7, 7}, 2)", "i32[2] -3 3"},
      {"i32[2] {-7, 7} % i32[2] {3, -3}", "i32[2] 2 -2"},
      {"fmod(i32[2] {-7, 7}, i32[2] {3, -3})", "i32[2] -1 1"},
      {"i8[4] {1, 1, 1, 1} << i8[4] {6, 7, 8, -1}", "i8[4] 64 -128 0 0"},
      {"i64[3] {-8, -8, 8} >> i64[3] {1, 64, -1}", "i64[3] -4 -1 0"},
      {"~u64[] {0} // 2", "u64[] 9223372036854775807"},
      {"~u64[] {0} < u64[] {1}", "bool[] false"},
      {"~bool[2] {true, false}", "bool[2] false true"},
      {"m // (m - 2)", "integer division by zero in element 1 of floor_div"},
  });
}

TEST(InterpreterTest, Floats) {
  Check({
      {"f32[] {16777216} + 1", "f32[] 16777216"},
      {"fma(f32[] {4097}, 4097, -16785408)", "f32[] 1"},
      {"maximum(f32[3] {nan, 1, 2}, f32[3] {1, nan, 3})", "f32[3] nan nan 3"},
      {"round(f32[4] {0.5, 1.5, 2.5, -0.5})", "f32[4] 0 2 2 -0"},
      {"exp(f64[] {1})", "f64[] 2.718281828459045"},
      {"pow(f64[] {-inf}, f64[] {-9223372036854775808.0})", "f64[] 0.0"},
      {"log(f32[3] {0, -1, 2})", "f32[3] -inf nan 0.6931472"},
      {"f32[2] {nan, 0} != f32[2] {nan, -0.0}", "bool[2] true false"},
      {"cast(f32[4] {nan, -1.9, 300, 1e20}, u8)", "u8[4] 0 255 44 255"},
      {"cast(~u64[] {0}, f32)", "f32[] 1.8446744e+19"},
      {"bitcast(f32[] {1}, i32)", "i32[] 1065353216"},
      {"f16[] {2048} + 1 + 1", "f16[] 2050"},
  });
}

TEST(InterpreterTest, Movement) {
  Check({
      {"permute(m, [1, 0])", "i32[3, 2] 1 4 2 5 3 6"},
      {"broadcast(i8[2, 1] {1, 2}, [2, 2])", "i8[2, 2] 1 1 2 2"},
      {"window(m, start=[1, 2], step=[1, -2], shape=[1, 2])", "i32[1, 2] 6 4"},
      {"strided(m, shape=[2, 2], strides=[1, 2], offset=1)",
       "i32[2, 2] 2 4 3 5"},
      {"pad(m, 9, before=[-1, 1], after=[1, -1])", "i32[2, 3] 9 4 5 9 9 9"},
      {"concat(m, i32[2, 1] {7, 8}, axis=1)", "i32[2, 4] 1 2 3 7 4 5 6 8"},
      {"iota(shape=[2, 2], axis=1)", "i64[2, 2] 0 1 0 1"},
      {"gather(m, i8[2] {-1, 0}, axes=[1], wrap=true)", "i32[2, 2] 3 6 1 4"},
      {"gather(m, u8[] {1}, u8[] {2}, axes=[0, 1])", "i32[] 6"},
      {"gather(m, i8[1] {-1}, axes=[1])",
       "index -1 is out of range for an axis of extent 3"},
  });
}

TEST(InterpreterTest, Reductions) {
  Check({
      {"reduce_sum(m, axes=[0])", "i32[1, 3] 5 7 9"},
      {"reduce_product(cast(m, u8), axes=[0, 1])", "u8[1, 1] 208"},
      {"sum(f32[3] {1e8, 1, -1e8})", "f32[] 1"},
      {"reduce_max(i16[0] {}, axes=[0])", "i16[1] -32768"},
      {"reduce_min(f32[0] {}, axes=[0])", "f32[1] inf"},
      {"reduce_min(bool[0] {}, axes=[0])", "bool[1] true"},
      {"argmin(f32[2, 3] {2, 1, 1, 0, nan, nan}, axis=1)", "i64[2] 1 1"},
      {"var(f32[4] {1, 2, 3, 6}, correction=0)", "f32[] 3.5"},
      {"softmax(f32[2, 2] {-inf, 5, -inf, -inf})", "f32[2, 2] 0 1 nan nan"},
  });
}

TEST(InterpreterTest, ChecksTheCall) {
  constexpr char kText[] =
      "graph g(x: i8[2 * n]) { require n >= 1, \"no rows\" return x + n }";
  const Tensor x = *Tensor::Zeros(DType::kI8, {4});
  EXPECT_EQ(Result(kText, {x}, {{"n", 2}}), "i8[4] 2 2 2 2");
  EXPECT_EQ(Result(kText, {x}, {}), "size 'n' needs a value of 0 or more");
  EXPECT_EQ(Result(kText, {}, {{"n", 2}}), "expected 1 inputs, got 0");
  EXPECT_EQ(Result(kText, {x}, {{"n", 1}}),
            "input 'x' must be i8[2], not i8[4]");
  EXPECT_EQ(Result(kText, {x}, {{"n", 0}}), "no rows: n must be at least 1");
}

}  // namespace
}  // namespace ferrite
