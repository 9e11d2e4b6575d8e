#include "ferrite/scheduler/fuse/fusion.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/fuse/dependence_graph.h"
#include "ferrite/scheduler/fuse/merge.h"
#include "ferrite/scheduler/fuse/overwrites.h"
#include "ferrite/scheduler/gemm/row_norm.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/kernel/nest_cost.h"
#include "ferrite/scheduler/kernel/stages.h"
#include "ferrite/scheduler/kernel/strategy.h"
#include "ferrite/scheduler/lower/isolation.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/rewrite/mixed_order.h"
#include "ferrite/scheduler/rewrite/size_variants.h"

namespace ferrite {
namespace {

// Beyond these, registers spill and the compiler slows down, for little gain.
constexpr size_t kMaxInstructions = 400;
constexpr size_t kMaxBuffers = 48;
// Each sweep of a looped kernel computes again what it needs from all earlier
// ones, so work and code grow with the square of their number.
constexpr int kMaxSweeps = 6;
// Merging distant nests runs one of them early, and its temporaries then occupy
// memory all the while.
constexpr int kMaxDistance = 128;
// Independent nests must save this share of the shorter one's time. For less,
// as when they share one scalar, more streams and more code are not worth it.
constexpr double kMinSiblingGain = 0.01;
// Each reader of a buffer is paired with this many of the next ones.
constexpr size_t kSiblingWindow = 6;

absl::Status Refuse(const std::string& reason) {
  return absl::FailedPreconditionError(reason);
}

bool ReadsFrom(const Nest& reader, const Nest& writer) {
  const std::vector<int> written = BuffersOf(writer, Opcode::kStore);
  return std::ranges::any_of(BuffersOf(reader, Opcode::kLoad), [&](int buffer) {
    return std::ranges::binary_search(written, buffer);
  });
}

struct Use {
  int nest;
  double bytes;
};

// Two of the original nests, in their original order.
struct Candidate {
  auto Rank() const {
    return std::tuple(siblings, -bytes, second - first, first);
  }

  int first;
  int second;
  bool siblings;
  double bytes;
};

// The nests that have been merged so far into one vertex of the graph.
struct Group {
  Nest nest;
  double microseconds = 0;
  int version = 0;  // unique to this group in this state
};

struct Failure {
  std::string reason;
  bool of_reductions = false;  // both groups are
};

class Fuser {
 public:
  Fuser(NestProgram& program, const ScheduleContext& context)
      : program_(program),
        context_(context),
        graph_(static_cast<int>(program.nests.size())),
        readers_(program.buffers.size()),
        writers_(program.buffers.size()) {
    for (const Hazard& hazard : FindHazards(program)) {
      if (hazard.first < hazard.second)
        graph_.AddEdge(hazard.first, hazard.second);
    }
    for (Nest& nest : program.nests) AddGroup(std::move(nest));
    for (size_t buffer = 0; buffer < readers_.size(); ++buffer) {
      AddCandidates(writers_[buffer], readers_[buffer]);
    }
    std::ranges::stable_sort(candidates_, {}, &Candidate::Rank);
  }

  std::vector<Refusal> Run() && {
    // Groups and columns restrict what else can join, so they come last.
    MergeAll();
    across_scopes_ = true;
    std::erase_if(refused_,
                  [](const auto& entry) { return entry.second.of_reductions; });
    MergeAll();
    std::vector<int> positions(groups_.size());
    program_.nests.clear();
    for (int group : graph_.Order()) {
      positions[group] = static_cast<int>(program_.nests.size());
      program_.nests.push_back(std::move(groups_[group].nest));
    }
    std::map<std::pair<int, int>, std::string> reasons;
    for (const Candidate& candidate : candidates_) {
      const auto [first, second] = GroupsOf(candidate);
      if (first == second) continue;
      reasons[{positions[first], positions[second]}] =
          refused_[Versions(first, second)].reason;
    }
    std::vector<Refusal> refusals;
    for (auto& [pair, reason] : reasons) {
      refusals.push_back({pair.first, pair.second, std::move(reason)});
    }
    return refusals;
  }

