// What the scheduler knows about a machine. It is plain data, so a plan for a
// GPU can be made and tested without one.

#ifndef FERRITE_SCHEDULER_TARGET_H_
#define FERRITE_SCHEDULER_TARGET_H_

#include <cstdint>

namespace ferrite {

enum class Device : uint8_t { kCpu, kCuda };

struct Target {
  // Typical machines. The JIT overwrites what it can measure.
  static constexpr Target Cpu(int cores, int vector_bytes) {
    return {
        .device = Device::kCpu,
        .cores = cores,
        .threads_per_core = 1,
        .vector_bytes = vector_bytes,
        .line_bytes = 64,
        .near_bytes = int64_t{512} << 10,
        .cache_bytes = int64_t{32} << 20,
        .bytes_per_microsecond = 12e3 * cores,
        .launch_microseconds = 1,
    };
  }
  static constexpr Target Hopper() {
    return {
        .device = Device::kCuda,
        .cores = 132,
        .threads_per_core = 2048,
        .vector_bytes = 16,
        .line_bytes = 32,
        .near_bytes = int64_t{256} << 10,
        .cache_bytes = int64_t{50} << 20,
        .bytes_per_microsecond = 3e6,
        .launch_microseconds = 3,
        .compute_capability = 90,
        .can_cooperate = true,
    };
  }

  Device device = Device::kCpu;
  // CPU cores or GPU multiprocessors. This is the hardware's count, not the
  // number of threads that a call uses, which never affects a result.
  int cores = 1;
  int threads_per_core = 1;
  // The width of a vector register, or of a GPU thread's widest access.
  int vector_bytes = 16;
  // The unit in which memory is fetched.
  int line_bytes = 64;
  // What one core can keep close: its second-level cache, or its registers.
  int64_t near_bytes = 0;
  // The last-level cache.
  int64_t cache_bytes = 0;
  double bytes_per_microsecond = 1;
  double launch_microseconds = 1;
  // For CUDA, such as 90 for sm_90.
  int compute_capability = 0;
  // True if a GPU is sure to have `cores` multiprocessors, so that the blocks
  // of a kernel with no more than that may wait for each other. Blocks look
  // back (parts.h) only then.
  bool can_cooperate = false;
  // True if a plan may call cuBLASLt.
  bool has_blas = false;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_TARGET_H_
