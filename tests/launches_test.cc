// Kernels that share a launch, and calls that are replayed.

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/cuda/cuda_context.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/runtime/jit/executable.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;

// Updates `count` tensors of different lengths.
Graph ManyTensors(int count) {
  Builder b("many");
  for (int i = 0; i < count; ++i) {
    const Value x =
        b.Input(absl::StrCat("x", i), {DType::kF32, {1 + i * i % 3000}});
    b.Output(absl::StrCat("y", i), b.Call("add", {b.Call("mul", {x, 0.5}), 1}));
  }
  return *std::move(b).Build();
}

const Case kUnlike[] = {
    {"a: f32[n], b: i64[9, 700], c: bf16[300, 20], t: f32[9, 5], i: i64[4]",
     "return exp(a), max(b, axis=1), sum(c, axis=0), embedding(t, i), "
     "cumsum(flip(a, 0))",
     "horizontal fusion of",
     {{{"n", 1000}}, {{"n", 0}}}},
};

using LaunchesTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(LaunchesTest);

TEST_P(LaunchesTest, ManyTensorsShareLaunches) {
  const Graph graph = ManyTensors(200);
  const std::vector<Arguments> calls = {{RandomInputs(graph, {}).value()}};
  EXPECT_LE(Compile(graph, Options())->plan().steps.size(), 3);
  EXPECT_THAT(CheckProgram(graph, calls, Options()), IsOk());
}

TEST_P(LaunchesTest, UnlikeKernelsShareALaunch) {
  CheckCases(kUnlike, Options());
}

// A program with small kernels in a chain, of which one cooperates.
TEST_P(LaunchesTest, ARepeatedCallIsReplayedAsAGraph) {
  if (GetParam() != "cuda") GTEST_SKIP() << "only CUDA has graphs";
  const Graph graph =
      GraphOf({"x: f32[n]",
               "y = flip(x / sum(x * x), 0) return flip(cumsum(flip(y - "
               "max(y), 0)), 0) + max(cumsum(x))"});
  const Program program =
      Compile(graph, Options({.fuse = false,
                              .size_variants = false,
                              .reduction = ForcedReduction::kCooperative}))
          .value();
  const jit::Backend& backend = *program.executable().backend;
  const auto context = program.executable().NewContext().value();
  constexpr int64_t kBytes = 4 * 5000;
  const jit::Memory x = backend.Allocate(kBytes).value(),
                    y = backend.Allocate(kBytes).value();
  // New values at the same addresses, and two sizes in turn.
  for (int round = 0; round < 20; ++round) {
    int64_t n = round % 2 == 0 ? 5000 : 300;
    const std::vector<Tensor> inputs =
        RandomInputs(graph, {{"n", n}}, round).value();
    ASSERT_THAT(backend.Upload(x.get(), inputs[0].bytes().data(), 4 * n),
                IsOk());
    const DLTensor input = {
        x.get(), backend.device(), 1, {kDLFloat, 32, 1}, &n};
    DLTensor output = input;
    output.data = y.get();
    const FerriteCall call = {.struct_size = sizeof(call),
                              .inputs = &input,
                              .outputs = &output,
                              .input_count = 1,
                              .output_count = 1};
    ASSERT_EQ(context->Run(call, nullptr), FERRITE_OK);
    Tensor actual = inputs[0];
    ASSERT_THAT(backend.Download(actual.mutable_bytes().data(), y.get(), 4 * n),
                IsOk());
    EXPECT_TRUE(actual == RunOnTensors(program, inputs)->front()) << round;
  }
  EXPECT_EQ(static_cast<cuda::CudaContext&>(*context).replays(), 14);
}

TEST(EmulatedLaunchesTest, ManyTensorsShareLaunches) {
  const Graph graph = ManyTensors(30);
  const std::vector<Arguments> calls = {{RandomInputs(graph, {}).value()}};
  EXPECT_THAT(CheckOnEmulatedGpu(graph, calls, {}, /*aligned=*/false), IsOk());
}

TEST(EmulatedLaunchesTest, UnlikeKernelsShareALaunch) { EmulateCases(kUnlike); }

}  // namespace
}  // namespace ferrite
