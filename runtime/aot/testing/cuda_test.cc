#include <string>
#include <thread>
#include <vector>

#include "ferrite/runtime/aot/testing/problem.h"
#include "ferrite/runtime/cuda/gpu.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/aot/testing/classify_cuda.h"
#include "runtime/aot/testing/tally_cuda.h"

namespace ferrite::aot {
namespace {

using ::models::ClassifyCuda;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::StrEq;

// Solves `problem` with each tensor `shift` elements past an aligned address.
Status Solve(const cuda::Gpu& gpu, ClassifyCuda& classify, Problem& problem,
             int shift = 0) {
  std::vector<cuda::Handle> memory;
  const auto upload = [&]<typename T>(std::vector<T>& host) {
    const int64_t bytes = host.size() * sizeof(T);
    EXPECT_EQ(gpu.Allocate(bytes + shift * sizeof(T), &memory.emplace_back(),
                           nullptr),
              FERRITE_OK);
    T* address = static_cast<T*>(memory.back().get()) + shift;
    EXPECT_EQ(gpu.Upload(address, host.data(), bytes, nullptr), FERRITE_OK);
    return address;
  };
  const auto download = [&]<typename T>(std::vector<T>& host, T* address) {
    EXPECT_EQ(
        gpu.Download(host.data(), address, host.size() * sizeof(T), nullptr),
        FERRITE_OK);
  };
  const auto outputs = problem.Outputs<ClassifyCuda>(upload);
  Status status = classify.Run(problem.Inputs<ClassifyCuda>(upload), outputs);
  if (status.ok()) status = classify.Synchronize();
  download(problem.chances, outputs.chances.data);
  download(problem.best, outputs.best.data);
  download(problem.total, outputs.total.data);
  return status;
}

auto IsOk() { return FieldsAre(FERRITE_OK, StrEq("")); }

TEST(CudaLibraryLoadTest, SaysThatAGpuIsMissing) {
  ClassifyCuda classify({.device_index = 1000});
  EXPECT_THAT(classify.Run({}, {}),
              FieldsAre(FERRITE_UNAVAILABLE, HasSubstr("GPU")));
}

class CudaLibraryTest : public testing::Test {
 protected:
  void SetUp() override {
    FerriteError error;
    if (gpu_.Open(0, &error) != FERRITE_OK) GTEST_SKIP() << error.message;
  }

  cuda::Gpu gpu_;
};

TEST_F(CudaLibraryTest, TakesACubinOnlyForItsOwnArchitecture) {
  const int capability = gpu_.compute_capability();
  EXPECT_EQ(ClassifyCuda().variant(), capability == 90 ? "sm_90" : "ptx");
  EXPECT_EQ(ClassifyCuda({.variant = "sm_90"}).status().ok(), capability == 90);
}

TEST_F(CudaLibraryTest, IsRightInEveryVariantAndAtAnyAlignment) {
  for (const char* variant : {"", "ptx"}) {
    ClassifyCuda classify({.variant = variant});
    for (const int64_t rows : {0, 1, 33, 4096, 100003}) {
      for (const int shift : {0, 1}) {
        Problem problem(rows);
        ASSERT_THAT(Solve(gpu_, classify, problem, shift), IsOk());
        EXPECT_EQ(problem.Errors(), 0)
            << classify.variant() << ", " << rows << ", " << shift;
      }
    }
  }
}

TEST_F(CudaLibraryTest, ReportsABadIndex) {
  ClassifyCuda classify;
  Problem problem(4);
  problem.ids[3] = Problem::kWords;
  EXPECT_THAT(Solve(gpu_, classify, problem),
              FieldsAre(FERRITE_OUT_OF_RANGE, HasSubstr("index out of range")));
}

TEST_F(CudaLibraryTest, RunsOnManyThreadsAtOnce) {
  const ClassifyCuda shared;
  std::vector<std::jthread> threads;
  for (const int64_t rows : {5000, 6000, 7000, 8000}) {
    threads.emplace_back([&, rows] {
      ClassifyCuda own = shared;
      Problem problem(rows);
      EXPECT_THAT(Solve(gpu_, own, problem), IsOk());
      EXPECT_EQ(problem.Errors(), 0);
    });
  }
}

TEST_F(CudaLibraryTest, KeepsState) {
  struct Tensors {
    float x[2] = {1, 2}, total[2] = {};
    int64_t at = 0;
  } host;
  cuda::Handle memory;
  ASSERT_EQ(gpu_.Allocate(sizeof(host), &memory, nullptr), FERRITE_OK);
  auto* device = static_cast<Tensors*>(memory.get());
  TallyCuda tally;
  State state = tally.MakeState({.n = 3});
  const auto count = [&](int64_t at) {
    host.at = at;
    EXPECT_EQ(gpu_.Upload(device, &host, sizeof(host), nullptr), FERRITE_OK);
    EXPECT_THAT(tally.Run({.x = {device->x, {2}}, .at = {&device->at, {1}}},
                          {.total = {device->total, {2}}}, state),
                IsOk());
    EXPECT_EQ(gpu_.Download(&host, device, sizeof(host), nullptr), FERRITE_OK);
    return host.total[1];
  };
  EXPECT_EQ(count(0), 16);
  EXPECT_EQ(count(2), 23);
  EXPECT_THAT(state.Reset(), IsOk());
  EXPECT_EQ(count(1), 16);
}

}  // namespace
}  // namespace ferrite::aot
