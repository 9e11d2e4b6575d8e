// Finished kernels: their arrangement, lanes, index type and arguments.

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/substitute.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

// The CPU's vectors have 64 lanes here, whatever their alignment.
std::vector<Statement> LoadsOf(std::string_view text) {
  return StatementsOf(KernelOf(text, kTestCpu), Opcode::kLoad);
}

auto Transposed(bool value) { return Field(&Statement::transposed, value); }

class ArrangementTest : public testing::TestWithParam<Target> {};
INSTANTIATE_TEST_SUITE_P(Targets, ArrangementTest,
                         testing::Values(kTestCpu, kTestGpu));

TEST_P(ArrangementTest, OnlyTheOperandAgainstTheGrainIsTransposed) {
  const FusedKernel kernel = KernelOf(
      "graph f(a: f32[999, 999], b: f32[999, 999]) { return a + transpose(b) }",
      GetParam());
  EXPECT_THAT(StatementsOf(kernel, Opcode::kLoad),
              ElementsAre(Transposed(false), Transposed(true)));
  EXPECT_THAT(StatementsOf(kernel, Opcode::kStore), Each(Transposed(false)));
}

TEST_P(ArrangementTest, ATinyTransposedOperandChangesNothing) {
  const FusedKernel kernel =
      KernelOf(R"(graph f(a: f32[8, 8, 99999], b: f32[8, 8]) {
                                      return a + unsqueeze(transpose(b), axis=2) })",
               GetParam());
  EXPECT_EQ(kernel.tiling().cross_loop, kNone);
}

TEST_P(ArrangementTest, LanesFollowMemory) {
  const auto row_wise = [&](std::string_view text) {
    return KernelOf(text, GetParam()).is_row_wise();
  };
  EXPECT_TRUE(row_wise("graph f(x: f32[999, 999]) { return sum(x, axis=1) }"));
  EXPECT_FALSE(row_wise("graph f(x: f32[999, 999]) { return sum(x, axis=0) }"));
  EXPECT_TRUE(row_wise(R"(graph f(x: f32[999, 999] strides [1, 999]) {
                            return sum(x, axis=0) })"));
}

TEST_P(ArrangementTest, ShortRowsGetALaneEach) {
  const FusedKernel kernel =
      KernelOf("graph f(x: f32[99999, 10]) { return softmax(x) }", GetParam());
  EXPECT_FALSE(kernel.is_row_wise());
  EXPECT_THAT(StatementsOf(kernel, Opcode::kLoad), Each(Transposed(true)));
}

TEST(LanesTest, AlignmentFollowsFromTheAddress) {
  EXPECT_THAT(LoadsOf(R"(graph f(x: f16[99999, 1024]) {
                           return slice(x, axis=1, stop=512) +
                                  slice(x, axis=1, start=2, stop=514) })"),
              ElementsAre(Field(&Statement::alignment, 64),
                          Field(&Statement::alignment, 2)));
}

TEST(LanesTest, ALookedUpRowIsContiguousAndAligned) {
  const Statement row = LoadsOf(R"(graph f(t: f16[999, 768], ids: i64[4096]) {
                                     return embedding(t, ids) })")
                            .back();
  EXPECT_EQ(row.lane_stride, 1);
  EXPECT_EQ(row.alignment, 64);
}

TEST(LanesTest, AMaskThatNoVectorStraddlesIsUniform) {
  const auto conditions = [](std::string_view text) {
    return StatementsOf(KernelOf(text, kTestCpu), Opcode::kNonNegative);
  };
  EXPECT_THAT(conditions(R"(graph f(x: f32[99999, 64]) {
                              return pad(x, 0, before=[0, 64], after=[0, 0]) })"),
              ElementsAre(Field(&Statement::varies, false)));
  EXPECT_THAT(conditions(R"(graph f(x: f32[99999, 65]) {
                              return pad(x, 0, before=[0, 63], after=[0, 0]) })"),
              ElementsAre(Field(&Statement::varies, true)));
}

