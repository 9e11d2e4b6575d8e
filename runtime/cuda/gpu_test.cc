#include "ferrite/runtime/cuda/gpu.h"

#include <string>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/runtime/cuda/nvrtc.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cuda {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr EmbeddedFile kHeaders[] = {{"far.h", "constexpr int kFar = 16000;"}};

// Reverses four numbers, by way of more shared memory than the default.
constexpr char kSource[] = R"(
#include "far.h"
extern "C" __global__ void reverse(int* data) {
  extern __shared__ int shared[];
  shared[kFar + threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = shared[kFar + 3 - threadIdx.x];
})";

TEST(NvrtcTest, GivesACubinOrTheCompilersErrors) {
  const absl::StatusOr<Nvrtc> nvrtc = Nvrtc::Load();
  if (!nvrtc.ok()) GTEST_SKIP() << nvrtc.status();
  const std::string flags[] = {"-arch=sm_80"};
  EXPECT_THAT(nvrtc->Compile(kSource, kHeaders, flags),
              IsOkAndHolds(StartsWith("\177ELF")));
  EXPECT_THAT(nvrtc->Compile("no_such_type x;", {}, flags),
              StatusIs(absl::StatusCode::kInternal, HasSubstr("no_such_type")));
}

TEST(NvrtcTest, SaysHowToSupplyAMissingLibrary) {
  EXPECT_THAT(Nvrtc::Load(/*newest_major=*/11),
              StatusIs(absl::StatusCode::kUnavailable, HasSubstr("CUDA_HOME")));
}

TEST(GpuTest, ReportsAMissingGpu) {
  Gpu gpu;
  FerriteError error;
  ASSERT_EQ(gpu.Open(1000, &error), FERRITE_UNAVAILABLE);
  EXPECT_THAT(error.message, HasSubstr("GPU"));
}

#define ASSERT_DONE(call) ASSERT_EQ(call, FERRITE_OK) << error.message

TEST(GpuTest, RunsAKernelWithinTheDevicesLimits) {
  Gpu gpu;
  FerriteError error;
  if (gpu.Open(0, &error) != FERRITE_OK) GTEST_SKIP() << error.message;
  const absl::StatusOr<Nvrtc> nvrtc = Nvrtc::Load(gpu.driver_version() / 1000);
  ASSERT_THAT(nvrtc, IsOk());
  const absl::StatusOr<std::string> cubin = nvrtc->Compile(
      kSource, kHeaders,
      {{absl::StrCat("-arch=sm_", gpu.Attribute(kComputeCapabilityMajor),
                     gpu.Attribute(kComputeCapabilityMinor))}});
  ASSERT_THAT(cubin, IsOk());

  Handle module, memory;
  Function function = {.threads = 4, .shared_bytes = 64 << 10};
  int data[] = {1, 2, 3, 4};
  ASSERT_DONE(gpu.LoadModule(cubin->data(), &module, &error));
  ASSERT_DONE(gpu.FindFunction(module, "reverse", &function, &error));
  ASSERT_DONE(gpu.Allocate(sizeof(data), &memory, &error));
  void* address = memory.get();
  void* arguments[] = {static_cast<void*>(&address)};
  ASSERT_DONE(gpu.Upload(address, data, sizeof(data), &error));
  ASSERT_DONE(gpu.Launch(function, 1, arguments, nullptr, &error));
  ASSERT_DONE(gpu.Download(data, address, sizeof(data), &error));
  EXPECT_THAT(data, ElementsAre(4, 3, 2, 1));

  EXPECT_EQ(gpu.Launch(function, int64_t{1} << 32, arguments, nullptr, &error),
            FERRITE_RESOURCE_EXHAUSTED);
  EXPECT_EQ(gpu.Allocate(int64_t{1} << 44, &memory, &error),
            FERRITE_RESOURCE_EXHAUSTED);
}

}  // namespace
}  // namespace ferrite::cuda
