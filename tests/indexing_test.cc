// Scatters and sorts, against the interpreter.

#include <cstdint>
#include <span>

#include "absl/status/status_matchers.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::StatusIs;

const Case kScatters[] = {
    // Whole rows, many of them to the same place.
    {"t: f32[7, 130], v: f32[n, 130], i: i64[n]",
     "return scatter_add(t, v, i - 7, axes=[0], wrap=true), scatter(t, v * 2, "
     "i % 7, axes=[0])",
     "scatter",
     {{{"n", 2500}}, {{"n", 1}}, {{"n", 0}}}},
    // Runs that end where a chunk does, and runs over several chunks.
    {"t: i32[2, 9, 12], v: i32[2, 700, 12]",
     R"(i = iota([700])
return scatter_add(t, permute(v, [1, 0, 2]), where(i < 512, i // 128, i % 5 + 4), axes=[1]))"},
    // Enough for a radix sort, by two digits and by one.
    {"x: i32[1000], y: i32[40, 8], i: u16[9000], v: i32[9000]",
     "return scatter_add(x, v, i % 1000, axes=[0]), scatter(y, unsqueeze(v, "
     "1), i % 40, axes=[0])"},
    // Single elements, within each row.
    {"x: bf16[5, 33], v: bf16[5, 100], i: i32[5, 100]",
     "return put_along_axis(x, v, i, axis=1), add_along_axis(x, v, i, axis=1), "
     "min_along_axis(x + 1, v, i, axis=1)"},
    // Indices that are known, and values against the grain.
    {"x: f32[20000, 4], v: f32[2, 2, 20000]",
     "return scatter_add(x, v, reshape(iota([4]), [2, 2]), axes=[1])"},
    // A histogram, and values that are all one element.
    {"i: u8[n], j: i16[n], b: bool[4, 9]",
     R"(counts = scatter_add(full([4, 9], 0), 1, i, j, axes=[0, 1])
return counts, scatter_add(b, true, i, j, axes=[0, 1]), sum(counts))",
     "",
     {{{"n", 5000}}, {{"n", 3}}}},
    {"x: i32[6, 40], v: i32[40], i: i64[]",
     "return scatter_add(x, v, broadcast(i, [50]), axes=[0]), scatter_mul(x, "
     "v, i, axes=[0])"},
};

const Case kSorts[] = {
    {"x: f32[n, m]",
     "v, i = sort(round(x * 4)) t, j = top_k(x, min(m, 5)) return v, i, t, j",
     "sorting runs",
     {{{"n", 3}, {"m", 5000}},
      {{"n", 300}, {"m", 5}},
      {{"n", 9}, {"m", 100}},
      {{"n", 0}, {"m", 9}},
      {{"n", 2}, {"m", 0}},
      {{"n", 1}, {"m", 2049}}}},
    {"k: i64[700, 3], u: u8[70001]",
     "v, i = sort(k * 0x123456789, axis=0, descending=true) t, j = top_k(u, "
     "40000, largest=false) return v, i, t, j, argsort(u)",
     "merging runs"},
    // Rows that a GPU sorts by digits, unless they are short.
    {"x: f32[2, m]",
     "return argsort(round(x * 300), descending=true)",
     "",
     {{{"m", 33001}}, {{"m", 7}}}},
};

using IndexingTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(IndexingTest);

TEST_P(IndexingTest, Scatters) {
  CheckCases(kScatters, Options());
  CheckCases(std::span(kScatters).first(1),
             Options({.reduction = ForcedReduction::kSplit}));
}
TEST_P(IndexingTest, Sorts) { CheckCases(kSorts, Options()); }

TEST_P(IndexingTest, AScatterReportsABadIndexAndDoesNotFollowIt) {
  const Graph graph =
      GraphOf({"x: f32[4, 9], i: i64[n]",
               "return scatter_add(x, 1, i, axes=[0], wrap=true), scatter(x, "
               "1, i, axes=[1], wrap=true)"});
  const Program program = Compile(graph, Options()).value();
  for (const int64_t bad : {int64_t{9}, int64_t{-10}, int64_t{1} << 40}) {
    Arguments call = {{}, {{"n", 50}}};
    call.inputs = RandomInputs(graph, call.sizes).value();
    call.inputs[1].Set(49, bad);
    EXPECT_THAT(RunCarefully(program, call),
                StatusIs(absl::StatusCode::kOutOfRange));
  }
}

TEST(EmulatedIndexingTest, Scatters) { EmulateCases(kScatters); }
TEST(EmulatedIndexingTest, Sorts) { EmulateCases(kSorts); }

}  // namespace
}  // namespace ferrite
