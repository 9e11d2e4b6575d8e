#include "ferrite/scheduler/cost/cost.h"

#include "ferrite/scheduler/target.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(CostTest, BandwidthGrowsWithTheCoresUntilMemoryIsSaturated) {
  const auto streaming = [](int cores) {
    return Microseconds({.bytes = 1e9, .launches = 0}, Target::Cpu(cores, 32));
  };
  EXPECT_DOUBLE_EQ(streaming(1), 2 * streaming(2));
  EXPECT_DOUBLE_EQ(streaming(64), streaming(128));
}

TEST(CostTest, ArithmeticHidesBehindTrafficUntilItTakesLonger) {
  const Target target = Target::Hopper();
  const double moving = Microseconds({.bytes = 1e9}, target);
  EXPECT_EQ(Microseconds({.bytes = 1e9, .cycles = 1e6}, target), moving);
  EXPECT_GT(Microseconds({.bytes = 1e9, .cycles = 1e9}, target), 2 * moving);
}

TEST(CostTest, SmallKernelsThatShareALaunchRunSideBySide) {
  const Target target = Target::Hopper();
  const Cost one = {.bytes = 1e6, .occupancy = OccupancyOf(1, target)};
  Cost both = one;
  both += one;
  EXPECT_DOUBLE_EQ(Microseconds(both, target), Microseconds(one, target));
}

TEST(CostTest, OnlyFloatsOf16BitsHaveTensorCores) {
  const Target gpu = Target::Hopper(), cpu = Target::Cpu(2, 32);
  EXPECT_LT(10 * CyclesOfMultiplyAdds(1e6, 2, gpu),
            CyclesOfMultiplyAdds(1e6, 4, gpu));
  EXPECT_EQ(CyclesOfMultiplyAdds(1e6, 2, cpu),
            CyclesOfMultiplyAdds(1e6, 4, cpu));
}

}  // namespace
}  // namespace ferrite
