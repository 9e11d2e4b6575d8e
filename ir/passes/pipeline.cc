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
#include "ferrite/ir/passes/expand_attention.h"
#include "ferrite/ir/passes/fold_batch_norm.h"
#include "ferrite/ir/passes/simplify.h"
#include "ferrite/ir/passes/trim_scans.h"
#include "ferrite/ir/passes/widen.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/verifier.h"

namespace ferrite {
namespace {

struct Pass {
  std::string_view name;
  absl::StatusOr<Graph> (*run)(Graph);
};

// Builder checks each node that a pass makes, so a fault here is the pass's.
absl::StatusOr<Graph> Run(Graph graph, std::initializer_list<Pass> passes) {
  for (const Pass& pass : passes) {
    absl::StatusOr<Graph> result = pass.run(std::move(graph));
    if (!result.ok())
      return absl::InternalError(absl::StrCat(
          "the ", pass.name, " pass failed: ", result.status().message()));
    graph = *std::move(result);
  }
  return graph;
}

absl::StatusOr<Graph> ExpandAllAttention(Graph graph) {
  return ExpandAttention(std::move(graph), [](int) { return true; });
}

constexpr Pass kFoldBatchNorm = {"fold batch norm", FoldBatchNorm};
constexpr Pass kDecompose = {"decompose", Decompose};
constexpr Pass kExpandAttention = {"expand attention", ExpandAllAttention};
constexpr Pass kWiden = {"widen", Widen};
constexpr Pass kDeadCode = {"dead code", RemoveDeadCode};
constexpr Pass kTrimScans = {"trim scans", TrimScans};
constexpr Pass kSimplify = {"simplify", Simplify};

}  // namespace

absl::StatusOr<Graph> Define(const Graph& graph) {
  FERRITE_RETURN_IF_ERROR(Verify(graph));
  return Run(graph, {kDecompose, kExpandAttention, kWiden, kDeadCode});
}

// Simplifying comes last, because a cast to a value's own type is a rounding
// until the graph has been widened.
absl::StatusOr<Graph> Prepare(const Graph& graph) {
  FERRITE_RETURN_IF_ERROR(Verify(graph));
  return Run(graph, {kFoldBatchNorm, kDecompose, kWiden, kDeadCode, kTrimScans,
                     kSimplify, kDeadCode});
}

absl::StatusOr<Graph> Tidy(Graph graph) {
  return Run(std::move(graph), {kSimplify, kDeadCode});
}

}  // namespace ferrite
