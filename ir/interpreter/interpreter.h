// The reference interpreter: what a graph means, computed in the plainest way.
//
// It runs the graph's definition (see passes/pipeline.h) one whole tensor at a
// time, on concrete integers, and shares nothing with the scheduler or the code
// generators. Transcendental functions and reductions are computed in a wider
// type, and each result is then rounded to its own. It is there to check
// compiled programs, never to stand in for one.

#ifndef FERRITE_IR_INTERPRETER_INTERPRETER_H_
#define FERRITE_IR_INTERPRETER_INTERPRETER_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {

// Returns the outputs of `graph`. Inputs and outputs are row-major, whatever
// layout the graph declares, and `sizes` binds every size of the graph.
//
// Fails with InvalidArgument if an input has the wrong type or a requirement
// does not hold, and with OutOfRange if any tensor that an output depends on
// involves an index out of range, a zero integer divisor or a bad data size. It
// gives up on loops that may never end. A graph that calls
// an outside function gives Unimplemented.
absl::StatusOr<std::vector<Tensor>> Interpret(const Graph& graph,
                                              std::span<const Tensor> inputs,
                                              const SizeBindings& sizes = {});

// The same, and `sizes` gains the data sizes that the outputs depend on.
absl::StatusOr<std::vector<Tensor>> InterpretAndBind(
    const Graph& graph, std::span<const Tensor> inputs, SizeBindings& sizes);

}  // namespace ferrite

#endif  // FERRITE_IR_INTERPRETER_INTERPRETER_H_
