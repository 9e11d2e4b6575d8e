#include "ferrite/scheduler/launch/memory_plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/control.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// The workspace as a row of slots, each as large as its largest tenant. That
// works for symbolic sizes, where intervals could not be compared.
class Slots {
 public:
  explicit Slots(const ScheduleContext& context) : context_(context) {}

  // Takes the smallest free slot that is large enough, or else the largest.
  int Take(const Expr& bytes) {
    if (free_.empty()) {
      free_.emplace(0, tenants_.size());
      tenants_.emplace_back();
    }
    auto chosen = free_.lower_bound(context_.Hint(bytes));
    if (chosen == free_.end()) --chosen;
    const int slot = free_.extract(chosen).mapped();
    const auto is_within = [](const Expr& a, const Expr& b) {
      return Ranges().ProveNonNegative(b - a);
    };
    std::vector<Expr>& sizes = tenants_[slot];
    if (std::ranges::none_of(
            sizes, [&](const Expr& size) { return is_within(bytes, size); })) {
      std::erase_if(sizes,
                    [&](const Expr& size) { return is_within(size, bytes); });
      sizes.push_back(bytes);
    }
    return slot;
  }

  void Release(int slot) { free_.emplace(context_.Hint(Size(slot)), slot); }

  int count() const { return std::ssize(tenants_); }

  // Where each slot starts, and then where the last ends.
  std::vector<Expr> Offsets() const {
    std::vector<Expr> offsets = {0};
    for (int slot = 0; slot < std::ssize(tenants_); ++slot) {
      offsets.push_back(
          offsets.back() +
          (CeilDiv(Size(slot), kBufferAlignment) * kBufferAlignment));
    }
    return offsets;
  }

 private:
  Expr Size(int slot) const {
    const std::vector<Expr>& sizes = tenants_[slot];
    return std::accumulate(sizes.begin() + 1, sizes.end(), sizes[0], Max);
  }

  const ScheduleContext& context_;
  // For each slot, the sizes of its tenants that might be the largest.
  std::vector<std::vector<Expr>> tenants_;
  std::multimap<int64_t, int> free_;  // by size at the hints
};

// For each buffer, the step after which it is dead. What a loop takes from
// outside lives to its end.
std::vector<int> LastUses(const Plan& plan) {
  std::vector<int> first(plan.buffers.size(), kNone), last = first;
  for (int i = 0; i < std::ssize(plan.steps); ++i) {
    const Step& step = plan.steps[i];
    for (const int id : step.buffers) {
      if (first[id] == kNone) first[id] = i;
      last[id] = i;
    }
    const Jump* jump =
        step.control ? std::get_if<Jump>(&*step.control) : nullptr;
    for (size_t id = 0; jump != nullptr && jump->target < i && id < last.size();
         ++id) {
      if (first[id] < jump->target && last[id] >= jump->target) last[id] = i;
    }
  }
  return last;
}

}  // namespace

void RemoveUnusedBuffers(Plan& plan) {
  std::vector<bool> used;
  for (const Buffer& buffer : plan.buffers) {
    used.push_back(buffer.kind == Buffer::Kind::kInput ||
                   buffer.kind == Buffer::Kind::kOutput);
  }
  for (const Step& step : plan.steps) {
    for (int buffer : step.buffers) used[buffer] = true;
  }
  std::vector<Buffer> kept;
  std::vector<int> positions;
  for (size_t i = 0; i < used.size(); ++i) {
    positions.push_back(static_cast<int>(kept.size()));
    if (used[i]) kept.push_back(std::move(plan.buffers[i]));
  }
  plan.buffers = std::move(kept);
  for (Step& step : plan.steps) {
    for (int& buffer : step.buffers) buffer = positions[buffer];
    for (Placement& result : step.results)
      result.buffer = positions[result.buffer];
  }
}

std::vector<Expr> BytesNeeded(const Plan& plan) {
  std::vector<std::optional<Expr>> conditions(plan.buffers.size());
  for (const Step& step : plan.steps) {
    const Expr runs = Indicator(step.when);
    for (int id : step.buffers) {
      conditions[id] = conditions[id].value_or(runs) == runs ? runs : 1;
    }
  }
  std::vector<Expr> bytes;
  for (const Buffer& buffer : plan.buffers) {
    bytes.push_back(conditions[bytes.size()].value_or(0) *
                    Product(buffer.type.shape) * ByteSize(buffer.type.dtype));
  }
  return bytes;
}

absl::Status PlanMemory(Plan& plan, const ScheduleContext& context) {
  const std::vector<Expr> bytes = BytesNeeded(plan);
  const std::vector<int> last_uses = LastUses(plan);
  Slots slots(context), regions(context);
  std::vector<int> places(plan.buffers.size(), kNone);
  std::multimap<int, int> dying;  // buffers, by their last uses
  const auto place = [&](int id) {
    const Buffer& buffer = plan.buffers[id];
    if (places[id] != kNone ||
        (!buffer.is_temporary() && buffer.region == kNone))
      return;
    // A region needs no bound on its tenants.
    places[id] = buffer.region == kNone ? slots.Take(bytes[id])
                                        : regions.Take(context.Hint(bytes[id]));
    if (buffer.is_temporary()) dying.emplace(last_uses[id], id);
  };
  for (int i = 0; i < std::ssize(plan.steps); ++i) {
    std::ranges::for_each(plan.steps[i].buffers, place);
    while (const auto dead = dying.extract(i)) {
      const int id = dead.mapped();
      (plan.buffers[id].region == kNone ? slots : regions).Release(places[id]);
    }
  }

  const std::vector<Expr> offsets = slots.Offsets();
  for (size_t id = 0; id < places.size(); ++id) {
    Buffer& buffer = plan.buffers[id];
    if (buffer.region != kNone) {
      buffer.region = places[id] == kNone ? regions.Take(0) : places[id];
    } else if (places[id] != kNone) {
      buffer.offset = offsets[places[id]];
    }
  }
  plan.region_count = regions.count();
  plan.workspace_bytes = offsets.back();
  if (!plan.workspace_bytes.overflowed()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "the size of the workspace exceeds 64 bits, or is too complex to work "
      "with");
}

}  // namespace ferrite
