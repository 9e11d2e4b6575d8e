#include "ferrite/scheduler/fuse/merge.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/thin_gemm.h"
#include "ferrite/scheduler/kernel/stages.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/empty_rows.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

// How many shared accesses are tried as the guide for lining loops up.
constexpr size_t kMaxGuides = 4;
// A warp of a GPU can hold this many points in one step.
constexpr int64_t kMaxGroup = 512;
// The rows of a group across rows run one after another.
constexpr int64_t kMaxRowsInGroup = 256;

// Loops [begin, end) of one nest, but for `skipped`.
struct LoopRun {
  std::vector<int> List() const {
    std::vector<int> loops;
    for (int loop = begin; loop < end; ++loop) {
      if (loop != skipped) loops.push_back(loop);
    }
    return loops;
  }

  int begin;
  int end;
  int skipped = kNone;
};

// Runs of the host's and the guest's loops with equally many points.
struct Pairing {
  LoopRun host;
  LoopRun guest;
};

Expr Points(const Loops& loops, LoopRun run) {
  Expr points = 1;
  for (const int loop : run.List()) points *= loops.extents[loop];
  return points;
}

// One way to lay all of the guest's loops over the host's.
using Overlay = std::vector<Pairing>;

bool Fits(const Overlay& overlay, const Loops& host, const Loops& guest) {
  return std::ranges::all_of(overlay, [&](const Pairing& pairing) {
    return Points(host, pairing.host) == Points(guest, pairing.guest);
  });
}

// A pointwise guest runs wherever the host has a value for each of its points.
std::vector<Overlay> Overlays(const Nest& host, const Loops& guest) {
  const int parallel = host.loops.parallel, all = host.loops.size();
  const LoopRun points{0, guest.parallel};
  if (guest.has_reduced()) {
    return {{{{0, parallel}, points},
             {{parallel, all}, {guest.parallel, guest.size()}}}};
  }
  std::vector<Overlay> overlays = {{{{0, parallel}, points}}};
  const Form form = FormOf(host);
  if (parallel < all && !IsGemm(form)) overlays.push_back({{{0, all}, points}});
  if (form == Form::kGrouped) overlays.push_back({{{0, all - 1}, points}});
  if (form == Form::kMixedOrder)
    overlays.push_back({{{0, all, parallel - 1}, points}});
  return overlays;
}

absl::Status DifferInSize(const Nest& host, const Nest& guest) {
  return absl::FailedPreconditionError(
      absl::StrCat("their loops differ in size: ", ToString(host.loops),
                   " against ", ToString(guest.loops)));
}

// The strides of one buffer along the loops of each nest.
struct Guide {
  friend bool operator==(const Guide&, const Guide&) = default;

  std::vector<int64_t> host;
  std::vector<int64_t> guest;
};

// Buffers that pass from one nest to the other come first, since they must line
// up; then the largest. The last guide keeps the loops in their order.
std::vector<Guide> FindGuides(const Nest& host, const Nest& guest,
                              const ScheduleContext& context) {
  std::vector<std::pair<std::pair<bool, double>, Guide>> ranked;
  const std::vector<AccessPattern> theirs = AccessPatterns(guest, context);
  for (const AccessPattern& a : AccessPatterns(host, context)) {
    for (const AccessPattern& b : theirs) {
      if (host.body[a.value].buffer != guest.body[b.value].buffer) continue;
      ranked.push_back({{a.is_store != b.is_store, std::min(a.bytes, b.bytes)},
                        {a.strides, b.strides}});
    }
  }
  std::ranges::stable_sort(
      ranked, [](const auto& a, const auto& b) { return a.first > b.first; });
  std::vector<Guide> guides;
  for (auto& [rank, guide] : ranked) {
    if (guides.size() < kMaxGuides &&
        std::ranges::find(guides, guide) == guides.end()) {
      guides.push_back(std::move(guide));
    }
  }
  guides.push_back({std::vector<int64_t>(host.loops.size()),
                    std::vector<int64_t>(guest.loops.size())});
  return guides;
}

// The loops of `run`: first those that the buffer does not depend on, then the
// others from the largest stride down.
std::vector<int> InGuideOrder(LoopRun run, std::span<const int64_t> strides) {
  std::vector<int> loops = run.List();
  std::ranges::stable_sort(loops, {}, [&](int loop) {
    return std::pair(strides[loop] != 0, -strides[loop]);
  });
  return loops;
}

// The guest's variables in terms of the host's.
std::vector<Expr> LayOver(const Loops& host, const Loops& guest,
                          std::span<const Pairing> pairings,
                          const Guide& guide) {
  std::vector<Expr> variables(guest.size());
  const Ranges ranges = host.ranges();
  for (const Pairing& pairing : pairings) {
    Expr position;
    for (int loop : InGuideOrder(pairing.host, guide.host)) {
      position = (position * host.extents[loop]) + Expr::Variable(loop);
    }
    const std::vector<int> order = InGuideOrder(pairing.guest, guide.guest);
    Shape shape;
    for (int loop : order) shape.push_back(guest.extents[loop]);
    const std::vector<Expr> coordinates = Unflatten(position, shape);
    for (size_t i = 0; i < order.size(); ++i) {
      variables[order[i]] = ranges.Simplify(coordinates[i]);
    }
  }
  return variables;
}

