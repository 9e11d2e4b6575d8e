#include "ferrite/codegen_cpu/prebuilt/routine_builder.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <map>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/functional/overload.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite::cpu::prebuilt {
namespace {

// Calls `visit` on those whose elements it reads or writes.
void ForEachValue(const Operation& operation,
                  absl::FunctionRef<void(int)> visit) {
  const auto visit_all = [&](const auto& values) {
    for (const int value : values) {
      if (value != kNone) visit(value);
    }
  };
  std::visit(
      absl::Overload{[&](const Apply& apply) {
                       visit(apply.result);
                       visit_all(apply.operands);
                     },
                     [](const Locate&) {},
                     [&](const Transfer& it) {
                       visit_all(std::array{it.value, it.offset, it.mask});
                     },
                     [&](const Check& check) {
                       visit(check.failed);
                       visit_all(check.axes);
                     }},
      operation);
}

}  // namespace

RoutineBuilder::RoutineBuilder(Isa isa, Grid grid, int size_count,
                               int block_points)
    : isa_(isa),
      routine_{.indices = {grid, size_count},
               .part_lanes = VectorBytes(isa) / 4,
               .block_points = block_points} {}

int RoutineBuilder::StartSegment() {
  routine_.segments.emplace_back();
  openings_.emplace_back();
  return openings_.size() - 1;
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
      .segment = static_cast<int>(openings_.size()) - 1,
      .position = static_cast<int>(routine_.segments.back().size())};
  return value;
}

int RoutineBuilder::Parameter(int bytes, Shape shape) {
  routine_.values.push_back({.bytes = bytes, .shape = shape});
  origins_.emplace_back();
  return origins_.size() - 1;
}

int RoutineBuilder::Compute(Primitive* primitive, int bytes,
                            std::initializer_list<int> operands) {
  Apply apply = {.primitive = primitive};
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
  const auto [needs_register, segment, position] = origins_[value];
  if (segment != std::ssize(openings_) - 1 || ShapeOf(value) != shape)
    return false;
  const std::vector<Operation>& operations = routine_.segments.back();
  const Transfer* const load = std::get_if<Transfer>(&operations[position]);
  return load == nullptr ? !is_read || position == std::ssize(operations) - 1
                         : !is_read && !load->is_located;
}

void RoutineBuilder::Put(int value, const Place& place) {
  if (CanMove(value, {place.index.per_line, true}, /*is_read=*/false)) {
    origins_[value] = {};
    openings_.back().emplace_back(Locate{value, place});
  } else {
    Copy(value, Find(place, place.bytes, /*varies=*/true));
  }
}

int RoutineBuilder::Yield(int value, bool is_read) {
  // Each line of a callback has a place of its own.
  const Shape shape = {true, true};
  if (CanMove(value, shape, is_read)) {
    origins_[value] = {};
    return value;
  }
  const int yielded = Parameter(routine_.values[value].bytes, shape);
  Copy(value, yielded);
  return yielded;
}

bool RoutineBuilder::Redirect(int value, const Place& place, bool is_read) {
  if (!CanMove(value, {place.index.per_line, true}, is_read)) return false;
  origins_[value] = {.needs_register = true};
  openings_.back().emplace_back(Locate{value, place});
  return true;
}

Routine RoutineBuilder::Finish() && {
  for (size_t i = 0; i < openings_.size(); ++i) {
    std::vector<Operation>& operations = routine_.segments[i];
    operations.insert(operations.begin(), openings_[i].begin(),
                      openings_[i].end());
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
