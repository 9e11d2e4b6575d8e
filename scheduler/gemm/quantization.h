// Products of quantised tensors, as products of their integers. The dot
//
//   sum((a - za) * sa * (b - zb) * sb)
//
// of dequantised operands is computed as
//
//   sum((a - za) * (b - zb)) * sa * sb
//
// where a and b have 8 bits. That sum is exact.

#ifndef FERRITE_SCHEDULER_GEMM_QUANTIZATION_H_
#define FERRITE_SCHEDULER_GEMM_QUANTIZATION_H_

#include <optional>
#include <span>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// Adds the second form, if the two `factors` in f32 have the first.
std::optional<int> AddIntegerDot(NestBuilder& builder, const Operands& factors);

// Sets GemmKernel::k_pack, and lets the template read operands of 8 bits as
// they lie. `nest` is the flattened GEMM.
void PackIntegers(GemmKernel& draft, const Nest& nest,
                  std::span<const Buffer> buffers,
                  const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_QUANTIZATION_H_
