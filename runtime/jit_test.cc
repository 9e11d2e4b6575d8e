// From text to results, on each device.

#include "ferrite/runtime/jit.h"

#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/copy_bandwidth.h"
#include "ferrite/runtime/cuda/gpu.h"
#include "ferrite/runtime/jit/executable.h"
#include "ferrite/runtime/prepared_call.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl::StatusCode;
using ::absl_testing::IsOk;
using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;

constexpr char kSoftmax[] =
    "graph f(x: f32[n, m]) { return softmax(x, axis=-1) }";

// Two steps, with a temporary between them.
constexpr char kCentre[] = R"(graph f(x: f32[n, m]) {
  return sum(x - mean(x, axis=0, keepdim=true) * x, axis=1)
})";

template <typename T>
Tensor Make(DType dtype, std::vector<int64_t> shape,
            const std::vector<T>& elements) {
  Tensor tensor = Tensor::Zeros(dtype, std::move(shape)).value();
  std::ranges::copy(std::as_bytes(std::span(elements)),
                    tensor.mutable_bytes().begin());
  return tensor;
}

Tensor Ints(std::vector<int64_t> shape, const std::vector<int32_t>& elements) {
  return Make(DType::kI32, std::move(shape), elements);
}

Tensor Wave(int64_t rows, int64_t columns) {
  std::vector<float> elements(rows * columns);
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = 3 * std::sin(i);
  return Make(DType::kF32, {rows, columns}, elements);
}

float At(const Tensor& tensor, int64_t position) {
  return reinterpret_cast<const float*>(tensor.bytes().data())[position];
}

class JitTest : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    const absl::Status device = DetectTarget(options_).status();
    if (absl::IsUnavailable(device)) GTEST_SKIP() << device;
  }

  absl::StatusOr<Program> CompileText(std::string_view text) const {
    FERRITE_ASSIGN_OR_RETURN(const Graph graph, ParseGraph(text));
    return Compile(graph, options_);
  }

  absl::StatusOr<std::vector<Tensor>> Run(
      std::string_view text, const std::vector<Tensor>& inputs,
      const RunOptions& options = {}) const {
    FERRITE_ASSIGN_OR_RETURN(const Program program, CompileText(text));
    return RunOnTensors(program, inputs, options);
  }

  CompileOptions options_ = {.device = GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, JitTest,
                         testing::Values(Device::kCpu, Device::kCuda),
                         [](const auto& info) {
                           return info.param == Device::kCpu ? "Cpu" : "Cuda";
                         });

TEST_P(JitTest, RunsSoftmaxAtAnySizeAndAlignment) {
  for (const auto& [rows, columns] : {std::pair(3, 37), {0, 5}, {40, 1}}) {
    const Tensor x = Wave(rows, columns);
    const auto y = Run(kSoftmax, {x});
    ASSERT_THAT(y, IsOk());
    ASSERT_EQ(y->at(0).shape(), x.shape());
    for (int first = 0; first < rows * columns; first += columns) {
      double total = 0;
      for (int i = 0; i < columns; ++i) total += std::exp(At(x, first + i));
      for (int i = first; i < first + columns; ++i) {
        ASSERT_NEAR(At(y->at(0), i), std::exp(At(x, i)) / total, 1e-6);
      }
    }
    EXPECT_THAT(Run(kSoftmax, {x}, {.misalignment = 1}), IsOkAndHolds(*y));
  }
}

TEST_P(JitTest, FollowsStridesOrdersConstantsAndGivenSizes) {
  constexpr char kText[] = R"(
    graph f(x: i32[2, n] strides [1, s], y: i32[2, n] strides [0, 1], k: size) {
      return x + y * k + i32[2, 1] {100, 200} order [1, 0]
    })";
  const Tensor x = Ints({2, 3}, {1, 2, 3, 4, 5, 6});
  const RunOptions options = {.sizes = {{"s", 5}, {"k", 10}}};
  EXPECT_THAT(
      Run(kText, {x, Ints({2, 3}, {1, 2, 3, 1, 2, 3})}, options),
      IsOkAndHolds(ElementsAre(Ints({2, 3}, {111, 122, 133, 214, 225, 236}))));
  EXPECT_THAT(Run(kText, {x, x}, options),
              StatusIs(StatusCode::kInvalidArgument,
                       HasSubstr("\"y\" put different elements in one place")));
}

