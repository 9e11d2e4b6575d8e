// Threads for CPU kernels.

#ifndef FERRITE_RUNTIME_CORE_THREAD_POOL_H_
#define FERRITE_RUNTIME_CORE_THREAD_POOL_H_

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "ferrite/runtime/core/abi.h"

namespace ferrite::core {

// Has `pool` call `work(worker)`; see FerriteThreadPool::run.
template <typename Work>
void RunOnPool(const FerriteThreadPool& pool, int32_t workers, Work work) {
  FerriteTask* task = [](void* argument, int32_t worker) {
    (*static_cast<Work*>(argument))(worker);
  };
  pool.run(pool.state, workers, task, &work);
}

// Implements FerriteThreadPool. The caller is worker 0. The others start when
// first needed, with the caller's CPU affinity, less the caller's own CPU once
// they have met it there. Between tasks they spin briefly and then sleep.
//
// A task is only *offered* to them, and the offer is withdrawn when the caller
// has finished. So a run never waits for a thread that is slow to wake, or that
// a fork has left behind. While one caller has the workers, others run alone.
class ThreadPool : public FerriteThreadPool {
 public:
  ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

 private:
  class Worker;

  void Run(int32_t workers, FerriteTask* task, void* argument);
  void Grow(int32_t count);
  void ForgetWorkersIfForked();

  std::atomic<bool> busy_ = false;
  pid_t process_;  // in which the workers run
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_THREAD_POOL_H_
