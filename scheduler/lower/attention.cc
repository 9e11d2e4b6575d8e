#include "ferrite/scheduler/lower/attention.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/expand_attention.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/passes/raise_attention.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/lower/score_region.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/options.h"

namespace ferrite {
namespace {

// A back-to-back GEMM pays if its scores are many, and its rows fill the
// machine.
constexpr int64_t kMostBackToBackHead = 128;
constexpr int64_t kLeastBackToBackLength = 128;

bool HasHeadsWithin(const ScoreRegion& region, int64_t most) {
  const auto fits = [&](const Expr& extent) {
    return extent.AsConstant() > 0 && extent.constant_term() <= most;
  };
  return fits(region.features()) && fits(region.columns);
}

// How often views repeat each element, as for heads that share their keys.
Expr Repeats(const Graph& graph, Value value) {
  const Node& node = graph.nodes[value.node];
  if (!IsView(node)) return 1;
  const Value source = node.operands[0];
  const Expr own = node.primitive != Primitive::kBroadcast
                       ? 1
                       : ExactDiv(Product(graph.type(value).shape),
                                  Product(graph.type(source).shape))
                             .value_or(1);
  return own * Repeats(graph, source);
}

// True if the values are a cache that the graph updates, and the scores may
// hide a part of it, which only the template can leave unread.
bool ReadsPartOfCache(const Graph& graph, const ScoreRegion& region) {
  const Node* values = &graph.nodes[region.values.node];
  while (IsView(*values) || IsPointwise(*values, PointwiseOp::kCast))
    values = &graph.nodes[values->operands[0].node];
  const auto masks = [&](int id) {
    return IsPointwise(graph.nodes[id], PointwiseOp::kSelect) ||
           IsPointwise(graph.nodes[id], PointwiseOp::kAdd);
  };
  return (values->primitive == Primitive::kScatter ||
          IsPointwise(*values, PointwiseOp::kSelect)) &&
         std::ranges::any_of(region.nodes, masks);
}

// The region of the softmax_dot `id`, or why the template cannot run it.
absl::StatusOr<ScoreRegion> AttentionRegion(const Graph& graph, int id,
                                            const ScheduleContext& context) {
  if (!MayFuseAttention(context.options))
    return Invalid("the options forbid fusing it");
  FERRITE_ASSIGN_OR_RETURN(ScoreRegion region,
                           TraceScores(graph, id, /*side=*/0, /*most_dots=*/1));
  const DType type = graph.type(region.values).dtype;
  if (ByteSize(type) == 1) return Invalid("its values are ", type);
  const int64_t most = context.gemm_rules->most_head_size(type, context.target);
  if (!HasHeadsWithin(region, most)) {
    return Invalid("its heads have ", region.features(), " and ",
                   region.columns, " elements, not a static size of at most ",
                   most);
  }
  const Expr rows = region.rows * Repeats(graph, region.values);
  if (!ForcesTemplate(context.options.gemm) && rows.is_constant() &&
      rows.constant_term() <= kFewRows && !ReadsPartOfCache(graph, region))
    return Invalid("it has so few queries that reductions are faster");
  return region;
}

std::optional<ScoreRegion> BackToBackRegion(const Graph& graph, int id,
                                            const ScheduleContext& context) {
  const DType type = graph.type(graph.nodes[id].operands[0]).dtype;
  if (!context.gemm_rules->has_back_to_back(type, context.target))
    return std::nullopt;
  const auto pays = [&](const ScoreRegion& region) {
    return std::min(context.Hint(region.rows), context.Hint(region.keys())) >=
               kLeastBackToBackLength &&
           context.Hint(region.all_rows) >=
               kLeastBackToBackLength * context.target.cores / 2;
  };
  for (const int side : {0, 1}) {
    absl::StatusOr<ScoreRegion> region =
        TraceScores(graph, id, side, /*most_dots=*/2);
    if (region.ok() && HasHeadsWithin(*region, kMostBackToBackHead) &&
        (ForcesTemplate(context.options.gemm) || pays(*region)))
      return *std::move(region);
  }
  return std::nullopt;
}

bool MayFuseBackToBack(const ScheduleContext& context) {
  const ForcedGemm forced = context.options.gemm;
  return MayFuseAttention(context.options) &&
         (forced == ForcedGemm::kAuto || forced == ForcedGemm::kPipelined);
}

// Back-to-back GEMMs may share their scores, as attention's gradients do. But
// one gains nothing if its scores must be stored for something else.
void AddBackToBackGemms(const Graph& graph, const ScheduleContext& context,
                        ScoreRegions& regions) {
  std::set<int> in_attention;
  for (const auto& [id, region] : regions)
    in_attention.insert(region.nodes.begin(), region.nodes.end());
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    if (graph.nodes[id].primitive != Primitive::kDot ||
        in_attention.contains(id))
      continue;
    if (std::optional<ScoreRegion> region =
            BackToBackRegion(graph, id, context))
      regions.emplace(id, *std::move(region));
  }
  while (true) {
    const std::vector<bool> needed = FindNeededOutside(graph, regions);
    const auto futile = std::ranges::find_if(regions, [&](const auto& entry) {
      return graph.nodes[entry.first].primitive == Primitive::kDot &&
             std::ranges::any_of(entry.second.nodes, [&](int id) {
               return needed[id] || regions.contains(id);
             });
    });
    if (futile == regions.end()) return;
    regions.erase(futile);
  }
}

}  // namespace

bool MayFuseAttention(const ScheduleOptions& options) {
  return options.fuse && options.unfused_operators.empty() &&
         options.gemm != ForcedGemm::kReduction;
}

absl::StatusOr<Graph> ExpandUnfitAttention(Graph graph,
                                           const ScheduleContext& context,
                                           std::vector<std::string>& unfused) {
  // The dot that one leaves may change the region of another.
  while (true) {
    std::set<int> unfit;
    for (int id = 0; id < std::ssize(graph.nodes); ++id) {
      if (graph.nodes[id].primitive != Primitive::kSoftmaxDot) continue;
      const absl::StatusOr<ScoreRegion> region =
          AttentionRegion(graph, id, context);
      if (region.ok()) continue;
      unfit.insert(id);
      unfused.push_back(DescribeUnfused(graph.nodes[id], region.status()));
    }
    if (unfit.empty()) return graph;
    FERRITE_ASSIGN_OR_RETURN(
        graph, ExpandAttention(std::move(graph),
                               [&](int id) { return unfit.contains(id); }));
    FERRITE_ASSIGN_OR_RETURN(graph, Tidy(std::move(graph)));
  }
}

ScoreRegions ChooseScoreRegions(const Graph& graph,
                                const ScheduleContext& context) {
  ScoreRegions regions;
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    if (graph.nodes[id].primitive == Primitive::kSoftmaxDot)
      regions.emplace(id, *AttentionRegion(graph, id, context));
  }
  if (MayFuseBackToBack(context)) AddBackToBackGemms(graph, context, regions);
  return regions;
}

}  // namespace ferrite
