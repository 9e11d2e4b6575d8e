// What users have stored must go on loading, with nothing lost.

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/graph_file.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/tuning_file.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tuning.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::IsOkAndHolds;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::Pair;

std::string Path(std::string_view extension) {
  return absl::StrCat("testdata/frozen/v1.", extension);
}

std::vector<Tensor> Evaluate(std::string_view list) {
  return Interpret(ParseGraph(absl::StrCat("graph f() { return ", list, " }"))
                       .value(),
                   {})
      .value();
}

std::vector<Tensor> Inputs() {
  return Evaluate("i32[2, 2] {1, 2, 3, 4}, f16[5] {-4, 1, 8, 2, 0}");
}

std::vector<Tensor> Outputs() {
  return Evaluate(
      "i32[2, 2] {20, 8, 46, 22}, i64[] {4}, f32[5] {-2.5, -0.5, 6.5, 0.5, "
      "-1.5}");
}

void ExpectTheSample(const Graph& graph) {
  EXPECT_EQ(graph.name, "frozen sample");
  EXPECT_THAT(graph.sizes, ElementsAre("n", "k"));
  const std::string text = PrintGraph(graph);
  for (const char* part :
       {"x: i32[n, 2] strides [1, n], größe: f16[2*n + 1]",
        "\"two rows at least\"", "unused: i64[n] = call(x, function=@rank",
        "running order [1, 0], \"at.0\""}) {
    EXPECT_THAT(text, testing::HasSubstr(part));
  }
  EXPECT_THAT(Interpret(graph, Inputs(), {{"n", 2}, {"k", 5}}),
              IsOkAndHolds(Outputs()));
}

void ExpectTheChoices(const Tuning& tuning) {
  EXPECT_THAT(
      tuning,
      ElementsAre(Pair("*", FieldsAre(Choice{.batch = -1}, "")),
                  Pair("cpu-3f9a61c07be2d845", FieldsAre(Choice{.batch = 2,
                                                                .block = -1,
                                                                .parts = -2,
                                                                .looped = 1,
                                                                .lanes = 2,
                                                                .alone = 1},
                                                         "softmax, mul")),
                  Pair("cuda-90b1c4e27a6d03f8", FieldsAre(Choice{}, ""))));
}

TEST(FrozenFilesTest, Graphs) {
  for (const char* extension : {"fir", "firb"}) {
    SCOPED_TRACE(extension);
    const absl::StatusOr<Graph> graph = LoadGraph(Path(extension));
    ASSERT_THAT(graph, IsOk());
    ExpectTheSample(*graph);
  }
}

TEST(FrozenFilesTest, Tuning) {
  const absl::StatusOr<Tuning> tuning = LoadTuning(Path("tuning"));
  ASSERT_THAT(tuning, IsOk());
  ExpectTheChoices(*tuning);
}

TEST(FrozenFilesTest, Dump) {
  const absl::StatusOr<Dump> dump = LoadDump(Path("fird"));
  ASSERT_THAT(dump, IsOk());
  ExpectTheSample(dump->graph);
  EXPECT_EQ(dump->sizes, (SizeBindings{{"n", 2}, {"k", 5}}));
  EXPECT_EQ(dump->inputs, Inputs());
  EXPECT_EQ(dump->outputs, Outputs());
  EXPECT_EQ(dump->options.device, Device::kCpu);
  EXPECT_EQ(dump->options.schedule.size_hints, dump->sizes);
  EXPECT_THAT(dump->options.schedule.unfused_operators, ElementsAre("scan"));
  ExpectTheChoices(dump->options.schedule.tuning);
}

void ExpectTheState(const Graph& graph) {
  EXPECT_THAT(PrintGraph(graph),
              testing::AllOf(testing::HasSubstr("total: i32[2] {10, 20}"),
                             testing::HasSubstr("next overwrites total"),
                             testing::HasSubstr("x overwrites last")));
}

TEST(FrozenFilesTest, State) {
  ExpectTheState(LoadGraph("testdata/frozen/v2.fir").value());
  ExpectTheState(LoadGraph("testdata/frozen/v2.firb").value());
  const Dump dump = LoadDump("testdata/frozen/v2.fird").value();
  ExpectTheState(dump.graph);
  EXPECT_EQ(dump.inputs,
            Evaluate("i32[2] {1, 2}, i32[2] {3, 4}, i32[2] {7, 5}"));
  EXPECT_EQ(dump.outputs,
            Evaluate("i32[2] {4, 6}, i32[2] {1, 2}, i32[2] {-6, -3}"));
}

TEST(FrozenFilesTest, Control) {
  const Dump dump = LoadDump("testdata/frozen/v3.fird").value();
  EXPECT_EQ(dump.inputs, Evaluate("i32[2] {0, 7}, i64[] {2}"));
  EXPECT_EQ(dump.outputs, Evaluate("i32[2] {0, -28}, i64[2] {7, 15}, i32[8] "
                                   "{0, 7, 0, 7, 0, 7, 0, 7}, i64[1, 1] {1}"));
  for (const Graph& graph :
       {LoadGraph("testdata/frozen/v3.fir").value(),
        LoadGraph("testdata/frozen/v3.firb").value(), dump.graph})
    EXPECT_THAT(Interpret(graph, dump.inputs, {{"n", 2}}),
                IsOkAndHolds(dump.outputs));
}

}  // namespace
}  // namespace ferrite
