// Cuts a flattened contraction into the pointwise code that its template calls.

#ifndef FERRITE_SCHEDULER_SLOTS_H_
#define FERRITE_SCHEDULER_SLOTS_H_

#include <array>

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

// If attention's scores end by hiding all keys from some key on, as a causal
// mask does, takes that step out of `nest`. Returns Kernel::key_limit.
Expr ExtractKeyLimit(Nest& nest);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_SLOTS_H_
