// What a call says when an index, a divisor or a value is bad.

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/emulator/emulator.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using Inputs = std::vector<Tensor>;

// Among inputs that are all ones, one bad element.
struct Mistake {
  int input;
  int64_t position;
  Scalar value;
  std::string_view message;
  std::string_view details = {};  // which a CPU adds
};

struct Faulty {
  Case graph;
  std::vector<Mistake> mistakes;
};

const Faulty kFaulty[] = {
    // Several checks in one kernel.
    {{"t: f32[10, 7], i: i64[37], j: i32[37], d: i64[37], p: bf16[37]",
      R"(picked = gather(t, i, j, axes=[0, 1], wrap=true)
         "a \"share\"" = 5 // d
         return picked + "a \"share\"" + check_range(p, 0, 1))"},
     {{1, 36, int64_t{99}, "index out of range in gather \"picked\"",
       ": the index is 99 and the extent 10"},
      {2, 3, int64_t{-8}, "index out of range in gather \"picked\"",
       ": the index is -8 and the extent 7"},
      {3, 20, int64_t{0},
       R"(integer division by zero in floor_div "a \"share\"")"},
      {4, 0, 2.0, "value out of range in check_range"},
      {4, 35, double{NAN}, "value out of range in check_range"}}},
    // Equal work shares its code, and a launch.
    {{"s: f32[5, 8], t: f32[5, 8], i: i64[9], j: i64[9], k: i64[4]",
      R"(first = embedding(s, i)  second = embedding(t, j)
         return first, second, 7 % k)",
      "horizontal fusion of"},
     {{2, 8, int64_t{-1}, "index out of range in embedding \"first\"",
       ": the index is -1 and the extent 5"},
      {3, 0, int64_t{1} << 40, "index out of range in embedding \"second\"",
       ": the index is 1099511627776 and the extent 5"},
      {4, 1, int64_t{0}, "integer division by zero in mod"}}},
    {{"x: f32[4, 9], i: i64[50]",
      "sums = scatter_add(x, 1, i, axes=[0]) return sums"},
     {{1, 49, int64_t{4}, "index out of range in scatter_add \"sums\"",
       ": the index is 4 and the extent 4"}}},
    // In the operand of a template.
    {{"t: bf16[20, 128], i: i32[256], w: bf16[128, 256]",
      "rows = embedding(t, i) return matmul(rows, w)"},
     {{1, 200, int64_t{20}, "index out of range in embedding \"rows\"",
       ": the index is 20 and the extent 20"}}},
};

Inputs Ones(const Graph& graph) {
  Inputs inputs;
  for (const GraphInput& input : graph.inputs) {
    const TensorType& type = graph.type(input.value);
    std::vector<int64_t> shape;
    for (const Expr& extent : type.shape)
      shape.push_back(extent.constant_term());
    Tensor& ones =
        inputs.emplace_back(Tensor::Zeros(type.dtype, shape).value());
    for (int64_t i = 0; i < ones.size(); ++i) ones.Set(i, int64_t{1});
  }
  return inputs;
}

void ExpectMessages(const Faulty& test, bool has_details,
                    absl::FunctionRef<absl::Status(const Inputs&)> run) {
  const Graph graph = GraphOf(test.graph);
  for (const Mistake& mistake : test.mistakes) {
    Inputs inputs = Ones(graph);
    inputs[mistake.input].Set(mistake.position, mistake.value);
    EXPECT_THAT(run(inputs),
                StatusIs(absl::StatusCode::kOutOfRange,
                         absl::StrCat(mistake.message,
                                      has_details ? mistake.details : "")));
    EXPECT_THAT(Interpret(graph, inputs).status(),
                StatusIs(absl::StatusCode::kOutOfRange));
  }
  EXPECT_THAT(run(Ones(graph)), IsOk());
}

using ChecksTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(ChecksTest);

TEST_P(ChecksTest, NameTheOperatorThatFailed) {
  for (const Faulty& test : kFaulty) {
    const Program program = Compile(GraphOf(test.graph), Options()).value();
    EXPECT_THAT(Summarize(program.plan()), testing::HasSubstr(test.graph.mark));
    ExpectMessages(test, GetParam() != "cuda", [&](const Inputs& inputs) {
      return RunOnTensors(program, inputs).status();
    });
  }
}

TEST(EmulatedChecksTest, NameTheOperatorThatFailed) {
  for (const Faulty& test : kFaulty) {
    const auto program =
        gpu::emulator::Program::Compile(
            Schedule(GraphOf(test.graph), Target::Hopper()).value(), {})
            .value();
    ExpectMessages(test, false, [&](const Inputs& inputs) {
      return program.Run(inputs, {}).status();
    });
  }
}

}  // namespace
}  // namespace ferrite
