// Tests the core through programs whose one kernel is written by hand.

#include "ferrite/runtime/jit/core_program.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <iterator>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/core/cpu_context.h"
#include "ferrite/runtime/core/size_table.h"
#include "ferrite/runtime/jit/size_assembler.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace {
std::atomic<int64_t> allocations = 0;
}

void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace ferrite::jit {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using List = std::vector<int64_t>;

// Tile i adds 1 to element i by way of scratch and a temporary. A negative
// element is a fault.
int32_t AddOne(void* const* buffers, const int64_t*, int64_t first, int64_t end,
               void* scratch, int64_t* lookup) {
  const auto buffer = [&](int i) { return static_cast<float*>(buffers[i]); };
  volatile float& held = *static_cast<float*>(scratch);
  int32_t fault = 0;
  for (int64_t i = first; i < end; ++i) {
    held = buffer(0)[i];
    if (held < 0 && fault == 0) {
      fault = 1;
      lookup[0] = held;
      lookup[1] = i;
    }
    buffer(2)[i] = held + 1;
    buffer(1)[i] = buffer(2)[i];
  }
  return fault;
}
constexpr core::CpuKernel kKernels[] = {{AddOne, sizeof(float)}};

// A plan with the graph's inputs and outputs, and no steps.
Plan SignatureOf(const std::string& text) {
  const Graph graph = ParseGraph(text).value();
  Plan plan = {.sizes = graph.sizes, .requirements = graph.requirements};
  for (const GraphInput& input : graph.inputs) {
    plan.buffers.push_back({Buffer::Kind::kInput, input.name,
                            graph.type(input.value), input.strides});
  }
  for (const GraphOutput& output : graph.outputs) {
    const TensorType& type = graph.type(output.value);
    plan.buffers.push_back({Buffer::Kind::kOutput, output.name, type,
                            DenseStrides(type.shape, output.order)});
  }
  return plan;
}

struct Loaded {
  explicit Loaded(Plan source)
      : plan(std::move(source)),
        program(CoreProgram::Create(plan, {kDLCPU, 0}, {}).value()),
        context(program->get(), kKernels, /*default_threads=*/3) {}

  Plan plan;
  std::unique_ptr<CoreProgram> program;
  core::CpuContext context;
};

DLTensor View(List& shape, void* data = nullptr) {
  return {.data = data,
          .device = {kDLCPU, 0},
          .ndim = static_cast<int32_t>(shape.size()),
          .dtype = ToDLPack(DType::kF32),
          .shape = shape.data()};
}

struct SizeCase {
  std::string inputs;
  std::vector<List> shapes;
  std::string expected;  // the sizes, or the error
  List first_strides;
  List given;
};

std::string Solve(SizeCase test) {
  Loaded loaded(
      SignatureOf(absl::StrCat("graph f(", test.inputs, ") { return x }")));
  std::vector<DLTensor> inputs;
  for (List& shape : test.shapes) inputs.push_back(View(shape));
  inputs[0].strides = test.first_strides.data();
  FerriteCall call = FERRITE_CALL_INIT;
  call.inputs = inputs.data();
  call.input_count = inputs.size();
  call.sizes = test.given.data();
  call.size_count = test.given.size();
  FerriteLayout layout;
  FerriteError error;
  if (loaded.context.Resolve(call, &layout, &error)) return error.message;
  return absl::StrJoin(std::span(layout.sizes, loaded.plan.sizes.size()), " ");
}

TEST(SizesTest, FollowFromTheInputs) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  const SizeCase kCases[] = {
      {"x: f32[n, m]", {{3, 0}}, "3 0"},
      {"x: f32[2*n + 1]", {{7}}, "3"},
      {"x: f32[m + n], y: f32[m]", {{7}, {2}}, "2 5"},
      {"x: f32[n, n*m]", {{3, 12}}, "3 4"},
      {"x: f32[n, n*m], y: f32[m]", {{0, 0}, {5}}, "0 5"},
      {"x: f32[n // m], y: f32[n, m]", {{2}, {5, 2}}, "5 2"},
      {"x: f32[n % m, min(n, m), max(n, m)], y: f32[n, m]",
       {{1, 3, 7}, {7, 3}},
       "7 3"},
      {"x: f32[n, 2] strides [s, 1]", {{3, 2}}, "3 10", {10, 1}},
      // A stride that does not matter yields to one that does.
      {"x: f32[n, 2] strides [s, 1], y: f32[2, 4] strides [s, 1]",
       {{1, 2}, {2, 4}},
       "1 4",
       {99, 1}},
      {"x: f32[n, 2]", {{1, 2}}, "1", {-5, 1}},
      {"x: f32[n, 2]", {{0, 2}}, "0", {7, 7}},
      {"x: f32[n], k: size", {{3}}, "3 9", {}, {FERRITE_INFER_SIZE, 9}},

      {"x: f32[2*n + 1]",
       {{4}},
       R"(input "x" has shape [4], but must be f32[2*n + 1] (n = 1))"},
      {"x: f32[n], y: f32[n]",
       {{3}, {4}},
       R"(input "y" has shape [4], but must be f32[n] (n = 3))"},
      {"x: f32[n]",
       {{-1}},
       R"(input "x" has shape [-1], but must be f32[n] (n = 0))"},
      {"x: f32[n]",
       {{3}},
       R"(input "x" has shape [3], but must be f32[n] (n = 4))",
       {},
       {4}},
      {"x: f32[n, 2]",
       {{3, 2}},
       R"(input "x" has stride 1 along axis 0, but must have strides [2, 1])",
       {1, 3}},
      {"x: f32[n*n]",
       {{4}},
       R"(size "n" does not follow from the inputs, so the call must give it)"},
      {"x: f32[n]", {{3}}, R"(size "n" is negative: -2)", {}, {-2}},
      {"x: f32[n, m]",
       {{3, 3}},
       "the program has 2 sizes, but the call gives 1",
       {},
       {3}},
      {"x: f32[n, n]",
       {{kHuge, kHuge}},
       "the sizes are so large that 64 bits overflow (n = 1099511627776)"},
  };
  for (const SizeCase& test : kCases) {
    EXPECT_EQ(Solve(test), test.expected) << test.inputs;
  }
}

