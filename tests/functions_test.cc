// Graphs that call outside functions.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/runtime/jit/executable.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::HasSubstr;

constexpr std::string_view kGraph = R"(graph f(x: f32[n]) {
  sorted, order = call(-x, @"my sort", [f32[n], i64[n]])
  return sorted * 2, order
})";

std::vector<Tensor> Constants(std::string_view list) {
  return Interpret(ParseGraph("graph f() { return " + std::string(list) + " }")
                       .value(),
                   {})
      .value();
}

// Sorts on the host, whichever device the tensors are on.
FerriteStatus Sort(void* state, const FerriteFunctionArguments* arguments,
                   FerriteError* error) {
  const auto& device = **static_cast<const jit::Backend**>(state);
  const int64_t n = arguments->inputs[0].shape[0];
  if (n == 0) {
    std::snprintf(error->message, sizeof(error->message), "nothing to sort");
    return FERRITE_INVALID_ARGUMENT;
  }
  std::vector<float> values(n);
  std::vector<int64_t> order(n);
  EXPECT_THAT(device.Download(values.data(), arguments->inputs[0].data, 4 * n),
              IsOk());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return values[i]; });
  std::ranges::sort(values);
  EXPECT_THAT(device.Upload(arguments->outputs[0].data, values.data(), 4 * n),
              IsOk());
  EXPECT_THAT(device.Upload(arguments->outputs[1].data, order.data(), 8 * n),
              IsOk());
  return FERRITE_OK;
}

using FunctionsTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(FunctionsTest);

TEST_P(FunctionsTest, KernelsRunBeforeAndAfterAFunction) {
  const Program program = Compile(*ParseGraph(kGraph), Options()).value();
  const jit::Backend* backend = program.executable().backend.get();
  const FerriteFunction functions[] = {
      {"other", nullptr, nullptr},
      {"my sort", Sort, static_cast<void*>(&backend)}};
  const std::vector<Tensor> inputs = Constants("f32[3] {1, 3, 2}");
  EXPECT_THAT(RunOnTensors(program, inputs, {.functions = functions}),
              IsOkAndHolds(Constants("f32[3] {-6, -4, -2}, i64[3] {1, 2, 0}")));

  EXPECT_THAT(RunOnTensors(program, inputs),
              StatusIs(absl::StatusCode::kNotFound, HasSubstr("\"my sort\"")));
  EXPECT_THAT(
      RunOnTensors(program, Constants("f32[0] {}"), {.functions = functions}),
      StatusIs(absl::StatusCode::kInvalidArgument,
               "the function \"my sort\" failed: nothing to sort"));
}

TEST(FunctionsInterpreterTest, RefusesByName) {
  EXPECT_THAT(
      Interpret(*ParseGraph(kGraph), Constants("f32[1] {1}"), {{"n", 1}}),
      StatusIs(absl::StatusCode::kUnimplemented, HasSubstr("my sort")));
}

}  // namespace
}  // namespace ferrite
