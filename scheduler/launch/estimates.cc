#include "ferrite/scheduler/launch/estimates.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/kernel/nest_cost.h"
#include "ferrite/scheduler/launch/steps.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// What a launch of a sort spends on each element.
constexpr double kSortInstructions = 32;
// A byte that is read again comes from a nearer cache, at this share of the
// cost.
constexpr double kRepeatedByte = 0.25;

double BytesOf(const Buffer& buffer, const ScheduleContext& context) {
  return context.Count(buffer.type.shape) * ByteSize(buffer.type.dtype);
}

// The share of the traffic of `step` that finds its data in the last-level
// cache. That holds a small temporary, anything if a whole call fits, and a
// part of what is too large for it.
double CachedShare(const Step& step, std::span<const Buffer> buffers,
                   bool call_fits, const ScheduleContext& context) {
  double all = 0, temporary = 0;
  for (const int id : step.buffers) {
    const double bytes = BytesOf(buffers[id], context);
    all += bytes;
    if (buffers[id].is_temporary()) temporary += bytes;
  }
  const double room = context.target.cache_bytes;
  if (all > room) return room / all;
  return call_fits ? 1 : temporary / all;
}

// A bound on the keys that moves with the query, as a causal mask does, hides
// about half of the scores.
double VisitedShare(const Kernel& kernel) {
  if (const auto* attention = As<AttentionKernel>(kernel))
    return attention->key_limit.HasVariables() ? 0.5 : 1;
  if (const auto* gemm = As<BackToBackGemm>(kernel))
    return gemm->Has(Role::kBlockKinds) ||
                   (gemm->key_limit - gemm->key_start).HasVariables()
               ? 0.5
               : 1;
  return 1;
}

Cost CostOfLaunch(const Launch& launch, const Nest& nest,
                  const ScheduleContext& context) {
  const auto& [kernel, step, exceeds] = launch;
  const Target& target = context.target;
  const double operations = context.Hint(step.operations);
  Cost cost = {.bytes = static_cast<double>(context.Hint(step.bytes))};
  if (As<SortKernel>(*kernel) != nullptr) {
    cost.cycles = CyclesOfLanes(kSortInstructions * operations, target);
  } else {
    cost.cycles = VisitedShare(*kernel) * CountCycles(nest, context);
  }
  if (As<FusedKernel>(*kernel) != nullptr)
    cost.cached_bytes =
        kRepeatedByte *
        std::max(StreamedBytes(nest, context) - cost.bytes, 0.0);
  if (As<LibraryGemm>(*kernel) != nullptr) return cost;
  const double cores = std::min<double>(
      context.Hint(step.InGraphSizes(SignatureOf(*kernel).tiles)),
      std::floor((cost.bytes + operations) / target.least_work_per_core));
  cost.occupancy = OccupancyOf(cores, target);
  if (cores <= 1) cost.launches = target.one_core_launches;
  return cost;
}

}  // namespace

void EstimateLaunches(Launches& launches, std::span<const Buffer> buffers,
                      const ScheduleContext& context) {
  double lasting_bytes = 0;
  for (const Buffer& buffer : buffers) {
    if (!buffer.is_temporary()) lasting_bytes += BytesOf(buffer, context);
  }
  const bool call_fits = lasting_bytes <= context.target.cache_bytes;
  for (size_t i = 0; i < launches.list.size(); ++i) {
    Launch& launch = launches.list[i];
    if (!launch.kernel) continue;
    Cost& cost = launch.step.cost =
        CostOfLaunch(launch, launches.sources[i].piece->nest, context);
    const double cached =
        cost.bytes * CachedShare(launch.step, buffers, call_fits, context);
    cost.bytes -= cached;
    cost.cached_bytes += cached;
  }
}

}  // namespace ferrite
