#include "ferrite/codegen_cpu/scratch.h"

#include <cstdint>
#include <string_view>
#include <vector>

#include "ferrite/codegen_cpu/placement.h"
#include "ferrite/codegen_cpu/testing.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "gtest/gtest.h"

namespace ferrite::cpu {
namespace {

int64_t ScratchBytes(std::string_view graph) {
  const FusedKernel kernel = KernelFor(graph);
  return Scratch(kernel, PlaceStatements(kernel)).bytes();
}

TEST(ScratchTest, ValuesInRegistersNeedNone) {
  EXPECT_EQ(ScratchBytes("graph f(x: f32[9, n]) { return softmax(x) }"), 0);
}

TEST(ScratchTest, AKeptRowIsPaddedToWholeVectors) {
  EXPECT_EQ(ScratchBytes("graph f(x: f32[9, 197]) { return softmax(x) }"),
            224 * sizeof(float));
}

TEST(ScratchTest, SweepsShareOneTransposedCopy) {
  const FusedKernel kernel =
      KernelFor("graph f(x: f32[9000, 10]) { return softmax(x) }");
  const Scratch scratch(kernel, PlaceStatements(kernel));
  std::vector<int> loads;
  for (int value = 0; value < kernel.body.size(); ++value) {
    if (kernel.body[value].opcode == Opcode::kLoad) loads.push_back(value);
  }
  ASSERT_EQ(loads.size(), 2);
  EXPECT_EQ(OwnerOf(kernel, loads[1]), loads[0]);
  EXPECT_TRUE(scratch.arrays().contains(loads[0]));
  EXPECT_FALSE(scratch.arrays().contains(loads[1]));
}

}  // namespace
}  // namespace ferrite::cpu
