#include "ferrite/codegen_cpu/placement.h"

#include <string_view>
#include <vector>

#include "ferrite/codegen_cpu/testing.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cpu {
namespace {

using ::testing::ElementsAre;

// How many loops of its stage enclose each statement that applies `op`.
std::vector<int> Depths(const FusedKernel& kernel, PointwiseOp op) {
  std::vector<int> depths;
  for (const StageNest& nest : PlaceStatements(kernel)) {
    for (int depth = 0; depth < nest.levels.size(); ++depth) {
      for (int value : nest.levels[depth]) {
        const Statement& statement = kernel.body[value];
        if (statement.opcode == Opcode::kPointwise && statement.op == op) {
          depths.push_back(depth);
        }
      }
    }
  }
  return depths;
}

TEST(PlacementTest, StatementsLeaveTheLoopsThatTheyIgnore) {
  const FusedKernel kernel = std::get<FusedKernel>(PlanFor(R"(
      graph f(x: f32[64, 5, 512], row: f32[64, 1, 1], channel: f32[5, 1]) {
        return sum(tanh(x * sqrt(row) + exp(channel)), axis=[1, 2])
      })")
                                                       .kernels.back());
  EXPECT_THAT(Depths(kernel, PointwiseOp::kSqrt), ElementsAre(0));
  EXPECT_THAT(Depths(kernel, PointwiseOp::kTanh), ElementsAre(2));
}

TEST(PlacementTest, OnlyColumnsCarryValuesBetweenStages) {
  const auto carried = [](std::string_view graph) {
    return PlaceStatements(KernelFor(graph)).back().carried.size();
  };
  EXPECT_EQ(carried("graph f(x: f32[99, 99]) { return x - max(x, axis=0) }"),
            1);
  EXPECT_EQ(carried(R"(graph f(x: f32[99, 99]) {
                         return x - max(x, axis=1, keepdim=true) })"),
            0);
}

}  // namespace
}  // namespace ferrite::cpu
