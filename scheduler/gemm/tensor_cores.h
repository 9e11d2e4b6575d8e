// GEMMs whose operands a GPU's tensor cores take in 8 or 32 bits: integers, and
// where the dot allows reduced precision, FP8 and TF32. Unlike floats of 16
// bits, these must reach the cores in lines along K.

#ifndef FERRITE_SCHEDULER_GEMM_TENSOR_CORES_H_
#define FERRITE_SCHEDULER_GEMM_TENSOR_CORES_H_

#include <optional>
#include <span>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// Values of a nest, for A and for B.
struct CoreOperands {
  Operands values;  // what the cores take
  Operands scales;  // the factors of their blocks, if they have any
};

// Empty unless the flattened GEMM `nest` is such.
std::optional<CoreOperands> FindCoreOperands(const Nest& nest,
                                             const Target& target);

// Gives `draft` prologues that yield those, if the flattened `nest` has them.
void UseTensorCores(GemmKernel& draft, const Nest& nest,
                    std::span<const Buffer> buffers,
                    const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_TENSOR_CORES_H_
