#include "ferrite/scheduler/launch/horizontal_fusion.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/launch/steps.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite {
namespace {

// A kernel is small if it takes no longer than this many launches. A flat loop
// loses nothing by company, and shares its code with others.
constexpr double kSmallLaunches = 4;
constexpr double kSmallFlatLaunches = 32;
// A kernel moves ahead of at most this many groups, and only while the
// temporaries of its new group fit in this many caches.
constexpr int kMaxMove = 64;
constexpr double kMaxTemporaryCaches = 4;
// Every CUDA driver passes 4 KiB of arguments.
constexpr int kMaxArguments = 4096 / 8 - 1;
// This bounds the code of one fusion; see KernelRules::weight_in_company.
constexpr int kMaxWeight = 16;
// Fewer flat loops keep the kernels for their own lengths.
constexpr int kMinGeneralized = 3;

// For a launch that can share.
const FusedKernel& KernelOf(const Launch& launch) {
  return std::get<FusedKernel>(*launch.kernel);
}

bool IsFlat(const Launch& launch) { return KernelOf(launch).loops.size() == 1; }

bool CanShare(const Launch& launch, const ScheduleContext& context) {
  const auto& [kernel, step, exceeds] = launch;
  if (!kernel || !step.when.empty() || As<FusedKernel>(*kernel) == nullptr ||
      !context.kernel_rules->weight_in_company(KernelOf(launch)))
    return false;

  return context.Hint(step.bytes) <=
         (IsFlat(launch) ? kSmallFlatLaunches : kSmallLaunches) *
             BytesPerLaunch(context.target);
}

Argument UseOf(const Launch& launch, int argument) {
  if (launch.kernel) return SignatureOf(*launch.kernel).arguments[argument];
  const bool is_operand = argument < launch.step.call->operand_count;
  return {.read = is_operand, .written = !is_operand};
}

// Launches that may run in any order, or at once.
struct Group {
  bool is_open = false;
  double temporary_bytes = 0;
  std::vector<int> launches;
};

// Puts each small launch into the earliest open group that it may run in.
std::vector<Group> FormGroups(std::span<const Launch> launches,
                              std::span<const Buffer> buffers,
                              const ScheduleContext& context) {
  std::vector<Group> groups;
  // For each buffer, the last group so far that does that.
  std::vector<int> reads(buffers.size(), kNone), writes(buffers.size(), kNone);
  for (int position = 0; position < std::ssize(launches); ++position) {
    const Launch& launch = launches[position];
    const std::vector<int>& used = launch.step.buffers;
    int group = std::max<int>(std::ssize(groups) - kMaxMove, 0);
    double bytes = 0;
    for (int i = 0; i < std::ssize(used); ++i) {
      const Argument use = UseOf(launch, i);
      // The pieces of a concatenation write different elements.
      group = std::max(group, writes[used[i]] + use.read);
      if (!use.written) continue;
      group = std::max(group, reads[used[i]] + 1);
      const Buffer& buffer = buffers[used[i]];
      if (buffer.is_temporary())
        bytes += context.Count(buffer.type.shape) * ByteSize(buffer.type.dtype);
    }
    const bool shares = CanShare(launch, context);
    const auto takes = [&](const Group& other) {
      return shares && other.is_open &&
             other.temporary_bytes + bytes <=
                 kMaxTemporaryCaches * context.target.cache_bytes;
    };
    group = std::find_if(groups.begin() + group, groups.end(), takes) -
            groups.begin();
    if (group == std::ssize(groups)) groups.push_back({shares});
    groups[group].temporary_bytes += bytes;
    groups[group].launches.push_back(position);
    for (int i = 0; i < std::ssize(used); ++i) {
      const Argument use = UseOf(launch, i);
      if (use.read) reads[used[i]] = std::max(reads[used[i]], group);
      if (use.written) writes[used[i]] = group;
    }
  }
  return groups;
}

void GeneralizeFlatLoops(const Group& group, Launches& launches,
                         const NestProgram& program,
                         const ScheduleContext& context) {
  std::vector<int> flat = group.launches;
  std::erase_if(flat,
                [&](int position) { return !IsFlat(launches.list[position]); });
  absl::flat_hash_set<Expr> lengths;
  int64_t points = 0;
  for (const int position : flat) {
    const Launch& launch = launches.list[position];
    const Expr length =
        launch.step.InGraphSizes(KernelOf(launch).loops.extents[0]);
    lengths.insert(length);
    points += context.Hint(length);
  }
  if (lengths.size() < kMinGeneralized) return;
  for (const int position : flat) {
    std::optional<Launch> general = BuildForAnyLength(
        launches.sources[position], PowerBelow(points), program);
    if (!general) continue;
    general->step.cost = launches.list[position].step.cost;
    launches.list[position] = *std::move(general);
  }
}

// Collects the members of one horizontal fusion.
class Collector {
 public:
  // Takes `launch` unless that would pass a limit.
  bool Add(Launch& launch, const KernelRules& rules) {
    const std::string listing = ToString(KernelOf(launch));
    auto kind = std::ranges::find(kinds_, listing, &Kind::listing);
    const int weight =
        kind != kinds_.end()
            ? 0
            : rules.weight_in_company(KernelOf(launch)).value_or(1);
    const int arguments =
        launch.step.buffers.size() + launch.step.sizes.size() + 1;
    const Step& step = launch.step;
    const Expr sums = sums_ + TilesOf(launch) + step.bytes + step.operations +
                      step.needs_wide_indices;

    if (!kinds_.empty() &&
        (weight_ + weight > kMaxWeight ||
         arguments_ + arguments > kMaxArguments || sums.overflowed()))
      return false;
    weight_ += weight;
    arguments_ += arguments;
    sums_ = sums;
    if (kind == kinds_.end()) kind = kinds_.insert(kind, {listing});
    kind->launches.push_back(std::move(launch));
    return true;
  }

