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

// For an access that does not mix the batch with the other loops: its index
// where those are 0, and what a step along the first of them adds.
Expr OriginOf(const Statement& access);
Expr PitchOf(const Statement& access);

// True if `access` is such, to lines of neighbouring elements along the vector
// loop that do not run backwards, and the slot checks nothing. Sizes must not
// have been bound yet.
bool IsMatrix(const Slot& slot, const Statement& access);

// If Hopper's copy engine can fetch what the slot yields: its pitch.
std::optional<Expr> MappedPitch(const Slot& slot);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_SLOTS_H_
