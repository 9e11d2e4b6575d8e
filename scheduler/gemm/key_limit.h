// Finds the keys that attention need not visit.

#ifndef FERRITE_SCHEDULER_GEMM_KEY_LIMIT_H_
#define FERRITE_SCHEDULER_GEMM_KEY_LIMIT_H_

#include <utility>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

// If the scores of the flattened `nest` are -inf from some key on, as under a
// causal mask, takes what makes them so out of it. Returns
// AttentionKernel::key_limit.
Expr ExtractKeyLimit(Nest& nest);

// For a flattened back-to-back GEMM: its key_start and key_limit.
std::pair<Expr, Expr> FindNonzeroKeys(const Nest& nest);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_KEY_LIMIT_H_
