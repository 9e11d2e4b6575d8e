// Turns inputs into constants, as when a model gets its weights.

#ifndef FERRITE_IR_PASSES_BIND_INPUTS_H_
#define FERRITE_IR_PASSES_BIND_INPUTS_H_

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {

// `values` has a tensor of the input's type, or null, for each input. State
// stays an input, and takes the tensor as its initial value.
absl::StatusOr<Graph> BindInputs(
    Graph graph, std::span<const std::shared_ptr<const Tensor>> values);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_BIND_INPUTS_H_
