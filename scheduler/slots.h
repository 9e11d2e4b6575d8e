// Cuts a flattened contraction into the pointwise code that its template calls.

#ifndef FERRITE_SCHEDULER_SLOTS_H_
#define FERRITE_SCHEDULER_SLOTS_H_

#include <array>
#include <cstdint>
#include <optional>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// The TemplateLoops of a slot, as SlotName lists them.
std::array<int, 2> LoopsOfSlot(Form form, SlotName name);

// The value of `nest` that an operand's slot, or that of the scores, yields.
int YieldedBy(const Nest& nest, SlotName name);

// The type in which a template takes operands of `type`.
DType OperandType(DType type, Device device);

// That type, for a finished template.
inline DType OperandTypeOf(const Kernel& kernel) {
  return kernel.slots[kLeft].code.body.back().type;
}

// Its lanes run along whichever of its loops costs less.
Slot MakeSlot(const Nest& nest, SlotName name, const ScheduleContext& context);

// True if it reaches memory lane by lane.
bool IsScattered(const Slot& slot);

// About the instructions that `slot` takes for each vector.
int CostOf(const Slot& slot);

// The load that `slot` yields, if it does nothing else with it; or else null.
const Statement* YieldedLoad(const Slot& slot);

// If all that `scores` does is to multiply by a positive f32: its bits.
std::optional<uint32_t> ScaleOf(const Slot& scores);

// Lines of neighbouring elements along a slot's vector loop.
struct Matrix {
  Expr origin;  // may use the batch
  Expr pitch;
};

// Nothing unless that is all there is to `access`, and the slot checks nothing.
std::optional<Matrix> MatrixOf(const Slot& slot, const Statement& access);

// If Hopper's copy engine can fetch what the slot yields: its pitch.
std::optional<Expr> MappedPitch(const Slot& slot);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_SLOTS_H_