TEST(SizesTest, GiveTheLayoutOfOutputs) {
  Loaded loaded(SignatureOf("graph f(x: f32[n, 4]) { return x order [1, 0] }"));
  for (const int64_t n : {3, 3, 5}) {
    List shape = {n, 4};
    const DLTensor input = View(shape);
    FerriteCall call = FERRITE_CALL_INIT;
    call.inputs = &input;
    call.input_count = 1;
    FerriteLayout layout;
    ASSERT_EQ(loaded.context.Resolve(call, &layout, nullptr), FERRITE_OK);
    EXPECT_THAT(std::span(layout.outputs[0].shape, 2), ElementsAre(n, 4));
    EXPECT_THAT(std::span(layout.outputs[0].strides, 2), ElementsAre(1, n));
    EXPECT_EQ(layout.output_bytes[0], 16 * n);
  }
}

TEST(SizesTest, DivideDownwardsAndByZero) {
  const Expr a = Expr::Symbol("n") - 10;
  const Expr b = Expr::Symbol("m");
  SizeAssembler assembler({{"n", "m"}});
  const core::Slot results = assembler.EmitList({{FloorDiv(a, b), Mod(a, b)}});
  const char* const names[] = {"n", "m"};
  const core::Program program = {.size_names = names,
                                 .size_ops = assembler.ops()};
  core::SizeTable table(program);
  ASSERT_EQ(table.Bind({}, List{3, 4}, nullptr), FERRITE_OK);
  EXPECT_THAT(table.List(results, 2), ElementsAre(-2, 1));
  ASSERT_EQ(table.Bind({}, List{3, 0}, nullptr), FERRITE_OK);
  EXPECT_THAT(table.List(results, 2), ElementsAre(0, 0));
}

// A sound call of AddOne, for a test to spoil.
struct Call {
  static constexpr int64_t kLength = 4096;

  static Plan MakePlan() {
    Plan plan = SignatureOf(R"(graph f(x: f32[n]) {
      require n <= 4096, "too long"
      return y: x
    })");
    const Expr n = Expr::Symbol("n");
    plan.buffers.push_back({.offset = kBufferAlignment});
    plan.workspace_bytes = kBufferAlignment + 4 * n;
    std::get<FusedKernel>(plan.kernels.emplace_back()).tiles =
        Expr::Symbol(SizeArgumentName(0));
    plan.steps.push_back({.buffers = {0, 1, 2},
                          .sizes = {n},
                          .checks = {"negative"},
                          .bytes = 64 * n});
    return plan;
  }

  Call() {
    call.inputs = &input;
    call.outputs = &output;
    call.input_count = call.output_count = 1;
  }

  FerriteStatus Run() { return loaded.context.Run(call, &error); }
  void LendWorkspace(void* memory, int64_t bytes) {
    call.workspace = memory;
    call.workspace_bytes = bytes;
  }

  alignas(kBufferAlignment) float x[kLength] = {};
  float y[kLength] = {};
  float workspace[2 * kLength] = {};
  Loaded loaded{MakePlan()};
  List shape = {kLength};
  DLTensor input = View(shape, x);
  DLTensor output = View(shape, y);
  FerriteCall call = FERRITE_CALL_INIT;
  FerriteError error = {};
};