 private:
  void AddGroup(Nest nest) {
    const int id = static_cast<int>(groups_.size());
    for (const AccessPattern& access : AccessPatterns(nest, context_)) {
      std::vector<Use>& uses =
          (access.is_store ? writers_
                           : readers_)[nest.body[access.value].buffer];
      if (uses.empty() || uses.back().nest != id) uses.push_back({id, 0});
      uses.back().bytes = std::max(uses.back().bytes, access.bytes);
    }
    const double microseconds = Microseconds(nest, context_);
    groups_.push_back({std::move(nest), microseconds, next_version_++});
  }

  void AddCandidates(const std::vector<Use>& writers,
                     const std::vector<Use>& readers) {
    const auto add = [&](const Use& a, const Use& b, bool siblings) {
      candidates_.push_back(
          {a.nest, b.nest, siblings, std::min(a.bytes, b.bytes)});
    };
    // Only the last writer can be an update.
    if (!writers.empty() && Updates(groups_[writers.back().nest].nest)) {
      for (const Use& writer : std::span(writers).first(writers.size() - 1))
        graph_.AddEdge(writer.nest, writers.back().nest);
    }
    for (size_t i = 0; i < readers.size(); ++i) {
      for (const Use& writer : writers) {
        if (writer.nest == readers[i].nest) continue;  // an update
        graph_.AddEdge(writer.nest, readers[i].nest);
        add(writer, readers[i], /*siblings=*/false);
      }
      for (size_t j = i - std::min(i, kSiblingWindow); j < i; ++j) {
        add(readers[j], readers[i], /*siblings=*/true);
      }
    }
  }

  // The groups that now hold the two nests, the earlier first.
  std::pair<int, int> GroupsOf(const Candidate& candidate) {
    const int a = graph_.Find(candidate.first);
    const int b = graph_.Find(candidate.second);
    if (graph_.Position(a) > graph_.Position(b)) return {b, a};
    return {a, b};
  }

  std::pair<int, int> Versions(int first, int second) const {
    return std::minmax(groups_[first].version, groups_[second].version);
  }

  // One merge can remove the detour that blocked another.
  void MergeAll() {
    for (bool progress = true; progress;) {
      progress = false;
      for (const Candidate& candidate : candidates_) progress |= Try(candidate);
    }
  }

  bool Try(const Candidate& candidate) {
    const auto [first, second] = GroupsOf(candidate);
    if (first == second || refused_.contains(Versions(first, second))) {
      return false;
    }
    absl::StatusOr<Group> merged = Union(first, second);
    if (!merged.ok()) {
      refused_[Versions(first, second)] = {
          std::string(merged.status().message()),
          groups_[first].nest.loops.has_reduced() &&
              groups_[second].nest.loops.has_reduced()};
      return false;
    }
    groups_[first] = *std::move(merged);
    groups_[second] = {};
    graph_.Merge(first, second);
    return true;
  }

  bool IsTemporary(int buffer) const {
    return program_.buffers[buffer].kind == Buffer::Kind::kTemporary;
  }

  bool IsPrivate(int buffer, int first, int second) {
    return IsTemporary(buffer) &&
           std::ranges::all_of(readers_[buffer], [&](const Use& use) {
             const int group = graph_.Find(use.nest);
             return group == first || group == second;
           });
  }

  absl::Status CheckOrder(int first, int second) const {
    if (!context_.options.fuse) return Refuse("fusion is turned off");
    if (graph_.Position(second) - graph_.Position(first) > kMaxDistance &&
        std::ranges::any_of(BuffersOf(groups_[second].nest, Opcode::kStore),
                            [&](int buffer) { return IsTemporary(buffer); })) {
      return Refuse("they are far apart, so fusing would raise peak memory");
    }
    if (graph_.HasDetour(first, second)) {
      return Refuse("another kernel must run between them");
    }
    return absl::OkStatus();
  }

