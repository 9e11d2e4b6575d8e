#include "ferrite/runtime/core/affinity.h"

#include <sched.h>

#include <thread>

#include "gtest/gtest.h"

namespace ferrite::core {
namespace {

// Leaves the calling thread the first `count` of its CPUs.
void KeepCpus(int count) {
  cpu_set_t cpus;
  ASSERT_EQ(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && count-- <= 0) CPU_CLR(cpu, &cpus);
  }
  ASSERT_EQ(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
}

TEST(SidestepTest, GivesBackTheCpuThatItLeft) {
  if (AvailableCpus() < 2) GTEST_SKIP() << "it needs two CPUs";
  std::jthread([] {
    KeepCpus(2);
    Sidestep sidestep;
    // The system may move the thread between the question and the step.
    for (int i = 0; i < 100 && AvailableCpus() == 2; ++i)
      sidestep.Avoid(sched_getcpu());
    ASSERT_EQ(AvailableCpus(), 1);
    const int second = sched_getcpu();
    sidestep.Avoid(second);
    EXPECT_NE(sched_getcpu(), second);
    EXPECT_EQ(AvailableCpus(), 1);
  }).join();
}

TEST(SidestepTest, StaysIfThereIsNoOtherCpu) {
  std::jthread([] {
    KeepCpus(1);
    const int only = sched_getcpu();
    Sidestep().Avoid(only);
    EXPECT_EQ(sched_getcpu(), only);
  }).join();
}

}  // namespace
}  // namespace ferrite::core
