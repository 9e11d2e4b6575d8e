#include "ferrite/scheduler/kernel/binding.h"

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(BindingTest, BuffersAndSizesBecomeArgumentsInTheOrderOfTheirUse) {
  const Nest nest = NestOf(R"(
b0: output f32[n // 2, m] b1: input f32[n, m]
loops [n // 2, m]
  v0 = f32 load b1[2*i0*m + i1]
  f32 store b0[i0*m + i1], v0
)");
  Code code = {nest.loops};
  for (const Instruction& instruction : nest.body)
    code.body.push_back({instruction});
  KernelSignature kernel;
  Step step;
  Binder(kernel, step).Bind(code);
  EXPECT_EQ(ToString(code.loops), "[s0, s1]");
  EXPECT_EQ(ToString(code.body[0]), "f32 load b0[2*i0*s1 + i1]");
  EXPECT_THAT(step.buffers, testing::ElementsAre(1, 0));
  EXPECT_THAT(step.sizes, testing::ElementsAre(FloorDiv(Expr::Symbol("n"), 2),
                                               Expr::Symbol("m")));
  EXPECT_TRUE(kernel.arguments[0].read && kernel.arguments[1].written);
}

}  // namespace
}  // namespace ferrite