  absl::Status CheckRunnable(const Nest& nest) const {
    const size_t buffers = BuffersOf(nest, Opcode::kLoad).size() +
                           BuffersOf(nest, Opcode::kStore).size();
    if (nest.body.size() > kMaxInstructions || buffers > kMaxBuffers) {
      return Refuse(absl::StrCat("together they are too large, with ",
                                 nest.body.size(), " instructions and ",
                                 buffers, " buffers"));
    }
    const Form form = FormOf(nest);
    if (IsGemm(form)) return absl::OkStatus();
    if (form == Form::kMixedOrder) FERRITE_RETURN_IF_ERROR(CheckStrips(nest));
    if ((form == Form::kMixedOrder || form == Form::kGrouped) &&
        !FitsOnChip(nest, context_)) {
      return Refuse("together, a row of theirs does not fit in on-chip memory");
    }
    const int sweeps = CountSweeps(nest);
    if (sweeps > kMaxSweeps) {
      return Refuse(absl::StrCat("together they would go over each row ",
                                 sweeps, " times"));
    }
    // Rows that are few only at the hints are left to a variant.
    if (sweeps > 1 && !MayHaveVariants(nest) &&
        DesiredSplit(Arrange(nest, context_), context_) > 1) {
      return Refuse(absl::StrCat(
          "the loops ", ToString(nest.loops),
          " have too few rows to occupy the machine, so the reduction is "
          "split, and its result is ready only afterwards"));
    }
    return absl::OkStatus();
  }

  static absl::Status CheckGain(const Group& first, const Group& second,
                                double together) {
    const double apart = first.microseconds + second.microseconds;
    const auto refuse = [&](std::string_view why) {
      return Refuse(absl::StrFormat(
          "%s: an estimated %.1f us together against %.1f us apart", why,
          together, apart));
    };
    if (together >= apart) return refuse("they want different loop orders");
    const double shorter = std::min(first.microseconds, second.microseconds);
    if (apart - together < kMinSiblingGain * shorter &&
        !ReadsFrom(second.nest, first.nest)) {
      return refuse("they share too little");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Group> Union(int first, int second) {
    FERRITE_RETURN_IF_ERROR(CheckIsolation(groups_[first].nest,
                                           groups_[second].nest,
                                           *program_.graph, context_.options));
    FERRITE_RETURN_IF_ERROR(CheckOrder(first, second));
    const Nest& a = groups_[first].nest;
    const Nest& b = groups_[second].nest;
    if (std::optional<Nest> both = WithNormInside(a, b, context_);
        both && IsPrivate(a.body.back().buffer, first, second))
      return Judge(*std::move(both), first, second, /*must_gain=*/false);
    absl::StatusOr<Group> best =
        Judge(MergeNests(a, b, context_), first, second, /*must_gain=*/true);
    if (best.ok() || !across_scopes_) return best;
    // Tests force strategies on tensors that are too small to gain from them.
    const bool must_gain = context_.options.reduction == ForcedReduction::kAuto;
    for (const Scope scope : {Scope::kGroup, Scope::kColumn}) {
      for (const Guest order : {Guest::kSecond, Guest::kFirst}) {
        auto merged = MergeInScope(a, b, order, scope, context_);
        if (!merged) continue;
        absl::StatusOr<Group> next =
            Judge(*std::move(merged), first, second, must_gain);
        if (!best.ok() ||
            (next.ok() && next->microseconds < best->microseconds))
          best = std::move(next);
      }
    }
    return best;
  }

  absl::StatusOr<Group> Judge(absl::StatusOr<Nest> merged, int first,
                              int second, bool must_gain) {
    FERRITE_RETURN_IF_ERROR(merged.status());
    const auto is_private = [&](int buffer) {
      return IsPrivate(buffer, first, second);
    };
    // Without the private stores, more loops may join.
    if (std::ranges::any_of(BuffersOf(*merged, Opcode::kStore), is_private)) {
      merged = NormalizeLoops(WithoutStores(*merged, is_private), context_);
    }
    FERRITE_RETURN_IF_ERROR(CheckRunnable(*merged));
    const double together = Microseconds(*merged, context_);
    if (must_gain) {
      FERRITE_RETURN_IF_ERROR(
          CheckGain(groups_[first], groups_[second], together));
    }
    return Group{*std::move(merged), together, next_version_++};
  }

  NestProgram& program_;
  const ScheduleContext& context_;
  DependenceGraph graph_;
  std::vector<Group> groups_;
  // For each buffer, the original nests that use it.
  std::vector<std::vector<Use>> readers_;
  std::vector<std::vector<Use>> writers_;
  std::vector<Candidate> candidates_;
  std::map<std::pair<int, int>, Failure> refused_;  // by versions
  bool across_scopes_ = false;
  int next_version_ = 0;
};

}  // namespace

std::vector<Refusal> Fuse(NestProgram& program,
                          const ScheduleContext& context) {
  return Fuser(program, context).Run();
}

}  // namespace ferrite
