// Programs whose answers were worked out from PyTorch's rules, and so do not
// rest on the interpreter or on the definitions of composites.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::HasSubstr;

using ExamplesTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(ExamplesTest);

// All are expressions in the text form. The operands stand for $0, $1, ..., and
// are passed as inputs so that nothing is folded.
struct Example {
  const char* expression;
  std::vector<const char*> operands;
  const char* expected;
  double tolerance = 0;  // relative
};

absl::StatusOr<Tensor> Evaluate(std::string_view expression) {
  FERRITE_ASSIGN_OR_RETURN(
      const Graph graph,
      ParseGraph(absl::StrCat("graph value() { return ", expression, " }")));
  FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> outputs, Interpret(graph, {}));
  return std::move(outputs[0]);
}

// Runs one graph that has an output for each example.
absl::StatusOr<std::vector<Tensor>> RunExamples(
    const std::vector<Example>& examples, const CompileOptions& options) {
  Arguments call;
  std::vector<std::string> inputs, outputs;
  for (const Example& example : examples) {
    std::string expression = example.expression;
    for (size_t i = 0; i < example.operands.size(); ++i) {
      FERRITE_ASSIGN_OR_RETURN(Tensor operand, Evaluate(example.operands[i]));
      const std::string name = absl::StrCat("x", inputs.size());
      absl::StrReplaceAll({{absl::StrCat("$", i), name}}, &expression);
      inputs.push_back(absl::StrCat(name, ": ", ToString(operand.type())));
      call.inputs.push_back(std::move(operand));
    }
    outputs.push_back(expression);
  }
  FERRITE_ASSIGN_OR_RETURN(
      const Graph graph,
      ParseGraph(absl::StrCat("graph examples(", absl::StrJoin(inputs, ", "),
                              ") { return\n", absl::StrJoin(outputs, ",\n"),
                              " }")));
  FERRITE_ASSIGN_OR_RETURN(const Program program, Compile(graph, options));
  return RunCarefully(program, call);
}

void Check(const std::vector<Example>& examples,
           const CompileOptions& options) {
  const auto outputs = RunExamples(examples, options);
  ASSERT_THAT(outputs.status(), IsOk());
  for (size_t i = 0; i < examples.size(); ++i) {
    SCOPED_TRACE(absl::StrCat(examples[i].expression, " on ",
                              absl::StrJoin(examples[i].operands, "; ")));
    const Tensor& actual = (*outputs)[i];
    const auto expected = Evaluate(examples[i].expected);
    ASSERT_THAT(expected.status(), IsOk());
    ASSERT_EQ(ToString(actual.type()), ToString(expected->type()));
    const Comparison comparison =
        Compare(actual, *expected, {.relative = examples[i].tolerance});
    EXPECT_TRUE(comparison.agrees()) << comparison.worst;
  }
}

TEST_P(ExamplesTest, TypesAndConstants) {
  Check(
      {
          {"$0 + $1", {"i32[1] {2049}", "f16[1] {0}"}, "f16[1] {2048}"},
          {"$0 + $1", {"f16[1] {0.25}", "bf16[1] {1024}"}, "f32[1] {1024.25}"},
          {"$0 + $1", {"u8[1] {255}", "i8[1] {127}"}, "i16[1] {382}"},
          {"$0 * $0 / $0", {"f16[1] {60000}"}, "f16[1] {60000}"},
          {"cast($0, f32) * 2", {"f16[2] {60000, 1}"}, "f32[2] {120000, 2}"},
          {"cast(cast($0, bf16), f32)", {"f32[1] {257}"}, "f32[1] {256}"},
          {"cast($0, i8)", {"i8[2] {1, 2}"}, "i8[2] {1, 2}"},
          {"where($0, $1, -inf)",
           {"bool[2] {true, false}", "f32[2] {1, 2}"},
           "f32[2] {1, -inf}"},
          {"where($0, nan, inf)",
           {"bool[2] {true, false}"},
           "f32[2] {nan, inf}"},
          {"$0 * 0.1", {"f64[1] {1}"}, "f64[1] {0.1}"},
          {"cast($0 * 0.5, i64)",
           {"cast(arange(256), u8)"},
           "arange(256) // 2"},
          {"($0 > 0) & ($1 < 5)",
           {"arange(37, dtype=f32) - 1", "arange(37)"},
           "pad(bool[3] {true, true, true}, false, before=[2], after=[32])"},
      },
      Options());
}

TEST_P(ExamplesTest, IndexingAndLookups) {
  Check(
      {
          {"concat($0 + 1, $1 * 2)",
           {"i32[2] {1, 2}", "f32[1] {1.5}"},
           "f32[3] {2, 3, 3}"},
          {"embedding($0, $1) * 2",
           {"f32[3, 2] {1, 2, 3, 4, 5, 6}", "i64[2] {2, 0}"},
           "f32[2, 2] {10, 12, 2, 4}"},
          {"take_along_axis($0, $1, axis=1)",
           {"i8[2, 2] {1, 2, 3, 4}", "i64[2, 1] {1, 0}"},
           "i8[2, 1] {2, 3}"},
          {"cross_entropy($0, $1)",
           {"f32[2, 2] {5, 5, 0, 9}", "i64[2] {1, -100}"},
           "f32[] {0.69314718}",
           1e-6},
          {"flatten(flip(reshape($0, [2, 3]), axis=1))",
           {"arange(6)"},
           "i64[6] {2, 1, 0, 5, 4, 3}"},
          {"select_index(square(arange(100000)) + $0, axis=0, index=-1)",
           {"i64[] {0}"},
           "i64[] {9999800001}"},
          {"sum(square(arange(100000)) + $0)",
           {"i64[] {0}"},
           "i64[] {333328333350000}"},
      },
      Options());
}

