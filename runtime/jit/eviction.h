// Keeps the cache's folder within a size, by deleting what was used longest
// ago.
//
// An item is all the files and folders whose names agree up to the first dot.
// It was last used when the newest of them was modified.

#ifndef FERRITE_RUNTIME_JIT_EVICTION_H_
#define FERRITE_RUNTIME_JIT_EVICTION_H_

#include <chrono>
#include <cstdint>
#include <filesystem>

namespace ferrite::jit {

// An item that was used this recently is never deleted: its user may be about
// to load it, or a compiler may be at work on it.
inline constexpr std::chrono::minutes kInUse(15);

void MarkUsed(const std::filesystem::path& entry);

// Notes that `bytes` were added to `folder`, and evicts if that is due. Any
// number of threads and processes may call it at once. It is best effort.
void MakeRoom(const std::filesystem::path& folder, int64_t bytes,
              int64_t limit);

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_EVICTION_H_
