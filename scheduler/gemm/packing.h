// Has B read constant matrices from panels, which are made when it is loaded. A
// *panel* has kPanelWidth neighbouring columns for each step along K, so
//
//   load b1[64*i2 + i3]
//
// becomes, in a new constant,
//
//   load b3[1024*(i2 // 16) + 16*i3 + i2 % 16]

#ifndef FERRITE_SCHEDULER_GEMM_PACKING_H_
#define FERRITE_SCHEDULER_GEMM_PACKING_H_

#include <span>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// True if the device packs constants, and `operand` of the GEMM `nest` is made
// of nothing else.
bool CanPack(const Nest& nest, Role operand, std::span<const Buffer> buffers,
             const ScheduleContext& context);

// True if B's callback does nothing but this `load`, which may be null, of
// panels.
bool IsPacked(const Callback& b, const Statement* load,
              std::span<const Buffer> buffers);

// Sets Buffer::may_pack. A thin GEMM needs narrow weights as they are, and a
// large constant that anything but a GEMM reads would be held twice.
void ChoosePacking(std::span<const Variant> variants, NestProgram& program);

// For each flattened GEMM. Those that read a constant alike share its copy.
void PackConstants(std::span<Variant> variants, NestProgram& program);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_PACKING_H_
