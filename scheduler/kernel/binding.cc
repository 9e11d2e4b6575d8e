#include "ferrite/scheduler/kernel/binding.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// The position of `item` in `list`, to which it is added if it is new.
template <typename T>
int Intern(std::vector<T>& list, const T& item) {
  const auto position = std::ranges::find(list, item) - list.begin();
  if (position == std::ssize(list)) list.push_back(item);
  return static_cast<int>(position);
}

}  // namespace

void Binder::ChooseIndexType(const Expr& exceeds, const Target& target) {
  if (target.integer_bytes == ByteSize(DType::kI64) || exceeds == 1) return;
  step_.needs_wide_indices = exceeds;
  kernel_.index_type = DType::kI32;
  kernel_.may_widen = exceeds != 0;
}

Expr Binder::Bind(const Expr& expr) {
  // The address of an element of an empty tensor is never used, but it may be
  // computed, and a division by zero would trap.
  const auto bind_divisor = [&](const Expr& divisor) {
    if (divisor.is_constant()) return divisor;
    const int position = PositionOf(Max(divisor, 1));
    Intern(kernel_.divisors, position);
    return SizeArgument(position);
  };
  return expr.MapAtoms([&](const auto& atom) {
    Expr whole = FromAtom(atom);
    if (!whole.HasVariables() && Ranges().ProveNonNegative(whole))
      return AsArgument(whole);
    if (atom->is_leaf()) return whole;
    const bool divides =
        atom->kind == Atom::Kind::kFloorDiv || atom->kind == Atom::Kind::kMod;
    const Expr lhs = Bind(atom->lhs);
    return FromAtom(
        {.kind = atom->kind,
         .lhs = lhs,
         .rhs = divides ? bind_divisor(atom->rhs) : Bind(atom->rhs)});
  });
}

void Binder::Bind(Code& code) {
  for (Expr& extent : code.loops.extents) extent = Bind(extent);
  for (Statement& statement : code.body) {
    statement.index = statement.opcode == Opcode::kStore
                          ? BindStore(statement.index)
                          : Bind(statement.index);
    statement.lane_stride = Bind(statement.lane_stride);
    if (statement.readable && !statement.readable->is_constant())
      statement.readable = AsArgument(*statement.readable);
    if (statement.is_access()) BindBuffer(statement);
  }
}

int Binder::PositionOf(const Expr& value) {
  const int position = Intern(step_.sizes, value);
  kernel_.size_count = static_cast<int>(step_.sizes.size());
  return position;
}

// The pieces of a concatenation differ only in where their stores start. With
// that as an argument they are one kernel, however many they are.
Expr Binder::BindStore(const Expr& index) {
  const int64_t start = index.constant_term();
  if (start <= 0) return Bind(index);
  const Expr origin = AsArgument(start);
  return Bind(index - start) + origin;
}

void Binder::BindBuffer(Statement& access) {
  access.buffer = Intern(step_.buffers, access.buffer);
  kernel_.arguments.resize(step_.buffers.size());
  Argument& argument = kernel_.arguments[access.buffer];
  argument.dtype = access.type;
  argument.read |=
      access.opcode == Opcode::kLoad || access.write != Write::kFirst;
  argument.written |= access.opcode == Opcode::kStore;
}

Expr Exceeds32Bits(const Nest& nest, std::span<const int64_t> overhang,
                   std::span<const Buffer> buffers) {
  // Counters run past the end of a loop by less than this.
  constexpr int64_t kCounterRoom = int64_t{1} << 24;
  std::vector<Expr> extents = nest.loops.extents;
  for (size_t loop = 0; loop < extents.size(); ++loop)
    extents[loop] += overhang[loop];
  const std::span<const Expr> loops = nest.loops.extents;
  std::vector<Expr> values = {Product(loops.first(nest.loops.parallel)),
                              Product(loops.subspan(nest.loops.parallel))};
  for (const Expr& extent : loops) Intern(values, extent);
  for (const Instruction& instruction : nest.body) {
    Intern(values, instruction.index);
    if (instruction.offset != kNone) {
      Intern(values, SpanOf(buffers[instruction.buffer]));
    }
  }
  const Ranges ranges(extents);
  Expr largest;
  for (const Expr& value : values) {
    largest =
        Max(largest, ranges.MaxMagnitude(value).value_or(Expr::Overflow()));
  }
  const Expr exceeds = Indicator(
      {{{largest, std::numeric_limits<int32_t>::max() - kCounterRoom}}});
  return exceeds.overflowed() ? 1 : exceeds;
}

}  // namespace ferrite
