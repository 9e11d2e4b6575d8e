// Remembers a context's recent calls, so that one that keeps coming back with
// the same addresses and sizes can be replayed as a CUDA graph.

#ifndef FERRITE_RUNTIME_CUDA_GRAPH_CACHE_H_
#define FERRITE_RUNTIME_CUDA_GRAPH_CACHE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ferrite/runtime/cuda/gpu.h"

namespace ferrite::cuda {

class GraphCache {
 public:
  struct Entry {
    std::vector<void*> addresses;
    std::vector<int64_t> sizes;
    int64_t calls = 0;
    Handle graph;
  };

  GraphCache(size_t addresses, size_t sizes);

  // Counts a call. A new one takes the place of the one longest unused. Nothing
  // is allocated.
  Entry& Count(std::span<void* const> addresses,
               std::span<const int64_t> sizes);

 private:
  // The latest first. An allocator cycles through a few addresses for outputs.
  std::array<Entry, 8> entries_;
};

}  // namespace ferrite::cuda

#endif  // FERRITE_RUNTIME_CUDA_GRAPH_CACHE_H_
