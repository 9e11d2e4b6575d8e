// The interpreter takes longer than most kernels, and each back end and
// strategy asks the same of it.

#ifndef FERRITE_TESTS_CACHED_BOUNDS_H_
#define FERRITE_TESTS_CACHED_BOUNDS_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/testing/bounds.h"
#include "ferrite/ir/testing/random_program.h"

namespace ferrite {

using SharedBounds = std::shared_ptr<const std::vector<Bounds>>;

// As InterpretBounds. Any thread may call it.
absl::StatusOr<SharedBounds> CachedBounds(const Graph& graph,
                                          const Arguments& call);

}  // namespace ferrite

#endif  // FERRITE_TESTS_CACHED_BOUNDS_H_
