#include "ferrite/codegen_gpu/architecture.h"

#include <string>
#include <string_view>

#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::gpu {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string SummaryFor(int compute_capability, std::string_view text) {
  return Summarize(PlanOf(text, TargetFor(compute_capability)));
}

TEST(ArchitectureTest, RowsGetClustersFromHopperOn) {
  constexpr std::string_view kSoftmax =
      "graph f(x: bf16[4096, 131072]) { return softmax(x) }";
  for (const int newer : {90, 100, 120})
    EXPECT_THAT(SummaryFor(newer, kSoftmax), HasSubstr("in clusters")) << newer;
  EXPECT_THAT(SummaryFor(89, kSoftmax), Not(HasSubstr("in clusters")));
}

TEST(ArchitectureTest, LargeHeadsAndTilesNeedOnlyTheSharedMemory) {
  constexpr std::string_view kAttention =
      "graph f(q: bf16[8, 512, 256]) { return attention(q, q, q) }";
  for (const int roomy : {80, 90, 100})
    EXPECT_THAT(SummaryFor(roomy, kAttention), Not(HasSubstr("GEMM"))) << roomy;
  EXPECT_THAT(SummaryFor(120, kAttention), HasSubstr("GEMM"));

  const auto shared_bytes = [](int compute_capability) {
    return KernelOf<GemmKernel>(
               "graph f(a: bf16[8192, 8192]) { return linear(a, a) }",
               TargetFor(compute_capability))
        .gpu_tiling()
        .shared_bytes;
  };
  EXPECT_GT(shared_bytes(100), 163 << 10);
  EXPECT_LE(shared_bytes(120), 99 << 10);
}

TEST(ArchitectureTest, OnlyHopperHasWgmma) {
  constexpr std::string_view kGemm =
      "graph f(a: bf16[8192, 8192]) { return linear(a, a) }";
  EXPECT_THAT(SummaryFor(90, kGemm), HasSubstr("pipelined"));
  EXPECT_THAT(SummaryFor(100, kGemm), Not(HasSubstr("pipelined")));
}

}  // namespace
}  // namespace ferrite::gpu
