// Turns sizes into constants, so that kernels are made for those values alone.

#ifndef FERRITE_IR_PASSES_BIND_SIZES_H_
#define FERRITE_IR_PASSES_BIND_SIZES_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// Fails if the graph has no such size, or refuses its value.
absl::StatusOr<Graph> BindSizes(const Graph& graph, const SizeBindings& values);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_BIND_SIZES_H_
