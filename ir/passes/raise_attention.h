// Finds attention that is written out, and makes it one primitive:
//
//   weights = softmax(scores)           scores that come from a dot
//   weights = where(isnan(weights), 0, weights)              optional
//   mean = dot(reshape(cast(weights)), values)
//
// becomes
//
//   mean = softmax_dot(reshape(scores), values)
//
// The softmax may also be spelled with a maximum, a sum and a division.

#ifndef FERRITE_IR_PASSES_RAISE_ATTENTION_H_
#define FERRITE_IR_PASSES_RAISE_ATTENTION_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// The sentence for attention that ends in `dot` and does not become one kernel.
std::string DescribeUnfused(const Node& dot, const absl::Status& reason);

// `graph` is as Prepare leaves it, and so is the result. Each softmax that lies
// between two dots is either raised or described in `missed`.
absl::StatusOr<Graph> RaiseAttention(Graph graph,
                                     std::vector<std::string>& missed);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_RAISE_ATTENTION_H_