TEST(LanesTest, AnIrregularAddressIsComputedByTheLanes) {
  EXPECT_THAT(LoadsOf(R"(graph f(x: f32[999, 7]) {
                           return slice(flatten(transpose(x)), start=1) })"),
              ElementsAre(Field(&Statement::offset, testing::Ne(kNone))));
}

TEST(LanesTest, PositionsAscendOnlyInLogicalOrder) {
  const auto ascending = [](std::string_view text) {
    return StatementsOf(KernelOf(text, kTestGpu), Opcode::kReduce)
        .at(0)
        .ascending;
  };
  EXPECT_TRUE(ascending("graph f(x: f32[64, 64]) { return argmax(x) }"));
  EXPECT_FALSE(
      ascending("graph f(x: f32[64, 64]) { return argmax(transpose(x)) }"));
}

TEST(IndexTypeTest, IsNarrowOnlyWhereEverythingFits) {
  const auto type = [](std::string_view text) {
    return KernelOf(text, kTestGpu).index_type;
  };
  EXPECT_EQ(type("graph f(x: u8[1000000000]) { return -x }"), DType::kI32);
  EXPECT_EQ(type("graph f(x: u8[3000000000]) { return -x }"), DType::kI64);
  EXPECT_EQ(type("graph f(x: u8[4] strides [1000000000]) { return -x }"),
            DType::kI64);
  EXPECT_EQ(type(R"(graph f(t: u8[3000000000], i: i64[4]) {
                      return index_select(t, i) })"),
            DType::kI64);
}

TEST(IndexTypeTest, IsWidenedAtRunTimeForLargeSizes) {
  const Plan plan =
      PlanOf("graph f(x: u8[n] strides [s]) { return -x }", kTestGpu);
  EXPECT_EQ(FusedAt(plan).index_type, DType::kI32);
  EXPECT_TRUE(FusedAt(plan).may_widen);
  const Expr& wide = plan.steps[0].needs_wide_indices;
  EXPECT_EQ(wide.Evaluate({{"n", 1'000'000'000}, {"s", 1}}), 0);
  EXPECT_EQ(wide.Evaluate({{"n", 3'000'000'000}, {"s", 0}}), 1);
  EXPECT_EQ(wide.Evaluate({{"n", 4}, {"s", 1'000'000'000}}), 1);
}

TEST(LanesTest, AnOffsetIsFollowedThroughALongChainOfDiamonds) {
  std::string text =
      "graph f(x: f32[999, 64] strides [1, 1024], j: i64[]) { v0 = j * 16\n";
  for (int i = 0; i < 60; ++i) {
    absl::SubstituteAndAppend(&text, "v$1 = v$0 + v$0\n", i, i + 1);
  }
  const Plan plan =
      PlanOf(text + "return gather(x, v60, axes=[0]) }", kTestCpu);
  EXPECT_EQ(StatementsOf(FusedAt(plan), Opcode::kLoad).back().alignment, 16);
}

TEST(ArgumentsTest, NoNameFromTheGraphReachesAKernel) {
  const Plan plan = PlanOf(R"(graph f(secret: f32[hidden, private]) {
                                return mean(secret, axis=1) })",
                           kTestGpu);
  EXPECT_THAT(ToString(FusedAt(plan)),
              Not(testing::ContainsRegex("secret|hidden|private")));
  EXPECT_THAT(Summarize(plan), HasSubstr("[hidden] reducing [private]"));
}

TEST(ArgumentsTest, TheHostEvaluatesWhatDependsOnSizesAlone) {
  const Plan plan =
      PlanOf("graph f(x: f32[n]) { return slice(x, step=3) }", kTestCpu);
  EXPECT_THAT(plan.steps[0].sizes,
              testing::Contains(CeilDiv(Expr::Symbol("n"), 3)));
}

TEST(ArgumentsTest, TrafficCountsABroadcastOnce) {
  const Expr n = Expr::Symbol("n");
  const Plan plan = PlanOf(
      "graph f(a: f32[n, 8], b: f32[n, 8], c: f32[8]) { return a + b + c }",
      kTestCpu);
  EXPECT_EQ(plan.steps[0].bytes, 96 * n + 32);
  EXPECT_EQ(plan.steps[0].operations, 16 * n);
}

}  // namespace
}  // namespace ferrite
