// Finds the keys that attention need not visit.

#ifndef FERRITE_SCHEDULER_KEY_LIMIT_H_
#define FERRITE_SCHEDULER_KEY_LIMIT_H_

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest.h"

namespace ferrite {

// If the scores of the flattened `nest` are -inf from some key on, as under a
// causal mask, takes what makes them so out of it. Returns Kernel::key_limit.
Expr ExtractKeyLimit(Nest& nest);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KEY_LIMIT_H_
