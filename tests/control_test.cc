// Branches, loops, and sizes that come from data.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::HasSubstr;

std::vector<Tensor> Evaluate(std::string_view list) {
  return Interpret(GraphOf({"", absl::StrCat("return ", list)}), {}).value();
}

constexpr std::string_view kRecurrence = R"(
  step = graph (h: f32[3, 64], x: f32[n, 3, 64], w: f32[64, 64], t: size) {
    next = tanh(matmul(h, w) / 64 + select_index(x, 0, t))
    return next, next
  }
  last, all = for(h, x, w, body=step, carried=1, count=n, defines=t)
  return last, all)";

const Case kCases[] = {
    {"x: f32[n, 3, 64], h: f32[3, 64], w: f32[64, 64]",
     kRecurrence,
     "",
     {{{"n", 5}}, {{"n", 1}}, {{"n", 0}}}},
    // The branches differ in shape, and one would fail if it ran.
    {"x: i32[n], k: size",
     R"(y = if(full([], k, bool), x,
               then=graph (v: i32[n], k: size) { return reshape(v, [k, n // k]) },
               else=graph (v: i32[n]) { return unsqueeze(concat(v, v), 0) })
        return y + 1)",
     "",
     {{{"n", 12}, {"k", 3}}, {{"n", 7}, {"k", 0}}}},
    // Carried values that trade places, and one that grows.
    {"a: i32[33], b: i32[33]",
     R"(step = graph (a: i32[33], b: i32[33], s: i32[length], i: size) {
          return full([], i, i64) < 3, flip(b, 0), a + b, concat(s, a), sum(s)
        }
        c, d, all, sums = while(true, a, b, a, body=step, carried=3, defines=i)
        return c, d, all, sums)"},
    // A loop in a loop, whose count is the outer index.
    {"x: i64[n]",
     R"(outer = graph (v: i64[n], i: size) {
          inner = graph (u: i64[n], j: size) { return u * 3 + j }
          return for(v, body=inner, count=i, defines=j)
        }
        return for(x, body=outer, count=n, defines=i))",
     "",
     {{{"n", 6}}, {{"n", 0}}}},
    {"x: f32[3]",
     R"(last, none = for(x, body=graph (v: f32[3]) { return v + v, -v }, carried=1, count=0)
        return last, none)"},
    {"x: f32[m, n]",
     R"(big = masked_select(x, x > 0.5, defines=k)
        best, where = top_k(big, min(k, 3))
        return nonzero(x < 0), best, where, iota([2 * k]))",
     "",
     {{{"m", 70}, {"n", 301}}, {{"m", 1}, {"n", 1}}, {{"m", 0}, {"n", 5}}}},
};

// With results that were worked out by hand.
struct Example {
  Case graph;
  std::string_view inputs, outputs;
};

const Example kExamples[] = {
    {{"x: i32[2, 3]", "return nonzero(x), masked_select(x, x > 4)"},
     "i32[2, 3] {0, 5, 0, 7, 0, 1}",
     "i64[3, 2] {0, 1, 1, 0, 1, 2}, i32[2] {5, 7}"},
    {{"x: i32[6]", "a, b, c, d = unique(x) return a, b, c, d"},
     "i32[6] {4, 1, 4, 4, 9, 1}",
     "i32[3] {1, 4, 9}, i64[3] {1, 0, 4}, i64[6] {1, 0, 1, 1, 2, 0}, i64[3] "
     "{2, 3, 1}"},
    {{"x: i32[4, 2]", R"(a, b, c, d = unique(x, axis=0)
                         e, f, g, h = unique(x, axis=0, consecutive=true)
                         return a, d, e, h)"},
     "i32[4, 2] {2, 1, 2, 1, 1, 7, 2, 1}",
     "i32[2, 2] {1, 7, 2, 1}, i64[2] {1, 3}, i32[3, 2] {2, 1, 1, 7, 2, 1}, "
     "i64[3] {2, 1, 1}"},
    {{"b: f32[1, 3, 4], s: f32[1, 2, 3]",
      "return non_max_suppression(b, s, 0.5, 0.15)"},
     "f32[1, 3, 4] {0, 0, 4, 4, 0, 1, 4, 4, 5, 5, 6, 6}, f32[1, 2, 3] {0.5, "
     "0.9, 0.2, 0.8, 0.7, 0.1}",
     "i64[3, 3] {0, 0, 1, 0, 0, 2, 0, 1, 0}"},
    {{"x: i64[]", R"(step = graph (v: i64[]) {
                       next = where(v % 2 == 0, v // 2, 3 * v + 1)
                       return next != 1, next, v
                     }
                     one, path = while(x != 1, x, body=step, carried=1)
                     return path)"},
     "i64[] {6}",
     "i64[8] {6, 3, 10, 5, 16, 8, 4, 2}"},
    {{"x: f32[4]", "a, b = fourier(x) return round(a), round(b)"},
     "f32[4] {1, 2, 3, 5}",
     "f32[4] {11, -2, -3, -2}, f32[4] {0, 3, 0, -3}"},
};

using ControlTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(ControlTest);

TEST_P(ControlTest, AgreesWithTheInterpreter) { CheckCases(kCases, Options()); }

TEST(EmulatedControlTest, AgreesWithTheInterpreter) { EmulateCases(kCases); }

TEST_P(ControlTest, GivesWhatWasWorkedOut) {
  ParallelFor(std::size(kExamples), [&](int64_t i) {
    const auto& [test, inputs, outputs] = kExamples[i];
    SCOPED_TRACE(test.body);
    const Graph graph = GraphOf(test);
    EXPECT_THAT(Interpret(graph, Evaluate(inputs)),
                IsOkAndHolds(Evaluate(outputs)));
    EXPECT_THAT(
        RunOnTensors(Compile(graph, Options()).value(), Evaluate(inputs)),
        IsOkAndHolds(Evaluate(outputs)));
  });
}

TEST_P(ControlTest, NamesASizeThatIsNegativeOrAbsurd) {
  const Graph graph = GraphOf({"x: i64[], v: f32[5]", R"(rows: size = x
      best, where = top_k(v, rows % 8)
      return iota([rows, rows]), best)"});
  const Program program = Compile(graph, Options()).value();
  for (const char* bad : {"-1", "7", "4000000000", "9223372036854775807"}) {
    const auto inputs =
        Evaluate(absl::StrCat("i64[] {", bad, "}, full([5], 1.0)"));
    EXPECT_THAT(RunOnTensors(program, inputs), StatusIs(_, HasSubstr("rows")))
        << bad;
  }
  EXPECT_THAT(RunOnTensors(program, Evaluate("i64[] {1}, full([5], 1.0)")),
              IsOkAndHolds(Evaluate("i64[1, 1] {0}, f32[1] {1}")));
}

TEST(ControlPlanTest, ABodyIsScheduledOnce) {
  const std::string body =
      absl::StrReplaceAll(kRecurrence, {{"[n,", "[1000,"}, {"=n,", "=1000,"}});
  const Graph graph =
      GraphOf({"x: f32[1000, 3, 64], h: f32[3, 64], w: f32[64, 64]", body});
  EXPECT_LT(Schedule(graph, Target::Cpu(2, 32), {}).value().steps.size(), 12);
}

TEST(ControlGraphTest, RefusesSubgraphsThatDoNotFit) {
  const std::pair<const char*, const char*> cases[] = {
      {"for(x, body=graph (v: f32[3]) { return sum(v) }, count=2)",
       "must be f32[3]"},
      {"for(x, body=graph (v: i32[3]) { return v }, count=2)",
       "the subgraph takes i32[3]"},
      {"for(x, body=graph (v: f32[3]) { return v }, count=-1)",
       "must not be negative"},
      {"while(true, x, body=graph (v: f32[3]) { return v })",
       "its condition first"},
      {"if(x, then=graph () { return iota([2]) }, else=graph () { return "
       "iota([2]) })",
       "one bool"},
      {"if(true, x, then=graph (v: f32[3]) { return v }, else=graph (v: "
       "f32[3]) { return v > 0 })",
       "in one branch"},
      {"read_size(x)", "one integer"},
  };
  for (const auto& [call, message] : cases) {
    EXPECT_THAT(
        ParseGraph(absl::StrCat("graph f(x: f32[3]) { return ", call, " }")),
        StatusIs(_, HasSubstr(message)));
  }
}

}  // namespace
}  // namespace ferrite
