// Covers the lexer, the parser and the printer, and takes every graph through
// the binary form as well.

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/proto/serialize.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string PrintOrError(const absl::StatusOr<Graph>& graph) {
  return graph.ok() ? PrintGraph(*graph)
                    : std::string(graph.status().message());
}

std::string Reprint(std::string_view text) {
  return PrintOrError(ParseGraph(text));
}

// Expects `text` to print back as it is, directly and by way of .firb.
void ExpectRoundTrip(std::string_view text) {
  const absl::StatusOr<Graph> graph = ParseGraph(text);
  ASSERT_THAT(graph, IsOk()) << text;
  EXPECT_EQ(PrintGraph(*graph), text);
  EXPECT_EQ(PrintOrError(DeserializeGraph(SerializeGraph(*graph))), text);
}

constexpr std::string_view kPrintedGraphs[] = {
    R"(graph softmax(x: f32[rows, 1024]) {
  y: f32[rows, 1024] = softmax(x, axis=1)
  return y
}
)",
    R"(graph calls(x: f32[n]) {
  a: f32[n], b: i64[] = call(x, function=@"a name", results=[f32[n], i64[]])
  return a, b
}
)",
    R"(graph layouts(x: f32[n, 2*m + 1] strides [1, n], s: f64[]) {
  return x order [1, 0], again: x, s, s: s
}
)",
    R"(graph sizes(b: size, x: i8[a, b], k: size) {
  require k - 4 >= 0
  require b - 2 == 0, "must be a \"pair\""
  i: i64[(a + 1) // 2, k % 3, min(k, 9), max(a, 7)] = iota(axis=2, shape=[(a + 1) // 2, k % 3, min(k, 9), max(a, 7)])
  return i
}
)",
    R"(graph results(x: f32[n, 8]) {
  mean: f32[n, 1], spread: f32[n, 1] = reduce_moments(x, axes=[1])
  return spread, mean
}
)",
    R"(graph attributes() {
  a: f64[] = splat(dtype=f64, shape=[], value=0.1)
  b: f64[] = splat(dtype=f64, shape=[], value=-0.0)
  c: f64[] = splat(dtype=f64, shape=[], value=5e-324)
  d: f32[] = splat(dtype=f32, shape=[], value=-inf)
  e: f32[] = splat(dtype=f32, shape=[], value=-nan)
  f: i64[] = splat(dtype=i64, shape=[], value=-9223372036854775808)
  g: bool[] = splat(dtype=bool, shape=[], value=true)
  return a, b, c, d, e, f, g
}
)",
    R"(graph constants() {
  a = f32[2, 3] {0.1, -0.0, inf, nan, -nan, 0x7fc00001}
  b = bool[2] {true, false}
  c = i8[2] {-128, 127}
  d = u64[1] {18446744073709551615}
  e = bf16[] {1.5}
  f = f16[0, 3] {}
  return a, b, c, d, e, f
}
)",
    R"(graph state(c: f32[n, 4] strides [1, n], overwrites: i32[2] {1, -2}) {
  d: f32[n, 4] = neg(c)
  return d overwrites c, overwrites overwrites overwrites
}
)",
    R"(graph "a graph"("x.0": f32["batch size"], "f32": f32[größe], size: i8[]) {
  "2\n*/": f32["batch size"] = exp("x.0")
  结果: f32[größe] = neg("f32")
  return "2\n*/", "return": 结果, order: size
}
)",
};

TEST(TextTest, PrintedGraphsRoundTrip) {
  for (const std::string_view text : kPrintedGraphs) ExpectRoundTrip(text);
}

TEST(TextTest, ReadsNestedCallsAndInfixes) {
  const std::string printed = Reprint(R"(
    # Root-mean-square normalisation, for any number of rows.
    graph rms_norm(x: bf16[rows, 4096], w: bf16[4096]) {
      wide = cast(x, f32)
      scale = rsqrt(mean(wide * wide, axis=-1, keepdim=true) + 1e-6)
      return cast(wide * scale, bf16) * w
    })");
  EXPECT_THAT(printed, HasSubstr("scale: f32[rows, 1] = rsqrt("));
  EXPECT_THAT(printed, HasSubstr("output0: bf16[rows, 4096] = mul("));
  ExpectRoundTrip(printed);
}

std::string WithBody(std::string_view body) {
  return absl::StrCat("graph f(x: f32[n, 4], a: i32[n], b: i32[n]) {\n", body,
                      "\n}");
}

