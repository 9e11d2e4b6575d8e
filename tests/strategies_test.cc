// The strategies that random graphs seldom reach, against the interpreter.

#include <span>
#include <vector>

#include "absl/status/status_matchers.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;

const Case kScans[] = {
    {"x: f32[5, n], k: i8[5, n]",
     "v, i = cummax(x) return cumsum(x * 2) + 1, cumsum(k > 0, dtype=bool), v, "
     "i, max(cumsum(cumsum(k)), axis=1)",
     "scanning",
     {{{"n", 4099}}, {{"n", 1}}, {{"n", 33}}}},
    {"x: f64[n, 37], k: u8[n, 37]",
     "v, i = cummin(k, axis=0) return cumsum(x, axis=0), cumprod(k | 1, "
     "axis=0, dtype=u8), v, i",
     "column-wise",
     {{{"n", 300}}, {{"n", 0}}, {{"n", 1}}}},
    {"a: i64[3, 1500], b: i16[3, 1500]",
     R"(p, h = scan(a | 1, b, axis=1, combine=affine)
        _, last = reduce(a | 1, b, axis=1, combine=affine)
        return p, h, last)",
     "scanning"},
    {"x: bf16[4, 700], y: f32[300, 6]", "return cumsum(softmax(x)), cumsum(y)",
     "scanning"},
};

const Case kGroups[] = {
    {"x: bf16[n, 1024], w: bf16[1024]",
     R"(groups = reshape(cast(rms_norm(x, w), f32), [n, 8, 128])
        scale = maximum(max(abs(groups), axis=2, keepdim=true), 1e-6) / 448
        return cast(groups / scale, bf16), scale)",
     "with groups",
     {{{"n", 37}}, {{"n", 0}}}},
    {"x: f64[9, 96]",
     R"(groups = reshape(x - max(x, axis=1, keepdim=true), [9, 3, 32])
        v, m = var_mean(groups, axis=2)
        return v, m, argmin(groups, axis=2), softmax(groups), any(groups > -1, axis=2))",
     "with groups"},
};

const Case kStrips[] = {
    {"g: bf16[n, 1024], x: bf16[n, 1024], w: bf16[1024]",
     R"(normal = cast(x, f32) - mean(cast(x, f32), axis=1, keepdim=true)
        scaled = cast(g, f32) * w
        dx = scaled - normal * mean(scaled * normal, axis=1, keepdim=true)
        return cast(dx, bf16), sum(g * normal, axis=0), sum(g, axis=0))",
     "in strips",
     {{{"n", 203}}, {{"n", 0}}, {{"n", 1}}}},
    {"x: f32[n, m]",
     R"(v, a = var_mean(x, axis=0)
        return sum(x, axis=1), logsumexp(x, axis=1), v, a, logsumexp(x, axis=0))",
     "in strips",
     {{{"n", 70}, {"m", 4500}}, {{"n", 0}, {"m", 3}}, {{"n", 3}, {"m", 0}}}},
    {"x: bf16[n, 16, 200], s: f32[200]",
     R"(y = cast(rms_norm(x), f32)
return y, max(abs(y), axis=1) * s + 1, argmin(x, axis=1))",
     "in strips",
     {{{"n", 9}}, {{"n", 0}}}},
    {"k: i8[301, 22]",
     "return argmax(k, axis=0), argmin(k, axis=1), all(k > -99, axis=0)",
     "in strips"},
};

// An odd depth, and edges that cut every side of a tile.
const Case kCubes[] = {
    {"a: f32[37, 21, 70], b: f32[37, 70, 21], c: f32[70, 21, 37]",
     "return a + transpose(b) * transpose(c, axes=[0, 2])",
     "transposing two ways"},
    {"a: bf16[n, 32, 48], b: u8[n, 48, 32]",
     "y = a + transpose(b) return y, transpose(y, axes=[0, 2])",
     "transposing two ways",
     {{{"n", 64}}, {{"n", 3}}, {{"n", 0}}}},
};

const Case kAgainstTheGrain[] = {
    {"a: f32[n, 600], b: f32[600, n]",
     "p = a * transpose(b) return sum(p, axis=1), argmax(p, axis=1)",
     "transposing",
     {{{"n", 2000}}, {{"n", 3}}}},
};

const Case kWindows[] = {
    {"x: bf16[n, 3, 12, 32], w: bf16[3, 1, 3, 3]",
     "return relu(conv(x, w, padding=1, groups=3))",
     "pointwise",
     {{{"n", 2}}, {{"n", 0}}}},
    {"x: f32[2, 9, n], k: i8[2, 8, 64], b: bool[2, 8, 64]",
     R"(v, i = max_pool_with_index(x, kernel=[2, 3], stride=2, padding=[0, 1])
        return v, i, max_pool(k, kernel=[3, 3], stride=2, padding=1), argmin(k, axis=1), any(b, axis=1))",
     "pointwise",
     {{{"n", 64}}, {{"n", 37}}, {{"n", 1}}}},
    {"x: f64[5, 7, 48], h: f16[4, 77]",
     "return avg_pool(x, kernel=[2, 2]), avg_pool(h, kernel=[4], stride=1, "
     "padding=2)",
     "pointwise"},
};

