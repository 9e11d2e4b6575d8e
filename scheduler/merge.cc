#include "ferrite/scheduler/merge.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/access_pattern.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/empty_rows.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/loop_normalization.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_builder.h"

namespace ferrite {
namespace {

// How many shared accesses are tried as the guide for lining loops up.
constexpr size_t kMaxGuides = 4;

// Loops [begin, end) of one nest.
struct LoopRun {
  int begin;
  int end;
};

// Runs of the host's and the guest's loops with equally many points.
struct Pairing {
  LoopRun host;
  LoopRun guest;
};

Expr Points(const Loops& loops, LoopRun run) {
  return Product(
      std::span(loops.extents).subspan(run.begin, run.end - run.begin));
}

absl::StatusOr<std::vector<Pairing>> PairLoops(const Loops& host,
                                               const Loops& guest) {
  const LoopRun rows{0, host.parallel};
  const LoopRun guest_rows{0, guest.parallel};
  std::vector<std::vector<Pairing>> options;
  if (guest.has_reduced()) {
    options = {
        {{rows, guest_rows},
         {{host.parallel, host.size()}, {guest.parallel, guest.size()}}}};
  } else {
    options = {{{rows, guest_rows}}, {{{0, host.size()}, guest_rows}}};
  }
  for (const std::vector<Pairing>& pairings : options) {
    if (std::ranges::all_of(pairings, [&](const Pairing& pairing) {
          return Points(host, pairing.host) == Points(guest, pairing.guest);
        })) {
      return pairings;
    }
  }
  return absl::FailedPreconditionError(
      absl::StrCat("their loops differ in size: ", ToString(host), " against ",
                   ToString(guest)));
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
  std::vector<int> loops(run.end - run.begin);
  std::iota(loops.begin(), loops.end(), run.begin);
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
      variables[order[i]] = host.ranges().Simplify(coordinates[i]);
    }
  }
  return variables;
}

// The two have the same loops. Empty if `second` reads an element that `first`
// writes at another point.
std::optional<Nest> Concatenate(const Nest& first, const Nest& second) {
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
        return builder[store].operands[0];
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

}  // namespace

absl::StatusOr<Nest> MergeNests(const Nest& first, const Nest& second,
                                const ScheduleContext& context) {
  const bool first_hosts =
      first.loops.has_reduced() || !second.loops.has_reduced();
  const Nest& host = first_hosts ? first : second;
  const Nest& guest = first_hosts ? second : first;
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Pairing> pairings,
                           PairLoops(host.loops, guest.loops));
  const bool joins_sweep = pairings[0].host.end > host.loops.parallel;
  const char* reason =
      "the second reads elements that the first writes in other iterations";
  for (const Guide& guide : FindGuides(host, guest, context)) {
    Nest laid = Remap(guest, host.loops,
                      LayOver(host.loops, guest.loops, pairings, guide));
    if (joins_sweep) laid = GuardEmptyRows(std::move(laid));
    std::optional<Nest> merged =
        first_hosts ? Concatenate(host, laid) : Concatenate(laid, host);
    if (!merged) continue;
    merged = NormalizeLoops(*std::move(merged), context);
    if (!HasOverflow(*merged) && HasRegularStores(*merged)) {
      return *std::move(merged);
    }
    reason = "their loops cannot be cut into common factors";
  }
  return absl::FailedPreconditionError(reason);
}

}  // namespace ferrite