// The two have the same loops. Empty if `second` reads an element that `first`
// writes at another point. `is_guarded` if `second` is from GuardEmptyRows.
std::optional<Nest> Concatenate(const Nest& first, const Nest& second,
                                bool is_guarded = false) {
  NestBuilder builder(first.loops);
  absl::flat_hash_map<int, std::vector<int>> stores;  // by buffer
  builder.Append(first, {}, [&](int, Instruction copy) {
    const int value = builder.Add(std::move(copy));
    if (builder[value].opcode == Opcode::kStore) {
      stores[builder[value].buffer].push_back(value);
    }
    return value;
  });
  bool legal = true;
  builder.Append(second, {}, [&](int, Instruction copy) {
    const auto written = stores.find(copy.buffer);
    if (copy.opcode != Opcode::kLoad || written == stores.end()) {
      return builder.Add(std::move(copy));
    }
    for (int store : written->second) {
      if (copy.offset == kNone &&
          builder.ranges().Simplify(copy.index - builder[store].index) == 0) {
        const int stored = builder[store].operands[0];
        // A value that is not loaded needs no guard.
        if (copy.mask == kNone ||
            (is_guarded && copy.mask == RowHasPoints(builder)))
          return stored;
        return builder.Apply(
            PointwiseOp::kSelect,
            {copy.mask, stored, builder.Constant(false, copy.type)});
      }
    }
    legal = false;
    return kNone;
  });
  if (!legal) return std::nullopt;
  std::vector<int> nodes;
  std::ranges::set_union(first.nodes, second.nodes, std::back_inserter(nodes));
  return std::move(builder).Finish(std::move(nodes));
}

bool HasRegularStores(const Nest& nest) {
  return std::ranges::all_of(nest.body, [](const Instruction& instruction) {
    return instruction.opcode != Opcode::kStore || IsAffine(instruction.index);
  });
}

// The guest's reductions get `scope`, unless that is kRow.
absl::StatusOr<Nest> Merge(const Nest& host, const Nest& guest, Guest order,
                           const Overlay& overlay, Scope scope,
                           const ScheduleContext& context) {
  // The guest then has no work at all if the host's rows are empty.
  const bool joins_sweep =
      scope == Scope::kColumn || overlay[0].host.end > host.loops.parallel;
  const bool is_pinned = FormOf(guest) != Form::kPlain;
  const char* reason =
      "the second reads elements that the first writes in other iterations";
  std::vector<std::vector<Expr>> tried;
  for (const Guide& guide : FindGuides(host, guest, context)) {
    const std::vector<Expr> variables =
        LayOver(host.loops, guest.loops, overlay, guide);
    if (is_pinned && variables.back() != Expr::Variable(host.loops.size() - 1))
      continue;
    if (FormOf(guest) == Form::kMixedOrder &&
        variables != LoopVariables(host.loops.size()))
      continue;
    if (std::ranges::count(tried, variables) > 0) continue;
    tried.push_back(variables);
    Nest laid = Remap(guest, host.loops, variables);
    if (joins_sweep) laid = GuardEmptyRows(std::move(laid));
    for (Instruction& instruction : laid.body) {
      if (scope != Scope::kRow && (instruction.opcode == Opcode::kReduce ||
                                   instruction.opcode == Opcode::kResult)) {
        instruction.scope = scope;
      }
    }
    std::optional<Nest> merged = order == Guest::kSecond
                                     ? Concatenate(host, laid, joins_sweep)
                                     : Concatenate(laid, host);
    if (!merged || (IsGemm(FormOf(guest)) && !IsPairOfSums(*merged, context)))
      continue;
    merged = NormalizeLoops(*std::move(merged), context);
    if (!HasOverflow(*merged) && HasRegularStores(*merged))
      return *std::move(merged);
    reason = "their loops cannot be cut into common factors";
  }
  return absl::FailedPreconditionError(reason);
}

// Only thin GEMMs with the same first operand can share a template, and
// back-to-back GEMMs with the same dot.
absl::StatusOr<Nest> MergeProducts(const Nest& first, const Nest& second,
                                   const ScheduleContext& context) {
  if (IsBackToBack(first) && IsBackToBack(second)) {
    const Overlay overlay = Overlays(first, second.loops)[0];
    if (Fits(overlay, first.loops, second.loops)) {
      absl::StatusOr<Nest> both =
          Merge(first, second, Guest::kSecond, overlay, Scope::kRow, context);
      if (both.ok()) return both;
    }
  }
  if (first.loops.extents == second.loops.extents &&
      first.loops.parallel == second.loops.parallel && IsThin(first, context) &&
      IsThin(second, context)) {
    const std::optional<Nest> both = Concatenate(first, second);
    if (both && IsThin(*both, context)) return *both;
  }
  return absl::FailedPreconditionError(
      "a matrix product or attention takes only pointwise work");
}