TEST_P(ExamplesTest, ShortReductions) {
  Check(
      {
          {"argmax($0)", {"f32[3] {3, 7, 7}"}, "i64[] {1}"},
          {"argmax($0)", {"f32[4] {1, nan, 9, nan}"}, "i64[] {1}"},
          {"argmax(transpose($0))", {"i32[2, 2] {0, 7, 7, 0}"}, "i64[] {1}"},
          {"mean($0, axis=1)", {"f32[1, 0] {}"}, "f32[1] {nan}"},
          {"var($0)", {"f32[1] {5}"}, "f32[] {nan}"},
          {"var($0, correction=3)", {"f32[2] {1, 2}"}, "f32[] {inf}"},
          {"sum($0)", {"bool[3] {true, true, false}"}, "i64[] {2}"},
          {"max($0, axis=[0, -1], keepdim=true)",
           {"reshape(arange(240), [2, 30, 4])"},
           "reshape(arange(start=123, stop=240, step=4), [1, 30, 1])"},
          {"softmax($0)",
           {"f32[4, 4] {-inf, -inf, 1000, 1000, -inf, -inf, -inf, -inf,"
            "           0, nan, 0, 0, 0, 0, inf, 0}"},
           "pad(f32[1, 4] {0, 0, 0.5, 0.5}, nan, before=[0, 0], after=[3, 0])"},
      },
      Options());
}

TEST_P(ExamplesTest, LongReductionsUnderEveryStrategy) {
  const std::vector<Example> examples = {
      {"mean($0)", {"full([4096], 60000, f16)"}, "f16[] {60000}"},
      {"max($0)", {"-1.0 - arange(5001)"}, "f32[] {-1}"},
      {"argmax($0)", {"cast(arange(5001) % 2000, f32)"}, "i64[] {1999}"},
      {"sum(pad($0, 2, before=[3], after=[1]))",
       {"full([1001], 1, f32)"},
       "f32[] {1009}"},
      {"var($0, correction=0)",
       {"9999.0 + arange(5000) % 2 * 2"},
       "f32[] {1}",
       1e-3},
      {"softmax($0)",
       {"pad(f32[2] {1000, 1000}, -inf, before=[5000], after=[0])"},
       "pad(f32[2] {0.5, 0.5}, 0, before=[5000], after=[0])"},
  };
  const std::vector<ForcedReduction> strategies = {ForcedReduction::kPersistent,
                                                   ForcedReduction::kLooped,
                                                   ForcedReduction::kSplit};
  ParallelFor(strategies.size(), [&](int64_t i) {
    SCOPED_TRACE(i);
    Check(examples, Options({.reduction = strategies[i]}));
  });
}

// Work that is the same all along a row must not run for a row with no points.
TEST_P(ExamplesTest, AnEmptyRowReadsAndReportsNothing) {
  const auto graph = ParseGraph(R"(
      graph f(a: f32[m, 1], b: f32[3, m] strides [1, 0], c: f32[3, m],
              k: i32[3, m], d: i32[3, 1]) {
        wide = broadcast(d, [3, m])
        return sum(slice(reshape(broadcast(a, [m, 4]), [4 * m]), stop=2)),
               sum(b, axis=1), softmax(c) * b, sum(k // m, axis=1),
               wide, sum(k // wide, axis=1) })");
  ASSERT_THAT(graph.status(), IsOk());
  std::vector<Arguments> calls;
  for (const int64_t m : {0, 1, 37}) {
    const SizeBindings sizes = {{"m", m}};
    const auto inputs = RandomInputs(*graph, sizes);
    ASSERT_THAT(inputs.status(), IsOk());
    calls.push_back({*inputs, sizes});
  }
  EXPECT_THAT(CheckProgram(*graph, calls,
                           Options({.reduction = ForcedReduction::kLooped})),
              IsOk());
}

TEST_P(ExamplesTest, ReportsBadIndicesAndDivisors) {
  const auto run = [&](const char* ids, const char* divisors) {
    return RunExamples({{"embedding($0, $1) // $2",
                         {"i32[3, 2] {1, 2, 3, 4, 5, 6}", ids, divisors}}},
                       Options())
        .status();
  };
  constexpr auto kOutOfRange = absl::StatusCode::kOutOfRange;
  EXPECT_THAT(run("i64[2] {0, 2}", "i32[2] {1, -1}"), IsOk());
  EXPECT_THAT(run("i64[2] {0, 2}", "i32[2] {1, 0}"),
              StatusIs(kOutOfRange, HasSubstr("zero")));
  for (const char* ids :
       {"i64[2] {0, 3}", "i64[2] {-1, 0}", "i64[2] {0, 4294967296}"}) {
    EXPECT_THAT(run(ids, "i32[2] {1, 1}"),
                StatusIs(kOutOfRange, HasSubstr("index")))
        << ids;
  }
}

}  // namespace
}  // namespace ferrite
