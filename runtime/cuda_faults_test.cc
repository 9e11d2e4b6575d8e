// The JIT on a GPU that cannot do what it is asked.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/cuda/gpu.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/target.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl::StatusCode;
using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::HasSubstr;

// Its workspace grows with `n`, and its tensors do not.
constexpr char kGraph[] =
    "graph f(x: f32[n, 0]) { y, at = sort(iota([n])) return sum(y) }";

class CudaFaultsTest : public testing::Test {
 protected:
  void SetUp() override {
    const Graph graph = ParseGraph(kGraph).value();
    const absl::StatusOr<Program> program =
        Compile(graph, {.device = Device::kCuda});
    if (absl::IsUnavailable(program.status()))
      GTEST_SKIP() << program.status().message();
    ASSERT_THAT(program, IsOk());
    context_ = Context::Create(*program).value();
    ASSERT_EQ(gpu_.Open(0, nullptr), FERRITE_OK);
    ASSERT_EQ(gpu_.Allocate(sizeof(int64_t), &result_, nullptr), FERRITE_OK);
  }

  absl::Status Start(int64_t n, void* stream = nullptr) {
    int64_t shape[] = {n, 0};
    const DLTensor input = {nullptr, {kDLCUDA, 0}, 2, {kDLFloat, 32, 1}, shape};
    const DLTensor output = {result_.get(), {kDLCUDA, 0}, 0, {kDLInt, 64, 1}};
    FerriteCall call = FERRITE_CALL_INIT;
    call.inputs = &input;
    call.outputs = &output;
    call.input_count = call.output_count = 1;
    call.stream = stream;
    return context_->Run(call);
  }

  void ExpectToWork() {
    ASSERT_THAT(Start(10'000), IsOk());
    int64_t sum = 0;
    EXPECT_EQ(gpu_.Download(&sum, result_.get(), sizeof(sum), nullptr),
              FERRITE_OK);
    EXPECT_EQ(sum, 49'995'000);
  }

  cuda::Gpu gpu_;
  cuda::Handle result_;
  std::optional<Context> context_;
};

TEST_F(CudaFaultsTest, ExhaustedMemoryIsAnError) {
  ExpectToWork();
  // What is left serves a small call, but not a large one.
  constexpr int64_t kBytes = int64_t{8} << 30;
  std::vector<cuda::Handle> held(1);
  while (gpu_.Allocate(kBytes, &held.back(), nullptr) == FERRITE_OK)
    held.emplace_back();
  held.erase(held.begin());
  EXPECT_THAT(Start(kBytes / 4), StatusIs(StatusCode::kResourceExhausted,
                                          HasSubstr("GPU memory")));
  ExpectToWork();
}

TEST_F(CudaFaultsTest, AForkedChildGetsAnError) {
  ExpectToWork();
  const pid_t child = fork();
  if (child == 0) {
    _exit(int{
        !absl::StrContains(Start(10).message(), "forked") ||
        !absl::IsUnavailable(
            Compile(*ParseGraph(kGraph), {.device = Device::kCuda}).status())});
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  ExpectToWork();
}

TEST_F(CudaFaultsTest, ACapturedCallCannotUseTheContextsWorkspace) {
  ExpectToWork();
  cuda::Handle graph;
  gpu_.CaptureGraph(
      [&](void* stream) {
        EXPECT_THAT(Start(10'000, stream),
                    StatusIs(StatusCode::kInvalidArgument,
                             HasSubstr("its own workspace")));
        return FERRITE_OK;
      },
      &graph, nullptr);
  EXPECT_NE(graph, nullptr);
  ExpectToWork();
}

}  // namespace
}  // namespace ferrite
