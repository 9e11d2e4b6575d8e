#include "ferrite/runtime/jit/background.h"

#include <pthread.h>
#include <sys/resource.h>

#include <atomic>
#include <cstdlib>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/base/no_destructor.h"
#include "ferrite/runtime/interrupt.h"

namespace ferrite::jit {
namespace {

using Job = std::function<void(const Interrupt&)>;

// The compiler inherits it, and gets a tenth of a core that is contended.
constexpr int kNiceness = 10;

// Its thread ends when it runs out of jobs.
class Worker {
 public:
  static Worker& Get() {
    static absl::NoDestructor<Worker> worker;
    return *worker;
  }

  Worker() {
    const auto resume = [] { Get().Resume(); };
    pthread_atfork([] { Get().Pause(); }, resume, resume);
    std::atexit([] {
      Get().Pause();
      Get().has_exited_ = true;
      Get().Resume();
    });
  }

  void Add(Job job) {
    const std::scoped_lock lock(mutex_);
    if (is_pausing_ || has_exited_) return;
    jobs_.push_back(std::move(job));
    if (is_working_) return;
    Join(std::exchange(thread_, std::nullopt));
    pthread_t thread;
    const auto work = [](void*) -> void* {
      Get().Work();
      return nullptr;
    };
    is_working_ = pthread_create(&thread, nullptr, work, nullptr) == 0;
    if (is_working_) thread_ = thread;
  }

 private:
  static void Join(std::optional<pthread_t> thread) {
    if (thread) pthread_join(*thread, nullptr);
  }

  void Work() {
    // On Linux, this is for the calling thread alone.
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kNiceness);
    const Interrupt interrupt = {[this] { return is_pausing_.load(); }};
    while (const Job job = TakeJob()) job(interrupt);
  }

  Job TakeJob() {
    const std::scoped_lock lock(mutex_);
    is_working_ = !jobs_.empty();
    if (!is_working_) return nullptr;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  // Leaves no thread, and both mutexes locked. A child of fork then inherits no
  // file lock, no compiler and no work that is half done.
  void Pause() {
    pausing_mutex_.lock();
    mutex_.lock();
    is_pausing_ = true;
    jobs_.clear();
    const std::optional<pthread_t> thread =
        std::exchange(thread_, std::nullopt);
    mutex_.unlock();
    Join(thread);
    mutex_.lock();
  }

  void Resume() {
    is_pausing_ = false;
    mutex_.unlock();
    pausing_mutex_.unlock();
  }

  std::mutex pausing_mutex_;
  std::mutex mutex_;  // for what follows
  std::atomic<bool> is_pausing_ = false;
  bool has_exited_ = false;
  bool is_working_ = false;
  std::optional<pthread_t> thread_;  // until it is joined
  std::deque<Job> jobs_;
};

}  // namespace

void RunInBackground(std::function<void(const Interrupt&)> job) {
  Worker::Get().Add(std::move(job));
}

}  // namespace ferrite::jit
