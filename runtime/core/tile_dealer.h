// Deals a kernel's tiles out to the threads that run it.

#ifndef FERRITE_RUNTIME_CORE_TILE_DEALER_H_
#define FERRITE_RUNTIME_CORE_TILE_DEALER_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

namespace ferrite::core {

// Each worker has a contiguous share, so that it meets the same memory in one
// kernel after another. It takes its share in shrinking runs, and then helps
// with the others, so that a slow or absent worker holds nobody up.
class TileDealer {
 public:
  // Starts a new deal. It allocates only for more workers than ever before.
  void Reset(int64_t tiles, int workers) {
    if (std::ssize(shares_) < workers) shares_ = std::vector<Share>(workers);
    workers_ = workers;
    int64_t begin = 0;
    for (int i = 0; i < workers; ++i) {
      shares_[i].next.store(begin, std::memory_order_relaxed);
      begin += tiles / workers + (i < tiles % workers);
      shares_[i].end = begin;
    }
  }

  // Calls `run(first, end)` on runs of tiles until none is left. Different
  // workers may call this at once, and each tile goes to just one.
  template <typename Run>
  void Deal(int worker, Run run) {
    for (int i = 0; i < workers_; ++i) {
      Share& share = shares_[(worker + i) % workers_];
      int64_t first = share.next.load(std::memory_order_relaxed);
      while (first < share.end) {
        const int64_t end =
            first + std::max<int64_t>(1, (share.end - first) / kRunsAhead);
        if (share.next.compare_exchange_weak(first, end,
                                             std::memory_order_relaxed)) {
          run(first, end);
          first = end;
        }
      }
    }
  }

 private:
  // A run is this fraction of what remains of a share.
  static constexpr int kRunsAhead = 4;

  struct alignas(64) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  std::vector<Share> shares_;
  int workers_ = 0;
};

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_TILE_DEALER_H_
