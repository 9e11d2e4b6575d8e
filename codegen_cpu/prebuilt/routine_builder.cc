#include "ferrite/codegen_cpu/prebuilt/routine_builder.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/chain_primitive.h"
#include "ferrite/codegen_cpu/prebuilt/chaining.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite::cpu::prebuilt {
RoutineBuilder::RoutineBuilder(Isa isa, Grid grid, int size_count,
                               int block_points)
    : isa_(isa),
      routine_{.indices = {grid, size_count},
               .part_lanes = VectorBytes(isa) / 4,
               .block_points = block_points} {}

int RoutineBuilder::StartSegment() {
  routine_.segments.emplace_back();
  extras_.emplace_back();
  return extras_.size() - 1;
}

void RoutineBuilder::Add(Operation operation) {
  routine_.segments.back().push_back(std::move(operation));
}

int64_t RoutineBuilder::AddArray(int64_t bytes) {
  return std::exchange(
      routine_.memory_bytes,
      routine_.memory_bytes + RoundUp(bytes, Arena::kAlignment));
}

int RoutineBuilder::Constant(uint64_t bits, DType type) {
  const int bytes = ValueBytes(type);
  if (type == DType::kBool && bits != 0) bits = UINT32_MAX;
  Routine::Constant& constant = routine_.constants.emplace_back();
  for (size_t i = 0; i < constant.bytes.size(); i += bytes)
    std::memcpy(&constant.bytes[i], &bits, bytes);
  const int value = Parameter(bytes, {});
  routine_.values[value].constant = routine_.constants.size() - 1;
  return value;
}

int RoutineBuilder::Result(int bytes, Shape shape) {
  const int value = Parameter(bytes, shape);
  origins_[value] = {
      .needs_register = true,
      .segment = static_cast<int>(extras_.size()) - 1,
      .position = static_cast<int>(routine_.segments.back().size())};
  return value;
}

int RoutineBuilder::Parameter(int bytes, Shape shape) {
  routine_.values.push_back({.bytes = bytes, .shape = shape});
  origins_.emplace_back();
  return origins_.size() - 1;
}

int RoutineBuilder::Compute(Primitive* primitive, int bytes,
                            std::initializer_list<int> operands,
                            std::optional<Link::Code> link) {
  Apply apply = {.primitive = primitive, .is_pure = true, .link = link};
  apply.operands.fill(*operands.begin());
  std::ranges::copy(operands, apply.operands.begin());
  for (const int operand : operands)
    apply.shape = apply.shape | ShapeOf(operand);
  apply.result = Result(bytes, apply.shape);
  Add(apply);
  return apply.result;
}

int RoutineBuilder::Find(const Place& place, int bytes, bool varies) {
  const int value = Parameter(bytes, {place.index.per_line, varies});
  Add(Locate{value, place});
  return value;
}

void RoutineBuilder::Copy(int from, int to) {
  Add(Apply{FindCopy(isa_, routine_.values[to].bytes),
            to,
            {from, from, from},
            ShapeOf(to)});
}

// Memory that is read may be overwritten only by the last operation, and by one
// that goes element by element.
bool RoutineBuilder::CanMove(int value, Shape shape, bool is_read) const {
  const int segment = origins_[value].segment,
            position = origins_[value].position;
  if (segment != std::ssize(extras_) - 1 || ShapeOf(value) != shape)
    return false;
  const std::vector<Operation>& operations = routine_.segments.back();
  const Transfer* const load = std::get_if<Transfer>(&operations[position]);
  return load == nullptr ? !is_read || position == std::ssize(operations) - 1
                         : !is_read && !load->is_located && !load->may_locate;
}

void RoutineBuilder::Put(int value, const Place& place) {
  if (CanMove(value, {place.index.per_line, true}, /*is_read=*/false)) {
    origins_[value] = {.is_exposed = true};
    extras_.back().opening.emplace_back(Locate{value, place});
  } else {
    Copy(value, Find(place, place.bytes, /*varies=*/true));
  }
}

