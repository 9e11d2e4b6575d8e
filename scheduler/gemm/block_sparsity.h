// Lets a GPU's attention, and its gradients, skip the blocks of scores that a
// mask hides, and evaluate the mask only in those that it hides in part.
//
// What block_kinds.h cannot say of a mask, a reduction finds beforehand:
// whether it shows any of each block, and whether all. That is the case for
// packed documents, and for a tensor of bools.

#ifndef FERRITE_SCHEDULER_GEMM_BLOCK_SPARSITY_H_
#define FERRITE_SCHEDULER_GEMM_BLOCK_SPARSITY_H_

#include <vector>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/callback.h"

namespace ferrite {

// Adds that reduction for a flattened `nest`, if it pays.
Pieces TabulateMask(const Nest& nest, NestProgram& program,
                    const ScheduleContext& context);

// Takes the mask out of the scores of the flattened `nest`, if it has one and
// that pays. Returns the callbacks for Role::kVisible and Role::kBlockKinds.
std::vector<Callback> ExtractMask(Nest& nest, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_BLOCK_SPARSITY_H_