// True if the rows of `host` can be cut into groups of `size`.
bool CanGroup(const Nest& host, int64_t size) {
  const Loops& loops = host.loops;
  const Expr row = Points(loops, {loops.parallel, loops.size()});
  if (size < 2 || size > kMaxGroup || !std::has_single_bit<uint64_t>(size) ||
      row.AsConstant() <= size)
    return false;
  const int64_t last = loops.extents.back().constant_term();
  const Form form = FormOf(host);
  return form == Form::kPlain ? last % size == 0
                              : form == Form::kGrouped && last == size;
}

// `host` with its rows cut so that the last parallel loop has `height` of them:
// all, or those of a group. Empty if that cannot be done.
std::optional<Nest> WithColumnsOf(const Nest& host, const Expr& height) {
  const Loops& loops = host.loops;
  const Form form = FormOf(host);
  if (loops.size() != loops.parallel + 1) return std::nullopt;
  if (form == Form::kMixedOrder) return host;
  if (form != Form::kPlain || loops.parallel != 1) return std::nullopt;
  if (loops.extents[0] == height) return host;
  const bool is_group =
      height.is_constant() && height.constant_term() <= kMaxRowsInGroup &&
      ExactDiv(loops.extents[0], height) && loops.extents[1].is_constant();
  return is_group ? std::optional(CutLoop(host, 0, height.constant_term()))
                  : std::nullopt;
}

}  // namespace

absl::StatusOr<Nest> MergeNests(const Nest& first, const Nest& second,
                                const ScheduleContext& context) {
  if (first.loops.has_reduced() && second.loops.has_reduced() &&
      (IsGemm(FormOf(first)) || IsGemm(FormOf(second))))
    return MergeProducts(first, second, context);
  const auto claim = [](const Nest& nest) {
    return std::pair(FormOf(nest) != Form::kPlain, nest.loops.has_reduced());
  };
  const bool first_hosts = claim(first) >= claim(second);
  const Nest& host = first_hosts ? first : second;
  const Nest& guest = first_hosts ? second : first;
  if (FormOf(guest) != Form::kPlain &&
      (FormOf(guest) != FormOf(host) ||
       (FormOf(guest) == Form::kMixedOrder &&
        guest.loops.extents != host.loops.extents) ||
       guest.loops.extents.back() != host.loops.extents.back())) {
    return absl::FailedPreconditionError(
        "they scan, group or mix their loops in different ways");
  }
  std::optional<absl::Status> refusal;
  for (const Overlay& overlay : Overlays(host, guest.loops)) {
    if (!Fits(overlay, host.loops, guest.loops)) continue;
    absl::StatusOr<Nest> merged =
        Merge(host, guest, first_hosts ? Guest::kSecond : Guest::kFirst,
              overlay, Scope::kRow, context);
    if (merged.ok()) return merged;
    refusal = merged.status();
  }
  return refusal ? *refusal : DifferInSize(host, guest);
}

std::optional<absl::StatusOr<Nest>> MergeInScope(
    const Nest& first, const Nest& second, Guest order, Scope scope,
    const ScheduleContext& context) {
  const Nest& host = order == Guest::kSecond ? first : second;
  const Nest& guest = order == Guest::kSecond ? second : first;
  if (!host.loops.has_reduced() || !guest.loops.has_reduced() ||
      FormOf(guest) != Form::kPlain || IsGemm(FormOf(host)))
    return std::nullopt;
  const LoopRun rows{0, guest.loops.parallel};
  const LoopRun row{guest.loops.parallel, guest.loops.size()};
  if (scope == Scope::kColumn) {
    const std::optional<Nest> cut =
        WithColumnsOf(host, Points(guest.loops, row));
    if (!cut || CountSweeps(guest) != 1) return std::nullopt;
    const int strip = cut->loops.parallel - 1;
    const Overlay overlay = {{{strip, strip + 1}, row},
                             {{0, strip + 2, strip}, rows}};
    if (!Fits(overlay, cut->loops, guest.loops)) return std::nullopt;
    return Merge(*cut, guest, order, overlay, scope, context);
  }
  const int64_t group = Points(guest.loops, row).AsConstant().value_or(0);
  if (!CanGroup(host, group)) return std::nullopt;
  const Nest cut = CutLoop(host, host.loops.size() - 1, group);
  const int last = cut.loops.size() - 1;
  const Overlay overlay = {{{0, last}, rows}, {{last, last + 1}, row}};
  if (!Fits(overlay, cut.loops, guest.loops)) return std::nullopt;
  return Merge(cut, guest, order, overlay, scope, context);
}

}  // namespace ferrite