TEST(TextTest, ShorthandsMeanTheirLongForms) {
  constexpr std::pair<std::string_view, std::string_view> kCases[] = {
      {"return a + b * a - b", "return sub(add(a, mul(b, a)), b)"},
      {"return a // b % a / b", "return div(mod(floor_div(a, b), a), b)"},
      {"return a | b ^ a & b << a + b",
       "return or(a, xor(b, and(a, shift_left(b, add(a, b)))))"},
      {"return ~a >> -b", "return shift_right(not(a), neg(b))"},
      {"return -x ** -x ** x", "return neg(pow(x, neg(pow(x, x))))"},
      {"return (a + b) * a", "return mul(add(a, b), a)"},
      {"return a < b | a", "return lt(a, or(b, a))"},
      {"return a > b, a >= b, a <= b", "return lt(b, a), le(b, a), le(a, b)"},
      {"return a == b, a != b", "return eq(a, b), ne(a, b)"},
      {"return a * -2 ** 2, a + ~3", "return a * -4, a + -4"},
      {"return x * (1 / 4 + 4 ** -0.5 - 2.0 * .5)", "return x * -0.25"},
      {"return a + -7 // 2, a + -7 % 2, a & 0xFF",
       "return a + -4, a + 1, a & 255"},
      {"h = n * 2  t = f16  return cast(reshape(x, [h, 2,]), t),",
       "return cast(reshape(x, shape=[2*n, 2]), dtype=f16)"},
      {"return sum(x, 1, true)", "return sum(x, keepdim=true, axis=[1])"},
      {"return max(x, 1), min(n, 3) * a",
       "m = min(3, n) return max(x, axis=1), m * a"},
      {"_, i = max_with_index(x)  j = i  return out: j",
       "v0, i = max_with_index(x)  return out: i"},
      {"return n + 1, 0.5, true",
       "return splat(n + 1, i64), splat(0.5, f32), splat(true, bool)"},
      {"return x, x", "return x: x, output1: x"},
      {"require n > 2 require n < 9 require 7 <= 2*n return x",
       "require n - 3 >= 0 require 8 >= n require 2*n >= 7 return x"},
  };
  for (const auto& [shorthand, long_form] : kCases) {
    const absl::StatusOr<Graph> expected = ParseGraph(WithBody(long_form));
    ASSERT_THAT(expected, IsOk()) << long_form;
    EXPECT_EQ(Reprint(WithBody(shorthand)), PrintGraph(*expected));
  }
}

TEST(TextTest, ErrorsGiveThePlaceAndTheCause) {
  constexpr std::pair<std::string_view, std::string_view> kCases[] = {
      {"return y", "2:8: 'y' is not defined"},
      {"é = x\té = x", "2:7: 'é' is already defined"},
      {"n = x", "2:1: 'n' is already defined"},
      {"y = x", "3:1: expected a name to assign, 'require' or 'return', fou"},
      {"nan = x", "2:1: expected a name to assign, 'require' or 'return', but"},
      {"return x +", "3:1: expected an expression, found '}'"},
      {"return x }", "3:1: expected nothing after the graph, found '}'"},
      {"return exp(x x)", "2:14: expected ',' or ')', found 'x'"},
      {"return frob(x)", "2:8: unknown operator 'frob'"},
      {"return x − 1", "2:10: unexpected character '−' (U+2212)"},
      {"return \xE9t\xE9", "2:8: the text is not encoded as UTF-8"},
      {"return \"x", "2:8: this quotation is not closed"},
      {R"(return "\q")", "2:8: Unknown escape sequence"},
      {"return x * 1.2.3", "2:12: '1.2.3' is not a number"},
      {"return x * 1e999", "2:12: '1e999' is out of range"},
      {"return 9223372036854775808", "2:8: '9223372036854775808' does not fit"},
      {"return 2 ** 64", "2:10: this size expression is too large"},
      {"return n // 0", "2:10: a size's divisor must be positive, not 0"},
      {"return a < b < a", "2:14: comparisons do not chain"},
      {"return x + f32", "2:10: '+' cannot take a type as an operand"},
      {"return x << x", "2:10: "},
      {"return exp(x, 1)", "2:15: too many arguments"},
      {"return sum(x, axis=x)", "2:15: 'axis' cannot be a tensor"},
      {"return sum(x, 0, axis=1)", "2:18: 'axis' is given twice"},
      {"return sum(axis=0, x)", "2:20: an argument without a name follows"},
      {"return reshape(x, [0.5])", "2:20: expected a size, found a float"},
      {"y = var_mean(x)", "2:3: cannot assign 2 results to 1 name"},
      {"return var_mean(x)", "2:8: an output must be one tensor, not 2 res"},
      {"y: f32[n] = x", "2:1: 'y' is declared as f32[n] but is f32[n, 4]"},
      {"y: float[n] = x", "2:4: expected an element type (bool, i8, "},
      {"return f32[n] {}", "2:8: a constant cannot have the extent n"},
      {"return f32[3] {1, 2}", "2:8: f32[3] cannot be made of 2 elements"},
      {"return u8[2] {1, 256}", "2:18: 256 does not fit in u8"},
      {"return u64[1] {-1}", "2:16: -1 does not fit in u64"},
      {"return i32[1] {1.5}", "2:16: 1.5 does not fit in i32"},
      {"return f16[1] {1e6}", "2:16: 1e+06 does not fit in f16"},
      {"return f16[1] {0x10000}", "2:16: 0x10000 does not fit in f16"},
      {"return x order [n, 0]", "2:16: n is not an axis"},
      {"return x order [0, 0]", "2:8: "},
      {"return y: a overwrites x", "2:8: output 'y': it is i32[n], so it can"},
      {"return y: a overwrites -b", "2:8: output 'y': it can overwrite only"},
      {"return a overwrites a, b overwrites a", "2:24: output 'b': another"},
      {"require n != 1", "2:11: expected '==', '<', '<=', '>' or '>='"},
      {"require n < 0", "2:1: "},
  };
  for (const auto& [body, message] : kCases) {
    EXPECT_THAT(Reprint(WithBody(body)), StartsWith(std::string(message)))
        << body;
  }
  EXPECT_EQ(Reprint(""), "1:1: expected 'graph', found the end of the text");
  EXPECT_EQ(Reprint("\r\n\r\n  $"), "3:3: unexpected character '$' (U+0024)");
}

