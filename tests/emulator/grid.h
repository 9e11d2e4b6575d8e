// Runs the threads of a kernel as coroutines, in memory that is fenced in.

#ifndef FERRITE_TESTS_EMULATOR_GRID_H_
#define FERRITE_TESTS_EMULATOR_GRID_H_

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/codegen_gpu/host/thread.h"

namespace ferrite::gpu::emulator {

// Memory between two pages that crash the test if they are touched. It starts
// out as 0xff bytes, which are NaNs.
class FencedMemory {
 public:
  // Which page it lies right next to.
  enum class Side : uint8_t { kStart, kEnd };

  FencedMemory(int64_t bytes, Side side);
  FencedMemory(const FencedMemory&) = delete;
  FencedMemory& operator=(const FencedMemory&) = delete;
  ~FencedMemory();

  uint8_t* data() const { return data_; }

 private:
  uint8_t* mapping_;
  int64_t mapping_bytes_;
  uint8_t* data_;
};

// Each warp and block runs as far ahead of the next as barriers allow, so that
// a missing one shows. Fails if threads wait for each other for ever.
absl::Status RunGrid(EntryPoint kernel, const Entry& entry, int64_t blocks,
                     std::span<const uint64_t> arguments);

}  // namespace ferrite::gpu::emulator

#endif  // FERRITE_TESTS_EMULATOR_GRID_H_