int RoutineBuilder::Yield(int value, bool is_read) {
  // Each line of a callback has a place of its own.
  const Shape shape = {true, true};
  if (CanMove(value, shape, is_read)) {
    origins_[value] = {.is_exposed = true};
    return value;
  }
  const int yielded = Parameter(routine_.values[value].bytes, shape);
  Copy(value, yielded);
  return yielded;
}

bool RoutineBuilder::Redirect(int value, const Place& place, bool is_read) {
  if (!CanMove(value, {place.index.per_line, true}, is_read)) return false;
  origins_[value] = {.needs_register = true, .is_exposed = true};
  extras_.back().opening.emplace_back(Locate{value, place});
  return true;
}

int RoutineBuilder::Stream(int value, const Place& place, Slot streams) {
  const int copy = Result(4, {place.index.per_line, true});
  Add(Apply{.primitive = FindCopy(isa_, 4),
            .result = copy,
            .operands = {value, value, value},
            .shape = ShapeOf(copy),
            .link = Link::Code::kStream});
  Redirect(copy, place, /*is_read=*/false);
  extras_.back().streams = streams;
  return copy;
}

void RoutineBuilder::Prefetch(const Place& place) {
  const int value = Parameter(place.bytes, {place.index.per_line, true});
  extras_.back().opening.emplace_back(Locate{value, place});
  extras_.back().prefetched.push_back(value);
}

// An operation counts once, however often it names a value.
std::vector<int> RoutineBuilder::CountUses() const {
  std::vector<int> uses;
  for (const Origin& origin : origins_) uses.push_back(origin.is_exposed);
  std::vector<const Operation*> latest(origins_.size());
  for (const std::vector<Operation>& operations : routine_.segments) {
    for (const Operation& operation : operations) {
      ForEachValue(operation, [&](int value) {
        uses[value] += std::exchange(latest[value], &operation) != &operation;
      });
    }
  }
  return uses;
}

Routine RoutineBuilder::Finish() && {
  const std::vector<int> uses = CountUses();
  for (size_t i = 0; i < extras_.size(); ++i) {
    const auto& [opening, prefetched, streams] = extras_[i];
    std::vector<Operation>& operations = routine_.segments[i];
    if (!keeps_order_) {
      operations = FormChains(std::move(operations),
                              {FindChain(isa_), uses, prefetched, streams});
    }
    operations.insert(operations.begin(), opening.begin(), opening.end());
  }
  AllocateRegisters();
  return std::move(routine_);
}

// A value that stays within one segment hands its register on after its last
// use. The latest to be freed is likeliest to be in the cache.
void RoutineBuilder::AllocateRegisters() {
  std::vector<int> segment_of(origins_.size(), kNone);
  std::vector<const Operation*> last_use(origins_.size());
  for (int segment = 0; segment < std::ssize(routine_.segments); ++segment) {
    for (const Operation& operation : routine_.segments[segment]) {
      ForEachValue(operation, [&](int value) {
        if (segment_of[value] == kNone) segment_of[value] = segment;
        last_use[value] = segment_of[value] == segment ? &operation : nullptr;
      });
    }
  }
  const auto bytes_of = [&](const Routine::Value& value) {
    return value.bytes *
           (value.shape == Shape() ? part_lanes() : block_points());
  };
  std::map<int, std::vector<int64_t>> free_by_size;
  for (const std::vector<Operation>& operations : routine_.segments) {
    for (const Operation& operation : operations) {
      ForEachValue(operation, [&](int number) {
        Routine::Value& value = routine_.values[number];
        if (!origins_[number].needs_register || value.offset != kNone) return;
        std::vector<int64_t>& free = free_by_size[bytes_of(value)];
        if (free.empty() || last_use[number] == nullptr)
          free.push_back(AddArray(bytes_of(value)));
        value.offset = free.back();
        free.pop_back();
      });
      ForEachValue(operation, [&](int number) {
        const Routine::Value& value = routine_.values[number];
        if (value.offset == kNone || last_use[number] != &operation) return;
        free_by_size[bytes_of(value)].push_back(value.offset);
        last_use[number] = nullptr;
      });
    }
  }
}

}  // namespace ferrite::cpu::prebuilt
