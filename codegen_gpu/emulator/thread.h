// What the emulator gives to each thread of a kernel that it runs.

#ifndef FERRITE_CODEGEN_GPU_EMULATOR_THREAD_H_
#define FERRITE_CODEGEN_GPU_EMULATOR_THREAD_H_

#include <cstdint>

namespace ferrite::gpu::emulator {

class Thread {
 public:
  // As in device/machine.h. Other threads run before these return.
  virtual void Barrier() = 0;
  virtual void WaitForCluster() = 0;
  virtual uint32_t Shuffle(uint32_t word, int source) = 0;

  int index = 0;
  int block = 0;
  uint8_t* shared_memory = nullptr;
  uint8_t* const* cluster_memory = nullptr;  // that of each block, by rank

 protected:
  ~Thread() = default;
};

// Runs one thread of a kernel. Every parameter of a kernel has 64 bits.
using EntryPoint = void (*)(Thread* thread, const uint64_t* arguments);

}  // namespace ferrite::gpu::emulator

#endif  // FERRITE_CODEGEN_GPU_EMULATOR_THREAD_H_
