#include "ferrite/scheduler/kernel/vectorization.h"

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(VectorizationTest, OnlyAnIndexWithoutAFixedStepGoesToTheLanes) {
  const Nest nest = NestOf(R"(
b0: input f32[16] b1: output f32[48]
loops [48]
  v0 = f32 load b0[i0 % 16]
  v1 = f32 load b0[i0 // 3]
  v2 = f32 add v0, v1
  f32 store b1[i0], v2
)");
  EXPECT_EQ(TextOf(ExpandIrregularIndices(nest, {{}, 8}, DType::kI32)),
            R"(
loops [48]
  v0 = f32 load b0[i0 % 16]
  v1 = i32 index i0
  v2 = i32 3
  v3 = i32 floor_div v1, v2
  v4 = f32 load b0[0 + v3]
  v5 = f32 add v0, v4
  f32 store b1[i0], v5
)");
}

}  // namespace
}  // namespace ferrite
