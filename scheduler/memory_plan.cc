#include "ferrite/scheduler/memory_plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/nest.h"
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
  }
}

// The workspace as a row of slots, each as large as its largest tenant. That
// works for symbolic sizes, where intervals could not be compared.
class Slots {
 public:
  explicit Slots(const ScheduleContext& context) : context_(context) {}

  // Takes the smallest free slot that is large enough, or else the largest.
  int Take(const Expr& bytes) {
    if (free_.empty()) {
      sizes_.push_back(bytes);
      return static_cast<int>(sizes_.size()) - 1;
    }
    auto chosen = free_.lower_bound(context_.Hint(bytes));
    if (chosen == free_.end()) --chosen;
    const int slot = free_.extract(chosen).mapped();
    if (std::ranges::find(tenants_[slot], bytes) == tenants_[slot].end()) {
      tenants_[slot].push_back(bytes);
      sizes_[slot] = Ranges().Simplify(Max(sizes_[slot], bytes));
    }
    return slot;
  }

  void Release(int slot) { free_.emplace(context_.Hint(sizes_[slot]), slot); }

  // Where each slot starts, and then where the last ends.
  std::vector<Expr> Offsets() const {
    std::vector<Expr> offsets = {0};
    for (const Expr& size : sizes_) {
      offsets.push_back(offsets.back() +
                        (CeilDiv(size, kBufferAlignment) * kBufferAlignment));
    }
    return offsets;
  }

 private:
  const ScheduleContext& context_;
  std::vector<Expr> sizes_;
  std::map<int, std::vector<Expr>> tenants_;  // the sizes seen, after the first
  std::multimap<int64_t, int> free_;          // by size at the hints
};

}  // namespace

void UpdateInPlace(std::span<ArrangedNest> nests,
                   std::span<const Buffer> buffers) {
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
    if (nest.loops.has_reduced() || arrangement.cross_loop != kNone) continue;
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
}

void PlanMemory(Plan& plan, const ScheduleContext& context) {
  RemoveUnusedBuffers(plan);
  std::vector<size_t> last_use(plan.buffers.size());
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    for (int buffer : plan.steps[i].buffers) last_use[buffer] = i;
  }
  Slots slots(context);
  std::vector<int> homes(plan.buffers.size(), kNone);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    for (int id : plan.steps[i].buffers) {
      const Buffer& buffer = plan.buffers[id];
      if (IsTemporary(buffer) && homes[id] == kNone) {
        homes[id] = slots.Take(Product(buffer.type.shape) *
                               ByteSize(buffer.type.dtype));
      }
    }
    for (int id : plan.steps[i].buffers) {
      if (homes[id] != kNone && last_use[id] == i) slots.Release(homes[id]);
    }
  }
  const std::vector<Expr> offsets = slots.Offsets();
  for (size_t id = 0; id < homes.size(); ++id) {
    if (homes[id] != kNone) plan.buffers[id].offset = offsets[homes[id]];
  }
  plan.workspace_bytes = offsets.back();
}

}  // namespace ferrite