TEST_P(JitTest, KeepsLargeConstantsOnceTheGraphIsGone) {
  Builder builder("f");
  const Value rows = builder.Input("rows", {DType::kI32, {2}});
  const Tensor table = Wave(1 << 11, 1 << 10);
  builder.Output("y",
                 builder.Call("embedding", {builder.Constant(table), rows}));
  const auto program = Compile(std::move(builder).Build().value(), options_);
  ASSERT_THAT(program, IsOk());
  const auto y = RunOnTensors(*program, {{Ints({2}, {2047, 1})}});
  ASSERT_THAT(y, IsOk());
  EXPECT_EQ(At(y->at(0), 1023), At(table, table.size() - 1));
  EXPECT_EQ(At(y->at(0), 1024), At(table, 1024));
}

// Neither extent is a whole number of panels.
TEST_P(JitTest, ProgramsShareConstantsThatAreEqual) {
  const auto compile = [&](float first) {
    Tensor weights = *Tensor::Zeros(DType::kF32, {1 << 18});
    weights.Set(0, double{first});
    Builder b("f");
    const Value x = b.Input("x", weights.type());
    b.Output("y", b.Call("mul", {x, b.Constant(weights)}));
    return Compile(std::move(b).Build().value(), options_).value();
  };
  const Program one = compile(1), same = compile(1), other = compile(2);
  EXPECT_EQ(one.executable().constants, same.executable().constants);
  EXPECT_NE(one.executable().constants, other.executable().constants);
}

TEST_P(JitTest, MultipliesByConstantsOfEachWidth) {
  constexpr int64_t kBatch = 2, kDepth = 37, kColumns = 41;
  Builder builder("f");
  const Value identity = builder.Input("x", {DType::kF32, {kDepth, kDepth}});
  std::vector<Tensor> expected;
  for (const DType dtype :
       {DType::kU8, DType::kF16, DType::kF32, DType::kF64}) {
    Tensor weights = Tensor::Zeros(dtype, {kBatch, kDepth, kColumns}).value();
    Tensor& wide = expected.emplace_back(
        Tensor::Zeros(DType::kF32, weights.shape()).value());
    for (int64_t i = 0; i < weights.size(); ++i) {
      weights.Set(i, i % 251);
      wide.Set(i, i % 251);
    }
    const Value right = builder.Call("cast", {builder.Constant(weights)},
                                     {{"dtype", DType::kF32}});
    builder.Output(std::string(Name(dtype)),
                   builder.Call("matmul", {identity, right}));
  }
  Tensor x = Tensor::Zeros(DType::kF32, {kDepth, kDepth}).value();
  for (int64_t i = 0; i < kDepth; ++i) x.Set(i * kDepth + i, 1.0);
  const auto program = Compile(std::move(builder).Build().value(), options_);
  ASSERT_THAT(program, IsOk());
  EXPECT_THAT(RunOnTensors(*program, {{x}}), IsOkAndHolds(expected));
}

TEST_P(JitTest, NamesWhatIsWrongWithAnInput) {
  EXPECT_THAT(Run(kSoftmax, {Ints({1, 1}, {0})}),
              StatusIs(StatusCode::kInvalidArgument,
                       "input \"x\" has type i32, but must be f32[n, m]"));
  EXPECT_THAT(
      Run(kSoftmax, {Wave(2, 3)}, {.sizes = {{"m", 4}}}),
      StatusIs(StatusCode::kInvalidArgument, HasSubstr("shape [2, 3]")));
  EXPECT_THAT(
      Run(kSoftmax, {Wave(2, 3)}, {.sizes = {{"q", 4}}}),
      StatusIs(StatusCode::kInvalidArgument, HasSubstr("no size \"q\"")));
}

TEST_P(JitTest, ReportsFaults) {
  constexpr char kText[] = "graph f(a: i32[2], b: i32[2]) { return a // b }";
  const Tensor a = Ints({2}, {7, -7});
  EXPECT_THAT(Run(kText, {a, Ints({2}, {2, 0})}),
              StatusIs(StatusCode::kOutOfRange,
                       "integer division by zero in floor_div"));
  EXPECT_THAT(Run(kText, {a, Ints({2}, {2, 2})}),
              IsOkAndHolds(ElementsAre(Ints({2}, {3, -4}))));
}

TEST_P(JitTest, KeepsNamesOutOfKernels) {
  ASSERT_THAT(CompileText(kSoftmax), IsOk());
  const auto program = CompileText(R"fir(
    graph "*/ #error\n$(exit 1)"("x\"; %s\\": f32["s1", "s0"]) {
      return "`y`\n": softmax("x\"; %s\\", axis=-1)
    })fir");
  ASSERT_THAT(program, IsOk());
  EXPECT_TRUE(program->was_cached());
  EXPECT_EQ(RunOnTensors(*program, {{Wave(3, 37)}}).value(),
            Run(kSoftmax, {Wave(3, 37)}).value());
}

