// Finds values for the sizes that the user did not give.

#ifndef FERRITE_TOOLS_CLI_SIZES_H_
#define FERRITE_TOOLS_CLI_SIZES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"

namespace ferrite::cli {

// Returns `sizes` and what follows from them, from the graph's requirements,
// and from `zeros`: expressions that are known to be 0.
SizeBindings DeduceSizes(const Graph& graph, std::vector<Expr> zeros,
                         SizeBindings sizes);

// False if no values of the sizes that are still unbound can make `expr` zero.
bool MayBeZero(const Expr& expr, SizeBindings sizes);

// Binds the rest as well. A size that only a stride mentions makes its input
// row-major. The others share one default: kDefaultSizeHint, or less if a
// tensor would be large, or any other that meets the requirements.
absl::StatusOr<SizeBindings> CompleteSizes(const Graph& graph,
                                           const std::vector<Expr>& zeros,
                                           const SizeBindings& sizes);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_SIZES_H_
