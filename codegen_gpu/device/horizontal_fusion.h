// Finds a block's member of a horizontal fusion; see scheduler/plan/kernel.h.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_HORIZONTAL_FUSION_H_
#define FERRITE_CODEGEN_GPU_DEVICE_HORIZONTAL_FUSION_H_

#include "ferrite/codegen_gpu/device/faults.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// A block's member, and its tile there.
struct Turn {
  int member;
  int tile;
};

// All the parameters of a horizontal fusion, in one piece so that they can be
// indexed.
template <int kBuffers, int kMembers, int kSizes>
struct Arguments {
  FERRITE_INLINE Turn FindTurn() const {
    int member = 0;
    for (int high = kMembers - 1; member < high;) {
      const int middle = (member + high) / 2;
      if (BlockIndex() < Size(middle)) {
        high = middle;
      } else {
        member = middle + 1;
      }
    }
    return {member, BlockIndex() -
                        static_cast<int>(member == 0 ? 0 : Size(member - 1))};
  }

  template <typename T>
  FERRITE_INLINE T* Buffer(int position) const {
    return GlobalPointer<T>(words[position]);
  }
  FERRITE_INLINE I64 Size(int position) const {
    return words[kBuffers + position];
  }
  FERRITE_INLINE const Check* Checks() const {
    return reinterpret_cast<const Check*>(words[kBuffers + kSizes]);
  }

  U64 words[kBuffers + kSizes + 1];
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_HORIZONTAL_FUSION_H_
