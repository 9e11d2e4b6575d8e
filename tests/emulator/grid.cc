#include "ferrite/tests/emulator/grid.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/codegen_gpu/host/thread.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::gpu::emulator {
namespace {

constexpr int kWarp = 32;
constexpr int kStackBytes = 256 << 10;
constexpr uint8_t kPoison = 0xff;

// swapcontext would also exchange signal masks, by a system call that takes a
// quarter of an emulated kernel's time.
using Continuation = void* [5];

[[gnu::noipa, gnu::no_sanitize_address]] void Continue(Continuation& to) {
  __builtin_longjmp(to, 1);
}

class Coroutine final : public Thread {
 public:
  enum class State : uint8_t {
    kReady,
    kAtBarrier,
    kAtShuffle,
    kAtCluster,
    kAtPhase,
    kReturned
  };

  void Start(EntryPoint kernel, const uint64_t* arguments) {
    kernel_ = kernel;
    arguments_ = arguments;
    getcontext(&start_);
    start_.uc_stack = {.ss_sp = stack_.get(), .ss_size = kStackBytes};
    // On 64-bit machines, glibc passes pointers whole.
    makecontext(&start_, reinterpret_cast<void (*)()>(&Main), 1, this);
    has_started_ = false;
    state = State::kReady;
  }

  // False if it cannot go on yet.
  bool Resume() {
    if (state == State::kAtPhase ? *phase_ == parity_ : state != State::kReady)
      return false;
    Enter();
    return true;
  }

  void Barrier() override { Wait(State::kAtBarrier); }

  void WaitForCluster() override { Wait(State::kAtCluster); }

  void WaitForPhase(const uint8_t* phase, uint8_t parity) override {
    phase_ = phase;
    parity_ = parity;
    if (*phase == parity) Wait(State::kAtPhase);
  }

  uint32_t Shuffle(uint32_t word, int source) override {
    offered = word;
    partner = source;
    Wait(State::kAtShuffle);
    return received;
  }

  State state = State::kReturned;
  uint32_t offered = 0;
  uint32_t received = 0;
  int partner = 0;

 private:
  static void Main(Coroutine* self) {
    self->kernel_(self, self->arguments_);
    self->Wait(State::kReturned);
  }

  // Callers must not see into these two, which seem to change nothing.
  [[gnu::noipa]] void Enter() {
    if (__builtin_setjmp(caller_) != 0) return;
    if (std::exchange(has_started_, true)) Continue(own_);
    setcontext(&start_);
  }

  [[gnu::noipa]] void Wait(State what) {
    state = what;
    if (__builtin_setjmp(own_) == 0) Continue(caller_);
  }

  const uint8_t* phase_ = nullptr;
  uint8_t parity_ = 0;
  EntryPoint kernel_ = nullptr;
  const uint64_t* arguments_ = nullptr;
  std::unique_ptr<char[]> stack_ =
      std::make_unique_for_overwrite<char[]>(kStackBytes);
  ucontext_t start_;
  bool has_started_ = false;
  Continuation own_, caller_;
};

using enum Coroutine::State;

// If all of `threads` that have not returned are in `state`, lets them go on.
bool Release(std::span<Coroutine> threads, Coroutine::State state) {
  const auto waiting = std::ranges::count(threads, state, &Coroutine::state);
  if (waiting == 0 ||
      waiting + std::ranges::count(threads, kReturned, &Coroutine::state) <
          std::ssize(threads))
    return false;
  for (Coroutine& thread : threads) {
    if (thread.state == state) thread.state = kReady;
  }
  return true;
}

// These two run until all threads wait for others, and set `moved` if any ran.
absl::Status RunWarp(std::span<Coroutine> warp, bool& moved) {
  for (;;) {
    for (Coroutine& thread : warp) moved |= thread.Resume();
    if (!Release(warp, kAtShuffle)) return absl::OkStatus();
    for (Coroutine& thread : warp) {
      if (thread.state == kReturned) continue;
      if (thread.partner >= warp.size() ||
          warp[thread.partner].state == kReturned) {
        return absl::InternalError("a shuffle reads a thread that is absent");
      }
      thread.received = warp[thread.partner].offered;
    }
  }
}

absl::Status RunBlock(std::span<Coroutine> block, bool& moved) {
  do {
    for (size_t first = 0; first < block.size(); first += kWarp) {
      FERRITE_RETURN_IF_ERROR(RunWarp(
          block.subspan(first, std::min<size_t>(kWarp, block.size() - first)),
          moved));
    }
  } while (Release(block, kAtBarrier));
  return absl::OkStatus();
}

}  // namespace

FencedMemory::FencedMemory(int64_t bytes, Side side) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t open = (bytes + page - 1) / page * page;
  mapping_bytes_ = open + 2 * page;
  mapping_ = static_cast<uint8_t*>(mmap(nullptr, mapping_bytes_, PROT_NONE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(mapping_ + page, open, PROT_READ | PROT_WRITE);
  data_ = mapping_ + page + (side == Side::kEnd ? open - bytes : 0);
  std::memset(data_, kPoison, bytes);
}

FencedMemory::~FencedMemory() { munmap(mapping_, mapping_bytes_); }

absl::Status RunGrid(EntryPoint kernel, const Entry& entry, int64_t blocks,
                     std::span<const uint64_t> arguments) {
  const int cluster = entry.row_blocks;
  std::deque<FencedMemory> memories;
  std::vector<uint8_t*> shared(cluster);
  for (uint8_t*& memory : shared) {
    memory = memories.emplace_back(entry.shared_bytes, FencedMemory::Side::kEnd)
                 .data();
  }
  std::vector<Coroutine> threads(cluster * entry.threads);
  for (int first = 0; first < blocks; first += cluster) {
    for (uint8_t* memory : shared) {
      std::memset(memory, kPoison, entry.shared_bytes);
    }
    for (int index = 0; index < threads.size(); ++index) {
      const int rank = index / entry.threads;
      threads[index].index = index % entry.threads;
      threads[index].block = first + rank;
      threads[index].rank = rank;
      threads[index].shared_memory = shared[rank];
      threads[index].cluster_memory = shared.data();
      threads[index].Start(kernel, arguments.data());
    }
    for (bool moved = true; moved;) {
      moved = false;
      for (int rank = 0; rank < cluster; ++rank) {
        FERRITE_RETURN_IF_ERROR(RunBlock(
            std::span(threads).subspan(rank * entry.threads, entry.threads),
            moved));
      }
      moved |= Release(threads, kAtCluster);
    }
    if (std::ranges::count(threads, kReturned, &Coroutine::state) <
        std::ssize(threads))
      return absl::InternalError("threads wait for each other for ever");
  }
  return absl::OkStatus();
}

}  // namespace ferrite::gpu::emulator
