// The definition of softmax_dot, in other primitives:
//
//   mean, max, sum = softmax_dot(scores, values, axis)
//
// becomes
//
//   max, sum = reduce_softmax(scores, axes=[axis])
//   weights = cast(exp(scores - max) * (1 / sum), the type of values)
//   mean = dot(weights, values, axes=[axis])
//
// The interpreter always runs this form. A target runs it where its template
// does not fit.

#ifndef FERRITE_IR_PASSES_EXPAND_ATTENTION_H_
#define FERRITE_IR_PASSES_EXPAND_ATTENTION_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// Expands each softmax_dot whose position `is_chosen` accepts.
absl::StatusOr<Graph> ExpandAttention(Graph graph,
                                      absl::FunctionRef<bool(int)> is_chosen);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_EXPAND_ATTENTION_H_
