#include "ferrite/ir/passes/pipeline.h"

#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/dead_code.h"
#include "ferrite/ir/passes/decompose.h"
#include "ferrite/ir/passes/simplify.h"
#include "ferrite/ir/passes/trim_scans.h"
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
// Builder checks each node that a pass makes, so one verification is enough.
absl::StatusOr<Graph> Run(const Graph& given, std::span<const Pass> passes) {
  FERRITE_RETURN_IF_ERROR(Verify(given));
  absl::StatusOr<Graph> graph;
  for (const Pass& pass : passes) {
    graph = pass.run(graph.ok() ? *graph : given);
    if (!graph.ok())
      return absl::InternalError(absl::StrCat(
          "the ", pass.name, " pass failed: ", graph.status().message()));
  }
  return graph;
}

// Simplifying comes last, because a cast to a value's own type is a rounding
// until the graph has been widened.
constexpr Pass kPasses[] = {
    {"decompose", Decompose},      {"widen", Widen},
    {"dead code", RemoveDeadCode}, {"trim scans", TrimScans},
    {"simplify", Simplify},        {"dead code", RemoveDeadCode},
};
// So many of them say what a graph computes.
constexpr int kDefiningPasses = 3;

}  // namespace

absl::StatusOr<Graph> Define(const Graph& graph) {
  return Run(graph, std::span(kPasses).first(kDefiningPasses));
}

absl::StatusOr<Graph> Prepare(const Graph& graph) {
  return Run(graph, kPasses);
}

}  // namespace ferrite
