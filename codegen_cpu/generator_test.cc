// Compiles a graph for each shape of generated code, for each instruction set
// that this machine has, and holds the results to the interpreter's.

#include "ferrite/codegen_cpu/generator.h"

#include <ostream>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/testing.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/testing/bounds.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/plan/plan.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cpu {
namespace {

using ::absl_testing::IsOk;
using ::testing::HasSubstr;
using ::testing::Not;

struct Case {
  friend void PrintTo(const Case& test, std::ostream* out) {
    *out << test.name;
  }

  std::string_view name;
  std::string_view graph;
  std::vector<std::string_view> calls;  // that the source must make
};

std::vector<Case> Cases() {
  return {
      {"MixedWidths",
       R"(graph f(a: u8[n], b: f16[n], c: i64[n], d: bf16[3, n]) {
            wanted = (b > 0) & (c < 5)
            return where(wanted, c // 7, a + iota([n])), d * exp(b), wanted })",
       {"Load<U8>", "Iota<", "FloorDiv("}},
      {"Strides",
       R"(graph f(x: f32[5, 300]) {
            y = (flip(slice(x, axis=1, stop=100), axis=1) +
                 slice(x, axis=1, start=101, step=2) * slice(x, axis=1, step=3))
            return y, pad(x, 1.0, before=[1, 3], after=[0, 2]) })",
       {"LoadReversed<", "LoadEveryOther<", "Gather<", "LoadMasked<"}},
      {"Lookups",
       R"(graph f(x: f32[50, 70], rows: i64[n], columns: i32[n, 45]) {
            picked = embedding(x, rows)
            return take_along_axis(picked, columns, axis=1), picked })",
       {"Gather<", "LoadIf(", "Check(", "+ ahead"}},
      {"Transposes",
       R"(graph f(a: f32[70, 300], b: i16[300, 70], image: u8[2, n, 3]) {
            return a + transpose(b), transpose(image * 0.5) })",
       {"TransposeIn(", "TransposeIn<3>("}},
      {"ShortRows",
       "graph f(x: f32[n, 10]) { return softmax(x) }",
       {"TransposeIn(", "TransposeOut(", "Accumulators<"}},
      {"Rows",
       R"(graph f(x: f32[7, 197], y: f64[3, n]) {
            return softmax(x), layer_norm(y), argmin(y, axis=1) })",
       {"Max<OneRow", "Moments<OneRow", "FeedAscending("}},
      {"Columns",
       R"(graph f(x: f32[2, n, 45], scale: f32[n, 1]) {
            y = x * scale
            return log_softmax(y, axis=1), argmax(y, axis=1) })",
       {"Softmax, F32>", "ArgMax, F32"}},
  };
}

class GeneratedCodeTest : public testing::TestWithParam<std::tuple<Isa, Case>> {
};

TEST_P(GeneratedCodeTest, AgreesWithTheInterpreter) {
  const auto& [isa, test] = GetParam();
  if (!HostSupports(isa)) GTEST_SKIP() << "this machine lacks " << Name(isa);
  const auto graph = ParseGraph(test.graph);
  ASSERT_THAT(graph.status(), IsOk());
  const auto program = Compile(*graph, {.isa = isa});
  ASSERT_THAT(program.status(), IsOk());
  const std::string source = GenerateSource(program->plan()).text;
  for (std::string_view call : test.calls) EXPECT_THAT(source, HasSubstr(call));

  for (int n : {1, 64, 1301}) {
    SCOPED_TRACE(n);
    SizeBindings sizes;
    if (!program->plan().sizes.empty()) sizes["n"] = n;
    const auto inputs = RandomInputs(*graph, sizes);
    ASSERT_THAT(inputs.status(), IsOk());
    const auto expected = InterpretBounds(*graph, *inputs, sizes);
    ASSERT_THAT(expected.status(), IsOk());
    const auto outputs = RunOnTensors(*program, *inputs, {.misalignment = 1});
    ASSERT_THAT(outputs.status(), IsOk());
    for (int i = 0; i < outputs->size(); ++i) {
      EXPECT_THAT(CheckWithin((*outputs)[i], (*expected)[i]), IsOk());
    }
    if (sizes.empty()) break;
  }
}

INSTANTIATE_TEST_SUITE_P(On, GeneratedCodeTest,
                         testing::Combine(testing::ValuesIn(kAllIsas),
                                          testing::ValuesIn(Cases())),
                         [](const auto& info) {
                           return absl::StrCat(Name(std::get<Isa>(info.param)),
                                               "_",
                                               std::get<Case>(info.param).name);
                         });

TEST(GeneratorTest, SourceHoldsNoNameFromTheGraph) {
  const Plan plan = PlanFor(R"(graph secret("secret x": f32[secret_n]) {
                                 return "secret y": exp("secret x") })");
  EXPECT_THAT(GenerateSource(plan).text, Not(HasSubstr("secret")));
}

TEST(GeneratorTest, OneKernelIsAsInTheWhole) {
  const Plan plan =
      PlanFor("graph f(x: f32[9], y: f32[4, 4096]) { return -x, softmax(y) }");
  const Source whole = GenerateSource(plan);
  const KernelSource second = GenerateKernel(plan, 1);
  ASSERT_EQ(whole.entry_points.size(), 2);
  EXPECT_EQ(second.entry_point.symbol, whole.entry_points[1].symbol);
  EXPECT_THAT(whole.text, HasSubstr(second.text));
  EXPECT_THAT(second.text, Not(HasSubstr(whole.entry_points[0].symbol)));
}

}  // namespace
}  // namespace ferrite::cpu