// Elements that alternate, and rows that are shifted.
const Case kInterleaved[] = {
    {"k: u8[n, 64], s: bf16[n, 1]",
     "return cast(concat(unsqueeze(k & 15, -1), unsqueeze(k >> 4, -1), "
     "axis=-1), bf16) * unsqueeze(s, -1)",
     "",
     {{{"n", 70}}, {{"n", 1}}}},
    {"x: f32[n, 1], k: u8[n, 1]",
     "return concat(x + 1, x * 2, axis=1), concat(k, k + 1, k + 2, k * 2, "
     "axis=1)",
     "",
     {{{"n", 77}}}},
    {"x: f16[n, 4], y: i64[2, 301]",
     "return transpose(x) + 1 order [0, 1], transpose(y) * 2 order [0, 1]",
     "",
     {{{"n", 1000}}, {{"n", 3}}}},
    {"x: bf16[9, 128], k: u8[6, 99]",
     R"(return slice(x, axis=1, start=3, stop=123) - slice(x, axis=1, start=1, stop=121),
        slice(x, axis=1, start=2, step=3), slice(k, axis=1, start=1, step=2))"},
    {"x: f32[6, 20]",
     R"(i = cast((cast(iota([80]), f32) + 0.5) * 0.25, i64)
        j = cast(cast(iota([47]), f32) * 0.41, i64)
        return gather(x, i, axes=[1]), gather(x, j, axes=[1]))"},
};

const Case kShortRuns[] = {
    {"x: f32[n, 60, 9, 11] strides [5940, 1, 660, 60], w: f32[60]",
     "return group_norm(x, w, groups=6) order [0, 2, 3, 1]",
     "99, 60]",
     {{{"n", 3}}, {{"n", 0}}}},
};

const Case kFewColumns[] = {
    {"x: f32[n, 1024, 3]",
     "v, m = var_mean(x, axis=1) return v, m, min(x, axis=1)",
     "48] reducing",
     {{{"n", 2}}, {{"n", 0}}}},
};

const Case kExactScans[] = {
    {"x: bf16[3, 5000]",
     "y = cumsum(x > 0, dtype=i32) return y, max(y % 7, axis=1)",
     "looking back"},
    {"k: i64[4099]", "return cumprod(k | 1) - k", "looking back"},
    {"k: u8[2, 70]", "return cumsum(k, dtype=u8)", "looking back"},
};

const Case kFewLongRows[] = {
    {"x: f32[2, n]",
     "return softmax(x), argmax(x, axis=1), layer_norm(x)",
     "cooperating",
     {{{"n", 30011}}, {{"n", 1}}}},
    {"x: f64[9000], k: i8[9000]", "return x / sum(x * x), k - max(k)",
     "cooperating"},
};

constexpr ForcedReduction kForced[] = {ForcedReduction::kPersistent,
                                       ForcedReduction::kSplit};

class StrategiesTest : public BackendTest {
 protected:
  void Check(std::span<const Case> cases) {
    for (const ForcedReduction forced : kForced)
      CheckCases(cases,
                 Options({.share_launches = false, .reduction = forced}));
  }
};
FERRITE_ON_EVERY_BACKEND(StrategiesTest);

TEST_P(StrategiesTest, Scans) { Check(kScans); }
TEST_P(StrategiesTest, GroupsWithinRows) { Check(kGroups); }
TEST_P(StrategiesTest, RowsAndColumnsTogether) { Check(kStrips); }

TEST_P(StrategiesTest, ThreeLayouts) { CheckCases(kCubes, Options()); }

TEST_P(StrategiesTest, RowsAgainstTheGrain) {
  CheckCases(kAgainstTheGrain, Options());
}

TEST_P(StrategiesTest, UnrolledWindows) {
  CheckCases(kWindows, Options({.share_launches = false}));
}
TEST_P(StrategiesTest, InterleavedElements) {
  CheckCases(kInterleaved, Options());
}
TEST_P(StrategiesTest, ShortRuns) {
  CheckCases(kShortRuns, Options({.reduction = ForcedReduction::kSplit}));
  if (GetParam() != "cuda")
    CheckCases(kFewColumns, Options({.reduction = ForcedReduction::kSplit}));
}

