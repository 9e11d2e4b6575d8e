#include "ferrite/scheduler/gemm/library_gemm.h"

#include <string_view>

#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(LibraryGemmTest, AnEpilogueBecomesAKernelOfItsOwn) {
  constexpr std::string_view kGemm = R"(
b0: input f32[128, 65536] b1: input f32[128, 65536] b2: output f32[128, 128]
loops [1, 128, 128] reducing [65536]
  v0 = f32 load b0[65536*i1 + i3]
  v1 = f32 load b1[65536*i2 + i3]
  v2 = f32 dot v0, v1
  v3 = f32 tanh v2
  f32 store b2[128*i1 + i2], v3
)";
  const ScheduleOptions options = {.gemm = ForcedGemm::kLibrary};
  Target target = kTestGpu;
  EXPECT_EQ(Rewritten(PrepareForLibrary, kGemm, target, options), "");
  target.has_blas = true;
  EXPECT_EQ(Rewritten(PrepareForLibrary, kGemm, target, options), R"(
b3: temporary f32[1, 128, 128]
loops [1, 128, 128] reducing [65536]
  v0 = f32 load b0[65536*i1 + i3]
  v1 = f32 load b1[65536*i2 + i3]
  v2 = f32 dot v0, v1
  f32 store b3[16384*i0 + 128*i1 + i2], v2
# lanes along i0
loops [16384]
  v0 = f32 load b3[i0]
  v1 = f32 tanh v0
  f32 store b2[i0], v1
)");
}

}  // namespace
}  // namespace ferrite
