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

#include <array>
#include <optional>
#include <span>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// The value `(codes - zero) * scale` where `mask` holds, and 0 elsewhere. All
// but the codes may be absent, and the zero point and the scale are the same
// all along K.
struct Quantized {
  int codes = kNone;
  int zero = kNone;
  int scale = kNone;
  int mask = kNone;
  double magnitude = 0;  // of the difference, at most
};

// Adds the second form, if the two `factors` in f32 have the first.
std::optional<int> AddIntegerDot(NestBuilder& builder, const Operands& factors);

// A and B of the GEMM `nest`, if it multiplies integers of 8 bits.
std::optional<std::array<Quantized, 2>> MatchIntegers(
    const Nest& nest, std::span<const Buffer> buffers);

// True if a template that reads the codes of `parts` as they lie, and takes
// what their mask hides for 0, gets the operand.
bool CanReadCodes(const Nest& nest, const Quantized& parts);

// These two are for a flattened `nest`. The first adds the callback for an
// operand's zero points, if it has any. The second gives B a direct callback
// for its codes, if they have been packed.
void AddZeroPoints(TemplateKernel& draft, const Nest& nest, Role role,
                   const Quantized& parts, const ScheduleContext& context);
void ReadWeightCodes(TemplateKernel& draft, const Nest& nest,
                     const Quantized& parts, std::span<const Buffer> buffers,
                     const ScheduleContext& context);

// Sets GemmKernel::k_pack, and lets the template read operands of 8 bits as
// they lie. `nest` is the flattened GEMM.
void PackIntegers(GemmKernel& draft, const Nest& nest,
                  std::span<const Buffer> buffers,
                  const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_QUANTIZATION_H_