TEST(TextTest, StateHasNoGapsAndStartsRowMajor) {
  EXPECT_THAT(
      Reprint("graph f(s: i8[2] strides [2]) { return s overwrites s }"),
      HasSubstr("leave gaps or overlap"));
  EXPECT_THAT(Reprint("graph f(s: i8[2] strides [2] {1, 2}) { return s }"),
              HasSubstr("must be row-major"));
}

TEST(TextTest, LimitsNesting) {
  for (const std::string_view opener : {"(", "-", "[", "exp(", "x ** "}) {
    std::string body = "return ";
    for (int i = 0; i < 20000; ++i) body += opener;
    EXPECT_THAT(Reprint(WithBody(body)), HasSubstr("may nest only 200 deep"));
  }
}

TEST(TextTest, ReadsFilesHoweverTheyWereSaved) {
  const std::string clean(kPrintedGraphs[0]);
  const auto replace = [&](std::string_view from, std::string_view to) {
    return absl::StrReplaceAll(clean, {{from, to}});
  };
  for (const std::string& variant :
       {"\xEF\xBB\xBF" + clean, replace("\n", "\r\n"), replace("\n", " #\r"),
        replace(" ", "\t"), replace(" ", "\u00A0"), replace("}\n", "} # end"),
        replace("\n", " # größe ≥ 0\n"), replace("\n", " # gr\xF6\xDF\n")}) {
    EXPECT_EQ(Reprint(variant), clean);
  }
}

TEST(TextTest, EveryUnfinishedTextIsAnErrorWithAPlace) {
  for (std::string_view text : kPrintedGraphs) {
    for (text.remove_suffix(2); !text.empty(); text.remove_suffix(1)) {
      ASSERT_THAT(Reprint(text), ContainsRegex("^[0-9]+:[0-9]+: ")) << text;
    }
  }
}

TEST(TextTest, ConstantsKeepEveryBit) {
  std::mt19937_64 random(1);
  for (const DType dtype : kRealDTypes) {
    if (dtype == DType::kBool) continue;
    Tensor data = *Tensor::Zeros(dtype, {1 << 14});
    for (int64_t i = 0; i < data.size(); ++i) data.SetBits(i, random());
    Builder builder("f");
    builder.Output("c", builder.Constant(data));
    const absl::StatusOr<Graph> graph =
        ParseGraph(PrintOrError(std::move(builder).Build()));
    ASSERT_THAT(graph, IsOk()) << Name(dtype);
    EXPECT_TRUE(*graph->nodes[0].data == data) << Name(dtype);
  }
}

TEST(TextTest, PrinterKeepsNamesApart) {
  Builder builder("f");
  Value value = builder.Input("x", {DType::kF32, {Expr::Symbol("n")}});
  for (const std::string name : {"", "x", "n", "v0", "y", "y"}) {
    value = builder.Call("neg", {value});
    builder.SetName(value, name);
  }
  builder.Output("y", value);
  const std::string printed = PrintOrError(std::move(builder).Build());
  EXPECT_EQ(printed, R"(graph f(x: f32[n]) {
  v1: f32[n] = neg(x)
  x_0: f32[n] = neg(v1)
  n_0: f32[n] = neg(x_0)
  v0: f32[n] = neg(n_0)
  y: f32[n] = neg(v0)
  y_0: f32[n] = neg(y)
  return y: y_0
}
)");
  ExpectRoundTrip(printed);
}

}  // namespace
}  // namespace ferrite
