// What the scheduler knows about a machine: what it can do, and how fast. It is
// plain data, so a plan for a GPU can be made and tested without one.

#ifndef FERRITE_SCHEDULER_TARGET_H_
#define FERRITE_SCHEDULER_TARGET_H_

#include <cstdint>
#include <string_view>

namespace ferrite {

enum class Device : uint8_t { kCpu, kCuda };

// As in dumps and tuning files, and on the command line.
constexpr std::string_view Name(Device device) {
  return device == Device::kCpu ? "cpu" : "cuda";
}

struct Target {
  // Typical machines. The JIT overwrites what it can measure.
  static constexpr Target Cpu(int cores, int vector_bytes) {
    return {
        .device = Device::kCpu,
        .cores = cores,
        .vector_bytes = vector_bytes,
        .line_bytes = 64,
        .on_chip_bytes = int64_t{512} << 10,
        .cache_bytes = int64_t{32} << 20,
        .bytes_per_microsecond = 100e3,
        .core_bytes_per_microsecond = 12e3,
        .core_cached_bytes_per_microsecond = 30e3,
        .cycles_per_microsecond = 3e3,
        .lanes_per_cycle = vector_bytes / 2.0,
        .multiply_adds_per_cycle = vector_bytes / 2.0,
        .launch_microseconds = 1,
        .least_work_per_core = 64 << 10,
        .one_core_launches = 0.18,
    };
  }
  static constexpr Target Hopper() {
    return {
        .device = Device::kCuda,
        .cores = 132,
        .threads_per_core = 2048,
        .warp_threads = 32,
        .cluster_blocks = 8,
        .can_cooperate = true,
        .vector_bytes = 16,
        .needs_aligned_vectors = true,
        .integer_bytes = 4,
        .line_bytes = 32,
        .on_chip_bytes = int64_t{256} << 10,
        .shared_bytes = 227 << 10,
        .cache_bytes = int64_t{50} << 20,
        .has_tma = true,
        .has_wgmma = true,
        .bytes_per_microsecond = 3e6,
        .core_bytes_per_microsecond = 1.5 * 3e6 / 132,
        .core_cached_bytes_per_microsecond = 45e3,
        .cycles_per_microsecond = 1500,
        .lanes_per_cycle = 128,
        .multiply_adds_per_cycle = 100,
        .tensor_multiply_adds_per_cycle = 2048,
        .launch_microseconds = 3,
    };
  }

  // It chooses the rules of scheduler/cpu or scheduler/gpu, and the back end.
  Device device = Device::kCpu;

  // CPU cores or GPU multiprocessors. This is the hardware's count, not the
  // number of threads that a call uses, which never affects a result.
  int cores = 1;
  // A core with several runs one while the others wait for memory.
  int threads_per_core = 1;
  // So many threads run in step, and their neighbouring accesses coalesce.
  int warp_threads = 1;
  // The most blocks in a cluster, which reach each other's shared memory.
  int cluster_blocks = 1;
  // True if a GPU is sure to have `cores` multiprocessors, so that the blocks
  // of a kernel with no more than that may wait for each other. Blocks look
  // back (rewrite/parts.h) only then.
  bool can_cooperate = false;

  // The width of a vector register, or of a GPU thread's widest access.
  int vector_bytes = 16;
  // True if such an access must start at a multiple of its width.
  bool needs_aligned_vectors = false;
  // The widest scalar integers that take one instruction.
  int integer_bytes = 8;

  // The unit in which memory is fetched.
  int line_bytes = 64;
  // What one core can keep close: its second-level cache, or its registers.
  int64_t on_chip_bytes = 0;
  // The shared memory that a block may have.
  int shared_bytes = 0;
  // The last-level cache.
  int64_t cache_bytes = 0;

  // The tensor memory accelerator, which fetches tiles into shared memory.
  bool has_tma = false;
  // Tensor cores that a warpgroup drives from shared memory, and need not
  // await.
  bool has_wgmma = false;
  // True if a plan may call cuBLASLt.
  bool has_blas = false;

  // The rates of cost/cost.h. docs/performance.md says how well they predict.

  // What memory delivers, and what one core can draw from it and from a cache.
  double bytes_per_microsecond = 1;
  double core_bytes_per_microsecond = 1;
  double core_cached_bytes_per_microsecond = 1;
  double cycles_per_microsecond = 1;
  // What a core does in a cycle: instructions on 32-bit lanes; the
  // multiply-adds of a GEMM in f32; and those on 16-bit floats, if it has
  // tensor cores.
  double lanes_per_cycle = 1;
  double multiply_adds_per_cycle = 1;
  double tensor_multiply_adds_per_cycle = 0;
  double launch_microseconds = 1;
  // A core is woken only for so many bytes and operations together. A launch
  // that needs no second core costs this share of another.
  double least_work_per_core = 1;
  double one_core_launches = 1;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_TARGET_H_
