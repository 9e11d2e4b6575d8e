#include "ferrite/scheduler/launch/memory_plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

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

// What only one variant uses takes no room while another runs.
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

}  // namespace

absl::Status PlanMemory(Plan& plan, const ScheduleContext& context) {
  RemoveUnusedBuffers(plan);
  std::vector<size_t> last_use(plan.buffers.size());
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    for (int buffer : plan.steps[i].buffers) last_use[buffer] = i;
  }
  const std::vector<Expr> bytes = BytesNeeded(plan);
  Slots slots(context);
  std::vector<int> slot_of(plan.buffers.size(), kNone);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    for (int id : plan.steps[i].buffers) {
      if (plan.buffers[id].is_temporary() && slot_of[id] == kNone) {
        slot_of[id] = slots.Take(bytes[id]);
      }
    }
    for (int id : plan.steps[i].buffers) {
      // A call may name a buffer twice.
      if (slot_of[id] != kNone && last_use[id] == i) {
        slots.Release(slot_of[id]);
        last_use[id] = plan.steps.size();
      }
    }
  }
  const std::vector<Expr> offsets = slots.Offsets();
  for (size_t id = 0; id < slot_of.size(); ++id) {
    if (slot_of[id] != kNone) plan.buffers[id].offset = offsets[slot_of[id]];
  }
  plan.workspace_bytes = offsets.back();
  if (!plan.workspace_bytes.overflowed()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "the size of the workspace exceeds 64 bits, or is too complex to work "
      "with");
}

}  // namespace ferrite
