#include "ferrite/runtime/cuda/graph_cache.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace ferrite::cuda {

GraphCache::GraphCache(size_t addresses, size_t sizes) {
  for (Entry& entry : entries_) {
    entry.addresses.resize(addresses);
    entry.sizes.resize(sizes);
  }
}

GraphCache::Entry& GraphCache::Count(std::span<void* const> addresses,
                                     std::span<const int64_t> sizes) {
  auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return std::ranges::equal(entry.addresses, addresses) &&
           std::ranges::equal(entry.sizes, sizes);
  });
  if (found == entries_.end()) {
    --found;
    std::ranges::copy(addresses, found->addresses.begin());
    std::ranges::copy(sizes, found->sizes.begin());
    found->calls = 0;
    found->graph.reset();
  }
  std::rotate(entries_.begin(), found, found + 1);
  ++entries_.front().calls;
  return entries_.front();
}

}  // namespace ferrite::cuda