TEST_P(JitTest, GivesTheSameBitsOnAnyThreads) {
  const auto program = CompileText(kCentre);
  ASSERT_THAT(program, IsOk());
  const std::vector<Tensor> inputs = {Wave(700, 1001)};
  const auto expected = RunOnTensors(*program, inputs, {.threads = 1});
  ASSERT_THAT(expected, IsOk());
  std::vector<std::jthread> callers;
  for (const int threads : {2, 3, 7}) {
    callers.emplace_back([&, threads] {
      EXPECT_THAT(RunOnTensors(*program, inputs, {.threads = threads}),
                  IsOkAndHolds(*expected));
    });
  }
}

TEST_P(JitTest, TimesCallsStepsAndCopies) {
  const auto program = CompileText(kCentre);
  ASSERT_THAT(program, IsOk());
  auto call = PreparedCall::Create(*program, {{Wave(300, 200)}});
  ASSERT_THAT(call, IsOk());
  EXPECT_EQ(call->sizes(), (SizeBindings{{"n", 300}, {"m", 200}}));
  const auto steps = call->TimeSteps();
  ASSERT_THAT(steps, IsOkAndHolds(Each(Gt(0))));
  EXPECT_EQ(steps->size(), program->plan().steps.size());
  EXPECT_EQ(call->Outputs().value(), Run(kCentre, {Wave(300, 200)}).value());
  EXPECT_THAT(call->Time(3), IsOkAndHolds(Gt(0)));
  EXPECT_THAT(MeasureCopyBandwidth(options_, 1 << 20), IsOkAndHolds(Gt(0)));
}

TEST(CompileTest, NamesAMissingCompilerOrGpu) {
  const Graph graph = ParseGraph(kSoftmax).value();
  EXPECT_THAT(Compile(graph, {.compiler = "/no/such/c++"}),
              StatusIs(StatusCode::kUnavailable, HasSubstr("/no/such/c++")));
  EXPECT_THAT(Compile(graph, {.device = Device::kCuda, .device_index = 1000}),
              StatusIs(StatusCode::kUnavailable, HasSubstr("GPU")));
}

TEST(ContextTest, RunsOnTheCallersMemoryAndKeepsItsProgram) {
  auto context = Context::Create(Compile(*ParseGraph(kSoftmax)).value());
  ASSERT_THAT(context, IsOk());
  // An input may start at any byte.
  alignas(float) char bytes[1 + 2 * sizeof(float)];
  const float x[] = {5, 5};
  std::memcpy(bytes + 1, x, sizeof(x));
  float y[] = {0, 0};
  int64_t shape[] = {1, 2};
  const DLTensor input = {bytes + 1, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape};
  FerriteCall call = FERRITE_CALL_INIT;
  call.inputs = &input;
  call.input_count = 1;
  DLTensor output = context->Resolve(call).value().outputs[0];
  output.data = y;
  call.outputs = &output;
  call.output_count = 1;
  ASSERT_THAT(context->Run(call), IsOk());
  ASSERT_THAT(context->Synchronize(), IsOk());
  EXPECT_THAT(y, Each(0.5F));
}

TEST(CudaContextTest, UsesTheCallersStreamAndReportsAFaultAtTheNextCall) {
  cuda::Gpu gpu;
  FerriteError error;
  if (gpu.Open(0, &error) != FERRITE_OK) GTEST_SKIP() << error.message;
  const auto program =
      Compile(*ParseGraph("graph f(x: i32[]) { return 12 // x }"),
              {.device = Device::kCuda});
  ASSERT_THAT(program, IsOk());
  auto context = Context::Create(*program);
  ASSERT_THAT(context, IsOk());
  cuda::Handle memory;
  ASSERT_EQ(gpu.AllocateMapped(8, &memory, nullptr), FERRITE_OK);
  auto* words = static_cast<int32_t*>(memory.get());
  const DLTensor input = {&words[0], {kDLCUDA, 0}, 0, {kDLInt, 32, 1}};
  const DLTensor output = {&words[1], {kDLCUDA, 0}, 0, {kDLInt, 32, 1}};
  FerriteCall call = FERRITE_CALL_INIT;
  call.inputs = &input;
  call.outputs = &output;
  call.input_count = call.output_count = 1;
  call.stream = reinterpret_cast<void*>(2);  // CU_STREAM_PER_THREAD

  words[0] = 0;
  ASSERT_THAT(context->Run(call), IsOk());
  ASSERT_EQ(gpu.Synchronize(call.stream, nullptr), FERRITE_OK);
  words[0] = 4;
  EXPECT_THAT(context->Run(call), StatusIs(StatusCode::kOutOfRange));
  ASSERT_THAT(context->Run(call), IsOk());
  ASSERT_THAT(context->Synchronize(call.stream), IsOk());
  EXPECT_EQ(words[1], 3);
}

}  // namespace
}  // namespace ferrite
