#include "ferrite/codegen_cpu/isa.h"

#include <optional>

#include "gtest/gtest.h"
#include "hwy/targets.h"

namespace ferrite::cpu {
namespace {

TEST(IsaTest, NamesRoundTrip) {
  for (Isa isa : kAllIsas) EXPECT_EQ(IsaFromName(Name(isa)), isa);
  EXPECT_EQ(IsaFromName("avx"), std::nullopt);
}

TEST(IsaTest, TheBestSupportedSetIsChosen) {
  hwy::SetSupportedTargetsForTest(HWY_AVX3 | HWY_AVX2 | HWY_SSE4);
  EXPECT_EQ(BestHostIsa(), Isa::kAvx512);
  hwy::SetSupportedTargetsForTest(HWY_AVX2 | HWY_SSE4);
  EXPECT_EQ(BestHostIsa(), Isa::kAvx2);
  EXPECT_FALSE(HostSupports(Isa::kAvx512));
  hwy::SetSupportedTargetsForTest(HWY_SSE4);
  EXPECT_EQ(BestHostIsa(), Isa::kBaseline);
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace ferrite::cpu
