#include "ferrite/scheduler/lower/isolation.h"

#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/provenance.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

bool IsUnfused(const Node& node, const ScheduleOptions& options) {
  return options.unfused_operators.contains(kAllOperators) ||
         options.unfused_operators.contains(OperatorOf(node));
}

// The parts of a composite still fuse with each other.
bool MustBeApart(const Node& a, const Node& b, const ScheduleOptions& options) {
  return DoesWork(a) && DoesWork(b) &&
         (IsUnfused(a, options) || IsUnfused(b, options)) &&
         (a.origin.empty() || a.origin != b.origin);
}

}  // namespace

void StoreAroundUnfused(const Graph& graph, const ScheduleOptions& options,
                        std::vector<bool>& stored) {
  if (options.unfused_operators.empty()) return;
  for (const Node& user : graph.nodes) {
    for (Value source : user.operands) {
      while (IsView(graph.nodes[source.node])) {
        source = graph.nodes[source.node].operands[0];
      }
      if (MustBeApart(graph.nodes[source.node], user, options)) {
        stored[source.node] = true;
      }
    }
  }
}

absl::Status CheckIsolation(const Nest& first, const Nest& second,
                            const Graph& graph,
                            const ScheduleOptions& options) {
  for (const Nest* nest : {&first, &second}) {
    if (std::holds_alternative<FunctionCall>(nest->opaque))
      return absl::FailedPreconditionError(
          "one is a call to an outside function");
  }
  if (first.is_opaque() || second.is_opaque())
    return absl::FailedPreconditionError("one is a sort");
  if (Updates(first) || Updates(second))
    return absl::FailedPreconditionError(
        "one is a scatter, which may write anywhere");
  if (options.unfused_operators.empty()) return absl::OkStatus();
  for (const int i : first.nodes) {
    for (const int j : second.nodes) {
      const Node& a = graph.nodes[i];
      const Node& b = graph.nodes[j];
      if (i == j || !MustBeApart(a, b, options)) continue;
      return absl::FailedPreconditionError(
          absl::StrCat("the options keep ",
                       OperatorOf(IsUnfused(a, options) ? a : b), " unfused"));
    }
  }
  return absl::OkStatus();
}

std::vector<std::string> WarnOfUnknownOperators(
    const ScheduleOptions& options) {
  std::vector<std::string> warnings;
  for (const std::string& name : options.unfused_operators) {
    if (name == kAllOperators || FindSignature(name) != nullptr) continue;
    warnings.push_back(absl::StrCat("there is no operator \"",
                                    absl::Utf8SafeCEscape(name),
                                    "\" to keep unfused"));
  }
  return warnings;
}

}  // namespace ferrite
