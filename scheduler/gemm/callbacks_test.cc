#include "ferrite/scheduler/gemm/callbacks.h"

#include "ferrite/scheduler/device_rules.h"
#include "ferrite/scheduler/gemm/drafts.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(CallbacksTest, EachTakesItsPartAndRunsAlongMemory) {
  const NestProgram program = ProgramOf(R"(
b0: input i8[32, 64] b1: input f32[64, 32] b2: output f32[32, 32]
loops [1, 32, 32] reducing [64]
  v0 = i8 load b0[64*i1 + i3]
  v1 = f32 cast v0
  v2 = f32 load b1[i2 + 32*i3]
  v3 = f32 dot v1, v2
  v4 = f32 tanh v3
  f32 store b2[32*i1 + i2], v4
)");
  EXPECT_EQ("\n" + ToString(DraftGemm(program.nests[0], program.buffers,
                                      ContextFor(kTestGpu))),
            R"(
GEMM [1, 32, 32, 64], i64 indices
0 tiles, each 64 by 64 by 32, stages 6, threads 128, resident blocks 4
a [1, 32, 64]
  v0 = i8 load b0[64*i1 + i2]  # stride 1, aligned 4
  v1 = f32 cast v0
  f32 yield v1
b [1, 64, 32], transposed, direct
  v0 = f32 load b1[32*i1 + i2]  # stride 1, aligned 4
  f32 yield v0
epilogue [1, 32, 32]
  v0 = f32 given 0
  v1 = f32 tanh v0
  f32 store b2[32*i1 + i2], v1  # stride 1, aligned 4
)");
}

}  // namespace
}  // namespace ferrite
