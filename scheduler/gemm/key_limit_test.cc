#include "ferrite/scheduler/gemm/key_limit.h"

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(KeyLimitTest, ACausalMaskBecomesALimit) {
  Nest nest = NestOf(R"(
b0: input f32[32, 8] b1: output f32[32, 8]
loops [1, 32, 8] reducing [32, 8]
  v0 = f32 load b0[8*i1 + i4]
  v1 = f32 load b0[8*i3 + i4]
  v2 = f32 dot v0, v1 by group
  v3 = bool i1 - i3 >= 0
  v4 = f32 -inf
  v5 = f32 select v3, v2, v4
  v6 = f32 load b0[8*i3 + i2]
  v7 = f32 attend 0 to v5, v6
  f32 store b1[8*i1 + i2], v7
)");
  EXPECT_EQ(ExtractKeyLimit(nest), Expr::Variable(kMLoop) + 1);
  EXPECT_EQ(TextOf(nest), R"(
loops [1, 32, 8] reducing [32, 8]
  v0 = f32 load b0[8*i1 + i4]
  v1 = f32 load b0[8*i3 + i4]
  v2 = f32 dot v0, v1 by group
  v3 = f32 load b0[i2 + 8*i3]
  v4 = f32 attend 0 to v2, v3
  f32 store b1[8*i1 + i2], v4
)");
}

}  // namespace
}  // namespace ferrite
