// Finds the accesses that are not whole vectors, but can be made of them.
//
// Where vectors must be aligned, a load that is shifted by a constant, or takes
// every few elements, picks its lanes from the aligned chunks that hold them.
// So does one of narrow elements whose shift changes from row to row. Stores
// whose elements alternate become one, on any target.

#ifndef FERRITE_SCHEDULER_KERNEL_COALESCING_H_
#define FERRITE_SCHEDULER_KERNEL_COALESCING_H_

#include <span>

#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// The stride of `access` along `vector_loop`, if it is of such a kind;
// otherwise 0.
int CoalescedStride(const Nest& nest, const Instruction& access,
                    int vector_loop);

// True if the contiguous `access` needs no alignment to be fast.
bool CanShift(const Instruction& access, bool mask_varies);

// Sets `chunk`, `phase`, `readable` and `interleaved` in the statements of a
// fused kernel, which still name the plan's `buffers` and sizes.
void Coalesce(FusedKernel& kernel, std::span<const Buffer> buffers,
              const Target& target);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_COALESCING_H_