TEST(CallTest, RejectsBadArgumentsByName) {
  List other = {7};
  const struct {
    std::function<void(Call&)> spoil;
    std::string message;
  } kCases[] = {
      {[](Call& c) { c.call.struct_size = 0; }, "FERRITE_CALL_INIT"},
      {[](Call& c) { c.call.inputs = nullptr; },
       "1 input, but the call gives 0"},
      {[](Call& c) { c.call.output_count = 2; },
       "1 output, but the call gives 2"},
      {[](Call& c) { c.call.size_count = 1; }, "sizes are null"},
      {[](Call& c) { c.call.threads = -1; }, "threads is negative"},
      {[](Call& c) { c.input.dtype = ToDLPack(DType::kBF16); },
       R"(input "x" has type bf16, but must be f32[n])"},
      {[](Call& c) { c.output.dtype.lanes = 4; }, "has type f32 in 4 lanes"},
      {[](Call& c) { c.input.ndim = 0; }, R"(input "x" has rank 0)"},
      {[](Call& c) { c.input.shape = nullptr; }, "has a null shape"},
      {[&](Call& c) { c.output.shape = other.data(); },
       R"(output "y" has shape [7], but must be f32[n] (n = 4096))"},
      {[&](Call& c) { c.output.strides = other.data(); },
       R"(output "y" has stride 7)"},
      {[](Call& c) { c.input.device = {kDLCUDA, 1}; },
       "is on cuda:1, but the program runs on cpu"},
      {[](Call& c) { c.output.data = nullptr; }, R"(output "y" has null data)"},
      {[](Call& c) { c.output.byte_offset = 2; }, "is not aligned"},
      {[](Call& c) { c.shape[0] = 4097; }, "too long: n must be at most 4096"},
      {[](Call& c) { c.output.data = c.x; },
       R"(output "y" overlaps input "x")"},
      {[](Call& c) { c.input.byte_offset = 4; }, "overlaps input"},
      {[](Call& c) { c.LendWorkspace(c.workspace, 100); },
       "has 100 bytes, but the call needs 16640"},
      {[](Call& c) { c.LendWorkspace(c.workspace + 1, 20000); },
       "not aligned to 256"},
      {[](Call& c) { c.LendWorkspace(c.y + 64, 20000); },
       R"(the workspace overlaps output "y")"},
  };
  for (const auto& [spoil, message] : kCases) {
    Call call;
    spoil(call);
    EXPECT_EQ(call.Run(), FERRITE_INVALID_ARGUMENT) << message;
    EXPECT_THAT(call.error.message, HasSubstr(message));
    EXPECT_EQ(call.y[0], 0) << message;
  }
}

TEST(CallTest, AllocatesNothingOnceWarm) {
  Call call;
  ASSERT_EQ(call.Run(), FERRITE_OK);
  EXPECT_THAT(call.y, Each(1));
  const int64_t before = allocations;
  for (const int64_t length : {1, 4000, 0, 4096}) {
    call.shape[0] = length;
    ASSERT_EQ(call.Run(), FERRITE_OK);
  }
  EXPECT_EQ(allocations, before);
}

TEST(CallTest, AcceptsEmptyTensorsWithNoData) {
  Call call;
  call.shape[0] = 0;
  call.input.data = call.output.data = nullptr;
  EXPECT_EQ(call.Run(), FERRITE_OK);
}

TEST(CallTest, UsesTheCallersWorkspace) {
  Call call;
  call.LendWorkspace(call.workspace, sizeof(call.workspace));
  ASSERT_EQ(call.Run(), FERRITE_OK);
  EXPECT_THAT(std::span(call.workspace + 63, 2), ElementsAre(0, 1));
}

TEST(CallTest, SharesOnlyLargeKernelsWithTheCallersPool) {
  std::vector<int> requests;
  const FerriteThreadPool pool = {
      [](void* state, int32_t workers, FerriteTask* task, void* argument) {
        static_cast<std::vector<int>*>(state)->push_back(workers);
        task(argument, workers - 1);
      },
      &requests};
  Call call;
  call.call.pool = &pool;
  ASSERT_EQ(call.Run(), FERRITE_OK);
  EXPECT_THAT(call.y, Each(1));
  call.call.threads = 2;
  ASSERT_EQ(call.Run(), FERRITE_OK);
  call.shape[0] = 100;
  ASSERT_EQ(call.Run(), FERRITE_OK);
  EXPECT_THAT(requests, ElementsAre(3, 2));
}

TEST(CallTest, ReportsTheFirstFaultAndRecovers) {
  Call call;
  std::fill(call.x + 1000, std::end(call.x), -2);
  call.x[1000] = -1;
  EXPECT_EQ(call.Run(), FERRITE_OUT_OF_RANGE);
  EXPECT_STREQ(call.error.message,
               "negative: the index is -1 and the extent 1000");
  std::ranges::fill(call.x, 0);
  EXPECT_EQ(call.Run(), FERRITE_OK);
}

}  // namespace
}  // namespace ferrite::jit
