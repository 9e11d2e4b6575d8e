// What the emulator gives to each thread of a kernel that it runs.

#ifndef FERRITE_CODEGEN_GPU_HOST_THREAD_H_
#define FERRITE_CODEGEN_GPU_HOST_THREAD_H_

#include <cstdint>

namespace ferrite::gpu::emulator {

class Thread {
 public:
  // As in device/machine.h. Other threads run before these return.
  virtual void Barrier() = 0;
  virtual void WaitForCluster() = 0;
  virtual uint32_t Shuffle(uint32_t word, int source) = 0;
  // Returns once `*phase` is not `parity`.
  virtual void WaitForPhase(const uint8_t* phase, uint8_t parity) = 0;

  int index = 0;
  int block = 0;
  int rank = 0;  // of the block, in its cluster
  uint8_t* shared_memory = nullptr;
  uint8_t* const* cluster_memory = nullptr;  // that of each block, by rank

 protected:
  ~Thread() = default;
};

// What a TensorMap points to. Its elements have 16 bits.
struct MappedMatrix {
  const uint8_t* data;
  int64_t length, lines, pitch;
  int box_lines, element_bytes;
};

// Runs one thread of a kernel. Every parameter of a kernel has 64 bits.
using EntryPoint = void (*)(Thread* thread, const uint64_t* arguments);

}  // namespace ferrite::gpu::emulator

#endif  // FERRITE_CODEGEN_GPU_HOST_THREAD_H_
