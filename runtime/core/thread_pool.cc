#include "ferrite/runtime/core/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <span>
#include <utility>

#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/affinity.h"

namespace ferrite::core {
namespace {

// Long enough to bridge the gap between kernels and between calls in a loop,
// and a few times what it costs to sleep and wake.
constexpr std::chrono::microseconds kSpinTime(100);

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// A state that two threads change, and that one of them at a time waits on.
class Signal {
 public:
  enum State : uint32_t { kIdle, kOffered, kRunning, kStopped };

  // Returns the state once it is no longer `state`. Calls `woken` after each
  // sleep.
  template <typename Woken>
  State WaitWhile(State state, Woken woken) {
    using Clock = std::chrono::steady_clock;
    auto deadline = Clock::now() + kSpinTime;
    while (true) {
      uint32_t seen = word_.load(std::memory_order_acquire);
      if ((seen & ~kSleeper) != state) return StateOf(seen);
      if (Clock::now() < deadline) {
        Pause();
      } else if (word_.compare_exchange_weak(seen, state | kSleeper)) {
        Futex(FUTEX_WAIT_PRIVATE, state | kSleeper);
        woken();
        // If this came too late for an offer, it should be awake for the next.
        deadline = Clock::now() + kSpinTime;
      }
    }
  }

  void Set(State state) {
    if ((word_.exchange(state) & kSleeper) != 0) Futex(FUTEX_WAKE_PRIVATE, 1);
  }

  // Wakes nobody, so nobody may be waiting on `from`.
  bool Change(State from, State to) {
    uint32_t expected = from;
    return word_.compare_exchange_strong(expected, to);
  }

 private:
  static constexpr uint32_t kSleeper = 4;

  static State StateOf(uint32_t word) {
    return static_cast<State>(word & ~kSleeper);
  }
  void Futex(int operation, uint32_t value) {
    syscall(SYS_futex, &word_, operation, value, nullptr, nullptr, 0);
  }

  std::atomic<uint32_t> word_ = kIdle;
};

}  // namespace

// Has a cache line to itself, on which its thread spins.
class alignas(64) ThreadPool::Worker {
 public:
  explicit Worker(int32_t number) : number_(number) {}

  bool Start() {
    // The process's signals are for its own threads to handle.
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const bool started = pthread_create(&thread_, nullptr, Main, this) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    return started;
  }

  void Stop() {
    signal_.Set(Signal::kStopped);
    pthread_join(thread_, nullptr);
  }

  void Offer(FerriteTask* task, void* argument, int from_cpu) {
    caller_cpu_.store(from_cpu, std::memory_order_relaxed);
    task_ = task;
    argument_ = argument;
    signal_.Set(Signal::kOffered);
  }

  // Withdraws the offer, or waits for the task. Returns true if it was taken.
  bool Finish() {
    if (signal_.Change(Signal::kOffered, Signal::kIdle)) return false;
    signal_.WaitWhile(Signal::kRunning, [] {});
    return true;
  }

 private:
  static void* Main(void* argument) {
    Worker& self = *static_cast<Worker*>(argument);
    Sidestep sidestep;
    const auto avoid_caller = [&] {
      sidestep.Avoid(self.caller_cpu_.load(std::memory_order_relaxed));
    };
    while (self.signal_.WaitWhile(Signal::kIdle, avoid_caller) !=
           Signal::kStopped) {
      avoid_caller();
      if (self.signal_.Change(Signal::kOffered, Signal::kRunning)) {
        self.task_(self.argument_, self.number_);
        self.signal_.Set(Signal::kIdle);
      }
    }
    return nullptr;
  }

  Signal signal_;
  int32_t number_;
  std::atomic<int> caller_cpu_ = -1;
  FerriteTask* task_ = nullptr;
  void* argument_ = nullptr;
  pthread_t thread_ = {};
};

ThreadPool::ThreadPool() : FerriteThreadPool(), process_(getpid()) {
  state = this;
  run = [](void* self, int32_t workers, FerriteTask* task, void* argument) {
    static_cast<ThreadPool*>(self)->Run(workers, task, argument);
  };
}

ThreadPool::~ThreadPool() {
  ForgetWorkersIfForked();
  for (const auto& worker : workers_) worker->Stop();
}

void ThreadPool::Run(int32_t workers, FerriteTask* task, void* argument) {
  if (workers <= 1 || busy_.exchange(true, std::memory_order_acquire)) {
    task(argument, 0);
    return;
  }
  if (std::ssize(workers_) < workers - 1) Grow(workers - 1);
  const auto helpers =
      std::span(workers_).first(std::min<size_t>(workers - 1, workers_.size()));
  const int cpu = sched_getcpu();
  for (const auto& helper : helpers) helper->Offer(task, argument, cpu);
  task(argument, 0);
  bool helped = false;
  for (const auto& helper : helpers) helped |= helper->Finish();
  // Looking for a fork takes a system call, and after one nobody helps.
  if (!helped) ForgetWorkersIfForked();
  busy_.store(false, std::memory_order_release);
}

// If the system refuses a thread, the others do its share.
void ThreadPool::Grow(int32_t count) {
  ForgetWorkersIfForked();
  while (std::ssize(workers_) < count) {
    auto worker = std::make_unique<Worker>(workers_.size() + 1);
    if (!worker->Start()) return;
    workers_.push_back(std::move(worker));
  }
}

void ThreadPool::ForgetWorkersIfForked() {
  const pid_t process = getpid();
  if (std::exchange(process_, process) != process) workers_.clear();
}

}  // namespace ferrite::core
