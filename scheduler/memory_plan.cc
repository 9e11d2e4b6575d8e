#include "ferrite/scheduler/memory_plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/isolation.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {
namespace {

bool IsTemporary(const Buffer& buffer) {
  return buffer.kind == Buffer::Kind::kTemporary;
}

// True if the only access of `nest` to `buffer` reads what `store` would write.
bool ReadsOnlyInPlace(const Nest& nest, int buffer, const Instruction& store) {
  return std::ranges::all_of(nest.body, [&](const Instruction& access) {
    return access.buffer != buffer ||
           (access.opcode == Opcode::kLoad && access.type == store.type &&
            access.index == store.index && access.offset == kNone &&
            access.mask == kNone);
  });
}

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

std::vector<int> UpdateInPlace(std::span<ArrangedNest> nests,
                               const NestProgram& program) {
  const std::vector<Buffer>& buffers = program.buffers;
  std::vector<size_t> last_use(buffers.size());
  std::vector<int> store_count(buffers.size());
  for (size_t i = 0; i < nests.size(); ++i) {
    for (const Instruction& access : nests[i].nest.body) {
      if (!access.is_access()) continue;
      last_use[access.buffer] = i;
      store_count[access.buffer] += access.opcode == Opcode::kStore;
    }
  }
  std::vector<int> names(buffers.size());
  std::iota(names.begin(), names.end(), 0);
  for (size_t i = 0; i < nests.size(); ++i) {
    auto& [nest, arrangement] = nests[i];
    for (Instruction& access : nest.body) {
      if (access.is_access()) access.buffer = names[access.buffer];
    }
    if (IsOpaque(nest, *program.graph) || nest.loops.has_reduced() ||
        arrangement.cross_loop != kNone)
      continue;
    for (Instruction& store : nest.body) {
      if (store.opcode != Opcode::kStore ||
          !IsTemporary(buffers[store.buffer]) ||
          store_count[store.buffer] != 1) {
        continue;
      }
      for (int dying : BuffersOf(nest, Opcode::kLoad)) {
        if (IsTemporary(buffers[dying]) && last_use[dying] == i &&
            ReadsOnlyInPlace(nest, dying, store)) {
          last_use[dying] = last_use[store.buffer];
          store.buffer = names[store.buffer] = dying;
          break;
        }
      }
    }
  }
  return names;
}

void PlanMemory(Plan& plan, const ScheduleContext& context) {
  RemoveUnusedBuffers(plan);
  std::vector<size_t> last_use(plan.buffers.size());
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    for (int buffer : plan.steps[i].buffers) last_use[buffer] = i;
  }
  const std::vector<Expr> bytes = BytesNeeded(plan);
  Slots slots(context);
  std::vector<int> homes(plan.buffers.size(), kNone);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    for (int id : plan.steps[i].buffers) {
      if (IsTemporary(plan.buffers[id]) && homes[id] == kNone) {
        homes[id] = slots.Take(bytes[id]);
      }
    }
    for (int id : plan.steps[i].buffers) {
      // A call may name a buffer twice.
      if (homes[id] != kNone && last_use[id] == i) {
        slots.Release(homes[id]);
        last_use[id] = plan.steps.size();
      }
    }
  }
  const std::vector<Expr> offsets = slots.Offsets();
  for (size_t id = 0; id < homes.size(); ++id) {
    if (homes[id] != kNone) plan.buffers[id].offset = offsets[homes[id]];
  }
  plan.workspace_bytes = offsets.back();
}

}  // namespace ferrite
