// Runs a test once for each Highway target that the JIT can choose.
//
// A test file is compiled for all of them by hwy/foreach_target.h, before
// which it must include this header.

#ifndef FERRITE_CODEGEN_CPU_SUPPORT_TESTING_H_
#define FERRITE_CODEGEN_CPU_SUPPORT_TESTING_H_

#define HWY_DISABLED_TARGETS                                           \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | \
   HWY_AVX10_2 | HWY_ALL_SVE)

#include <cstdint>

#include "gtest/gtest.h"
#include "hwy/targets.h"

namespace ferrite::cpu {

// Makes HWY_DYNAMIC_DISPATCH choose the target that is the test's parameter.
class TargetTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override {
    if ((hwy::SupportedTargets() & HWY_TARGETS & GetParam()) == 0) {
      GTEST_SKIP() << "this machine lacks " << hwy::TargetName(GetParam());
    }
    hwy::SetSupportedTargetsForTest(GetParam());
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

}  // namespace ferrite::cpu

#define FERRITE_TEST_EACH_TARGET(Suite)                                  \
  class Suite /* NOLINT(*-macro-parentheses) */ : public TargetTest {};  \
  INSTANTIATE_TEST_SUITE_P(                                              \
      On, Suite, testing::Values(HWY_STATIC_TARGET, HWY_AVX2, HWY_AVX3), \
      [](const auto& target) { return hwy::TargetName(target.param); })

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_TESTING_H_