  Launch Finish() && {
    if (kinds_.size() == 1 && kinds_[0].launches.size() == 1)
      return std::move(kinds_[0].launches[0]);
    HorizontalFusion kernel;
    Step step = {.cost = {.occupancy = 0}};
    std::vector<Expr> ends;
    for (const Kind& kind : kinds_) {
      for (const Launch& member : kind.launches) {
        ends.push_back((ends.empty() ? 0 : ends.back()) + TilesOf(member));
        Append(KernelOf(member).arguments, kernel.arguments);
        Include(member.step, step);
      }
      kernel.members.push_back(
          {KernelOf(kind.launches[0]), static_cast<int>(kind.launches.size())});
    }
    step.sizes.insert(step.sizes.begin(), ends.begin(), ends.end());
    std::ranges::sort(step.nodes);
    step.nodes.erase(std::ranges::unique(step.nodes).begin(), step.nodes.end());
    kernel.size_count = step.sizes.size();
    kernel.check_count = step.checks.size();
    kernel.tiles = SizeArgument(ends.size() - 1);
    return {std::move(kernel), std::move(step)};
  }

 private:
  struct Kind {
    std::string listing;
    std::vector<Launch> launches;
  };

  static Expr TilesOf(const Launch& launch) {
    return Ranges().Simplify(
        Max(launch.step.InGraphSizes(KernelOf(launch).tiles), 0));
  }

  template <typename T>
  static void Append(const std::vector<T>& more, std::vector<T>& list) {
    list.insert(list.end(), more.begin(), more.end());
  }

  static void Include(const Step& member, Step& whole) {
    Append(member.buffers, whole.buffers);
    Append(member.sizes, whole.sizes);
    Append(member.checks, whole.checks);
    Append(member.nodes, whole.nodes);
    Append(member.results, whole.results);
    for (const std::string& name : member.operators) {
      if (std::ranges::count(whole.operators, name) == 0)
        whole.operators.push_back(name);
    }
    whole.needs_wide_indices += member.needs_wide_indices;
    whole.bytes += member.bytes;
    whole.operations += member.operations;
    whole.cost += member.cost;
  }

  std::vector<Kind> kinds_;
  int weight_ = 0;
  int arguments_ = 0;
  Expr sums_;  // of all that Finish adds up, to see that it fits in an Expr
};

}  // namespace

void FuseHorizontally(Launches& launches, std::vector<Refusal>& refusals,
                      const NestProgram& program,
                      const ScheduleContext& context) {
  const ScheduleOptions& options = context.options;
  if (!options.share_launches || !options.fuse ||
      !options.unfused_operators.empty())
    return;
  std::vector<Launch> fused;
  std::vector<int> positions(launches.list.size());
  for (const Group& group :
       FormGroups(launches.list, program.buffers, context)) {
    if (group.launches.size() == 1) {
      positions[group.launches[0]] = fused.size();
      fused.push_back(std::move(launches.list[group.launches[0]]));
      continue;
    }
    GeneralizeFlatLoops(group, launches, program, context);
    Collector collector;
    for (const int position : group.launches) {
      while (!collector.Add(launches.list[position], *context.kernel_rules))
        fused.push_back(std::exchange(collector, {}).Finish());
      positions[position] = fused.size();
    }
    fused.push_back(std::move(collector).Finish());
  }

  for (Refusal& refusal : refusals) {
    std::tie(refusal.first, refusal.second) =
        std::minmax(positions[refusal.first], positions[refusal.second]);
  }
  std::erase_if(refusals, [](const Refusal& refusal) {
    return refusal.first == refusal.second;
  });
  launches = {std::move(fused)};
}

}  // namespace ferrite
