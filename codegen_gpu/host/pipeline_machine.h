// device/pipeline_machine.h for a CPU. Copies end at once.

#ifndef FERRITE_CODEGEN_GPU_HOST_PIPELINE_MACHINE_H_
#define FERRITE_CODEGEN_GPU_HOST_PIPELINE_MACHINE_H_

#include "ferrite/codegen_gpu/device/types.h"
#include "ferrite/codegen_gpu/host/machine.h"
#include "ferrite/codegen_gpu/host/thread.h"

namespace ferrite::device {

struct TensorMap {
  const gpu::emulator::MappedMatrix* matrix;
};

struct __attribute__((may_alias)) BarrierState {
  static BarrierState& At(U64* barrier) {
    return *reinterpret_cast<BarrierState*>(barrier);
  }

  void Count(int arrivals, int new_bytes) {
    if (arrivals > missing) __builtin_trap();
    missing -= arrivals;
    bytes += new_bytes;
    if (missing > 0 || bytes != 0) return;
    missing = count;
    phase ^= 1;
  }

  U8 phase, count, missing;
  I32 bytes;
};

inline void MakeBarrier(U64* barrier, int count) {
  BarrierState::At(barrier) = {0, static_cast<U8>(count),
                               static_cast<U8>(count), 0};
}
inline void PublishBarriers() {}

inline void Arrive(U64* barrier) { BarrierState::At(barrier).Count(1, 0); }
inline void ArriveAt(int rank, U64* barrier) { Arrive(InBlock(rank, barrier)); }
inline void ArriveAfterCopies(U64* barrier) { Arrive(barrier); }
inline void ExpectBytes(U64* barrier, int bytes) {
  BarrierState::At(barrier).Count(0, bytes);
}

inline void WaitForPhase(U64* barrier, U32 parity) {
  gpu::emulator::Thread* self = running;
  self->WaitForPhase(&BarrierState::At(barrier).phase, parity);
  running = self;
}

inline void WarpgroupBarrier() {
  constexpr int kMostInBlock = 8, kMostBlocks = 8;
  static U64 barriers[kMostBlocks][kMostInBlock];
  U64* const barrier = &barriers[running->rank][ThreadIndex() / 128];
  if (BarrierState::At(barrier).count == 0) MakeBarrier(barrier, 128);
  const U32 parity = BarrierState::At(barrier).phase;
  Arrive(barrier);
  WaitForPhase(barrier, parity);
}

template <int kBlocks>
void StartBoxCopy(void* to, const TensorMap& map, int along, int line,
                  int origin, U64* barrier) {
  const auto& [data, length, lines, pitch, box_lines, size] = *map.matrix;
  if (SharedAddress(to) % 1024 != 0 || reinterpret_cast<U64>(data) % 16 != 0 ||
      (lines > 1 && pitch * size % 16 != 0) || origin < 0)
    __builtin_trap();
  for (int block = 0; block < kBlocks; ++block) {
    const int rank = kBlocks == 1 ? running->rank : block;
    U8* const box = InBlock(rank, static_cast<U8*>(to));
    for (int y = 0; y < box_lines; ++y) {
      for (int x = 0; x < 128; ++x) {
        box[128 * y + (x ^ y % 8 * 16)] =
            line + y < lines && along + x / size < length
                ? data[I64{16} * origin + ((line + y) * pitch + along) * size +
                       x]
                : 0;
      }
    }
    BarrierState::At(InBlock(rank, barrier)).Count(0, -128 * box_lines);
  }
}

inline void ShowToTensorCores() {}
template <int kCount>
void ShrinkRegistersTo() {}
template <int kCount>
void GrowRegistersTo() {}

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_HOST_PIPELINE_MACHINE_H_