TEST_P(StrategiesTest, LookingBack) {
  if (GetParam() != "cuda") GTEST_SKIP() << "only a GPU has blocks";
  CheckCases(kExactScans, Options({.reduction = ForcedReduction::kSplit}));
  // More parts than a warp looks at in one turn.
  const Case kLong[] = {
      {"k: i64[1500007]", "return cumsum(k)", "looking back"}};
  CheckCases(kLong, Options());
}

TEST_P(StrategiesTest, CooperatingBlocks) {
  if (GetParam() != "cuda") GTEST_SKIP() << "only a GPU has blocks";
  CheckCases(kFewLongRows,
             Options({.reduction = ForcedReduction::kCooperative}));
  const Case whole = {
      "x: f32[n]", "return x / sum(x * x)", "cooperating", {{{"n", 1 << 22}}}};
  const Graph graph = GraphOf(whole);
  const CompileOptions options =
      Options({.size_hints = whole.sizes[0], .size_variants = false});
  const Program program = Compile(graph, options).value();
  EXPECT_THAT(Summarize(program.plan()), testing::HasSubstr(whole.mark));
  const auto inputs = RandomInputs(graph, whole.sizes[0]).value();
  const Tensor expected = Interpret(graph, inputs, whole.sizes[0])->front();
  const Tensor actual =
      RunCarefully(program, {inputs, whole.sizes[0]})->front();
  EXPECT_TRUE(Compare(actual, expected, DefaultTolerance(expected)).agrees());
}

// At both ends of each band of lengths.
TEST_P(StrategiesTest, RowsOfAnyLength) {
  const Graph graph = ParseGraph(R"(graph f(x: bf16[r, n], k: bool[n]) {
    return cumsum(softmax(where(k, cast(x, f32), -9.0), axis=1), axis=1),
           layer_norm(x) })")
                          .value();
  std::vector<Arguments> calls;
  for (const int64_t n :
       {0,   1,    2,    3,    16,   17,   32,   33,    64,    65,   256,
        257, 1023, 1024, 1025, 4095, 4096, 4097, 16383, 16384, 65536}) {
    const SizeBindings sizes = {{"r", n < 2000 ? 267 : 70}, {"n", n}};
    calls.push_back({RandomInputs(graph, sizes).value(), sizes});
  }
  EXPECT_THAT(CheckProgram(graph, calls, Options()), IsOk());
}

TEST_P(StrategiesTest, NoIndexIsCheckedWithoutColumns) {
  const Graph graph = ParseGraph(R"(graph f(x: f32[9, n], t: f32[3, n]) {
    rows = gather(t, arange(9), axes=[0])
    return sum(x, axis=1), sum(x * rows, axis=0) })")
                          .value();
  const SizeBindings none = {{"n", 0}};
  const std::vector<Arguments> calls = {
      {RandomInputs(graph, none).value(), none}};
  EXPECT_THAT(CheckProgram(graph, calls,
                           Options({.reduction = ForcedReduction::kSplit})),
              IsOk());
}

void Emulate(std::span<const Case> cases) {
  for (const ForcedReduction forced : kForced)
    EmulateCases(cases, {.share_launches = false, .reduction = forced});
}

TEST(EmulatedStrategiesTest, ThreeLayouts) { EmulateCases(kCubes); }
TEST(EmulatedStrategiesTest, CooperatingBlocks) {
  EmulateCases(kFewLongRows, {.reduction = ForcedReduction::kCooperative});
}
TEST(EmulatedStrategiesTest, UnrolledWindows) {
  EmulateCases(kWindows, {.share_launches = false});
}
TEST(EmulatedStrategiesTest, InterleavedElements) {
  EmulateCases(kInterleaved);
}
TEST(EmulatedStrategiesTest, ParametersOfColumns) {
  // Rows that divide a block, and rows for which the block is chosen.
  const Case cases[] = {
      {"x: bf16[2101, 64], a: f32[64], b: f32[64]", "return x * exp(a) + b"},
      {"x: bf16[n, 120], a: f32[7], b: f32[120], i: u8[120]",
       "return (x - b) * gather(a, i % 7, axes=[0]) + pad(a, 0, before=[50], "
       "after=[63])",
       "",
       {{{"n", 1100}}, {{"n", 1}}, {{"n", 0}}}}};
  CheckRoughly(cases, OnSmallGpu(ForcedGemm::kAuto));
}
TEST(EmulatedStrategiesTest, LookingBack) {
  EmulateCases(kExactScans, {.reduction = ForcedReduction::kSplit});
}
TEST(EmulatedStrategiesTest, Scans) { Emulate(kScans); }
TEST(EmulatedStrategiesTest, GroupsWithinRows) { Emulate(kGroups); }
TEST(EmulatedStrategiesTest, RowsAndColumnsTogether) { Emulate(kStrips); }

}  // namespace

}  // namespace ferrite
