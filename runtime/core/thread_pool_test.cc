#include "ferrite/runtime/core/thread_pool.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <memory>
#include <thread>
#include <vector>

#include "ferrite/runtime/core/affinity.h"
#include "ferrite/runtime/core/tile_dealer.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::core {
namespace {

using ::testing::Each;

// How many times each tile was dealt.
std::vector<int> Deal(const ThreadPool& pool, int tiles, int workers) {
  std::vector<int> counts(tiles);
  TileDealer dealer;
  dealer.Reset(tiles, workers);
  RunOnPool(pool, workers, [&](int32_t worker) {
    dealer.Deal(worker, [&](int64_t first, int64_t end) {
      for (int64_t tile = first; tile < end; ++tile) ++counts[tile];
    });
  });
  return counts;
}

// Returns only if all the workers run at once.
void Meet(const ThreadPool& pool, int workers) {
  std::latch everyone(workers);
  RunOnPool(pool, workers, [&](int32_t) { everyone.arrive_and_wait(); });
}

TEST(ThreadPoolTest, DealsEachTileOnce) {
  ThreadPool pool;
  for (int workers = 1; workers <= 5; ++workers) {
    for (int tiles = 0; tiles < 200; ++tiles) {
      ASSERT_THAT(Deal(pool, tiles, workers), Each(1));
    }
  }
}

TEST(ThreadPoolTest, OneWorkerDoesTheWorkOfAbsentOnes) {
  TileDealer dealer;
  dealer.Reset(1000, 7);
  int64_t dealt = 0;
  dealer.Deal(3, [&](int64_t first, int64_t end) { dealt += end - first; });
  EXPECT_EQ(dealt, 1000);
}

TEST(ThreadPoolTest, WakesSleepersAndWaitsForSlowWorkers) {
  ThreadPool pool;
  for (int round = 0; round < 3; ++round) {
    std::latch everyone(4);
    std::vector<int> finished(4);
    RunOnPool(pool, 4, [&](int32_t worker) {
      everyone.arrive_and_wait();
      std::this_thread::sleep_for(std::chrono::milliseconds(2 * worker));
      ++finished[worker];
    });
    EXPECT_THAT(finished, Each(1));
  }
}

TEST(ThreadPoolTest, ServesSeveralCallersAtOnce) {
  ThreadPool pool;
  std::vector<std::jthread> callers;
  for (int i = 0; i < 3; ++i) {
    callers.emplace_back([&] {
      for (int round = 0; round < 200; ++round) {
        ASSERT_THAT(Deal(pool, 100, 3), Each(1));
      }
    });
  }
}

TEST(ThreadPoolTest, StartsNewWorkersAfterAFork) {
  auto pool = std::make_unique<ThreadPool>();
  Meet(*pool, 3);
  const pid_t child = fork();
  if (child == 0) {
    const bool right = Deal(*pool, 100, 3) == std::vector<int>(100, 1);
    Meet(*pool, 3);
    pool.reset();
    _exit(right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPoolTest, HonoursAffinity) {
  const std::jthread pinned([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    std::latch both(2);
    std::atomic<int> cpus = 0;
    RunOnPool(ThreadPool(), 2, [&](int32_t) {
      both.arrive_and_wait();
      cpus += AvailableCpus();
    });
    EXPECT_EQ(cpus, 2);
  });
}

}  // namespace
}  // namespace ferrite::core
