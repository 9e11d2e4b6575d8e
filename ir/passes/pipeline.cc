#include "ferrite/ir/passes/pipeline.h"

#include <initializer_list>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/dead_code.h"
#include "ferrite/ir/passes/decompose.h"
#include "ferrite/ir/passes/simplify.h"
#include "ferrite/ir/passes/widen.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/verifier.h"

namespace ferrite {
namespace {

struct Pass {
  std::string_view name;
  absl::StatusOr<Graph> (*run)(const Graph&);
};

// A fault in the given graph is the user's. One that shows later is a pass's.
absl::StatusOr<Graph> Run(Graph graph, std::initializer_list<Pass> passes) {
  FERRITE_RETURN_IF_ERROR(Verify(graph));
  for (const Pass& pass : passes) {
    absl::StatusOr<Graph> next = pass.run(graph);
    const absl::Status status = next.ok() ? Verify(*next) : next.status();
    if (!status.ok()) {
      return absl::InternalError(
          absl::StrCat("the ", pass.name, " pass failed: ", status.message()));
    }
    graph = *std::move(next);
  }
  return graph;
}

}  // namespace

absl::StatusOr<Graph> Define(const Graph& graph) {
  return Run(graph, {
                        {"decompose", Decompose},
                        {"widen", Widen},
                        {"dead code", RemoveDeadCode},
                    });
}

absl::StatusOr<Graph> Prepare(const Graph& graph) {
  // Simplifying comes last, because a cast to a value's own type is a rounding
  // until the graph has been widened.
  FERRITE_ASSIGN_OR_RETURN(Graph defined, Define(graph));
  return Run(std::move(defined), {
                                     {"simplify", Simplify},
                                     {"dead code", RemoveDeadCode},
                                 });
}

}  // namespace ferrite
