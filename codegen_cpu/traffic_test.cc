#include "ferrite/codegen_cpu/traffic.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/codegen_cpu/testing.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cpu {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::StartsWith;

// Each prefetch of the graph's first kernel, and the sweep that it is in.
std::vector<std::string> Prefetches(std::string_view graph) {
  const FusedKernel kernel = KernelFor(graph);
  std::vector<std::string> lines;
  for (const Prefetch& prefetch : ChoosePrefetches(kernel)) {
    const auto sweeps = std::ranges::count(
        kernel.stages.begin(), kernel.stages.begin() + prefetch.stage + 1, true,
        &Stage::sweep);
    lines.push_back(absl::StrCat(
        "sweep ", sweeps, ": b", prefetch.buffer, "[", prefetch.index, "]",
        prefetch.offset == kNone ? "" : absl::StrCat(" id +", prefetch.steps)));
  }
  return lines;
}

bool AnyStoreStreams(std::string_view graph) {
  const FusedKernel kernel = KernelFor(graph);
  return std::ranges::any_of(kernel.body, [&](const Statement& statement) {
    return Streams(kernel, statement);
  });
}

TEST(TrafficTest, LongRunsLookAheadWithinThemselves) {
  EXPECT_THAT(
      Prefetches("graph f(x: f32[4096, 2048], b: f32[2048]) { return x + b }"),
      ElementsAre("sweep 0: b0[2048*i0 + i1 + 512]"));
}

TEST(TrafficTest, ShortRunsLookAheadToLaterOnes) {
  EXPECT_THAT(Prefetches(R"(graph f(x: f32[100000, 1000]) {
                              return -slice(x, axis=1, stop=128) })"),
              ElementsAre("sweep 0: b0[1000*i0 + i1 + 4000]"));
}

TEST(TrafficTest, TheBusiestSweepFetchesTheNextRow) {
  EXPECT_THAT(Prefetches("graph f(x: f32[64, 4096]) { return softmax(x) }"),
              ElementsAre("sweep 2: b0[4096*i0 + i1 + 4096]",
                          "sweep 2: b1[4096*i0 + i1 + 4096]"));
}

TEST(TrafficTest, NarrowRowsFetchOnlyTheNextResults) {
  EXPECT_THAT(Prefetches("graph f(x: f32[40000, 10]) { return softmax(x) }"),
              ElementsAre(StartsWith("sweep 2: b1[")));
}

TEST(TrafficTest, LookupsReadTheirIndicesAhead) {
  EXPECT_THAT(Prefetches(R"(graph f(table: f32[9000, 256], ids: i64[90000]) {
                              return embedding(table, ids) })"),
              ElementsAre("sweep 0: b1[i1] id +2"));
}

TEST(TrafficTest, SmallKernelsFetchNothing) {
  EXPECT_THAT(Prefetches("graph f(x: f32[1000]) { return -x }"), IsEmpty());
}

TEST(TrafficTest, OnlyLargeAlignedResultsStream) {
  EXPECT_TRUE(AnyStoreStreams("graph f(x: f32[9000000]) { return -x }"));
  EXPECT_FALSE(AnyStoreStreams("graph f(x: f32[900000]) { return -x }"));
  EXPECT_FALSE(
      AnyStoreStreams("graph f(x: f32[90000, 197]) { return softmax(x) }"));
  EXPECT_FALSE(
      AnyStoreStreams("graph f(x: f32[90000, 100]) { return softmax(x) }"));
  EXPECT_FALSE(AnyStoreStreams(
      "graph f(x: f32[90000, 1024]) { return sum(x, axis=0) }"));
}

}  // namespace
}  // namespace ferrite::cpu
