#include "ferrite/scheduler/kernel_builder.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/coalescing.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/library_product.h"
#include "ferrite/scheduler/narrowing.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/slots.h"
#include "ferrite/scheduler/stages.h"
#include "ferrite/scheduler/strategy.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/templates.h"
#include "ferrite/scheduler/vectorization.h"

namespace ferrite {
namespace {

// The position of `item` in `list`, to which it is added if it is new.
template <typename T>
int Intern(std::vector<T>& list, const T& item) {
  const auto position = std::ranges::find(list, item) - list.begin();
  if (position == std::ssize(list)) list.push_back(item);
  return static_cast<int>(position);
}

// 1 at the sizes for which an index or a counter may need more than 32 bits;
// otherwise 0.
Expr Exceeds32Bits(const Nest& nest, const Tiling& tiling,
                   std::span<const Buffer> buffers) {
  // Counters run past the end of a loop by less than this.
  constexpr int64_t kCounterRoom = int64_t{1} << 24;
  std::vector<Expr> extents = nest.loops.extents;
  extents[tiling.vector_loop] += tiling.lanes + tiling.vector_tile;
  for (const int loop : {tiling.cross_loop, tiling.depth_loop}) {
    if (loop != kNone) extents[loop] += tiling.TileAlong(loop);
  }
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

// Replaces the parts of indices that depend on sizes alone by arguments, which
// the host evaluates once.
class SizeBinder {
 public:
  Expr Bind(const Expr& expr) {
    return expr.MapAtoms([&](const auto& atom) {
      Expr whole = FromAtom(atom);
      if (!whole.HasVariables() && Ranges().ProveNonNegative(whole)) {
        return Argument(whole);
      }
      if (atom->is_leaf()) return whole;
      const bool divides =
          atom->kind == Atom::Kind::kFloorDiv || atom->kind == Atom::Kind::kMod;
      const Expr lhs = Bind(atom->lhs);
      return FromAtom({.kind = atom->kind,
                       .lhs = lhs,
                       .rhs = divides ? Divisor(atom->rhs) : Bind(atom->rhs)});
    });
  }

  // The pieces of a concatenation differ only in where their stores start. With
  // that as an argument they are one kernel, however many they are.
  Expr BindStore(const Expr& index) {
    const int64_t start = index.constant_term();
    return start > 0 ? Bind(index - start) + Argument(start) : Bind(index);
  }

  // Precondition: `value` is never negative.
  Expr Argument(const Expr& value) {
    return Expr::Symbol(SizeArgumentName(Position(value)));
  }
  int Position(const Expr& value) { return Intern(values_, value); }

  std::vector<Expr> values() && { return std::move(values_); }

 private:
  // The address of an element of an empty tensor is never used, but it may be
  // computed, and a division by zero would trap.
  Expr Divisor(const Expr& divisor) {
    return divisor.is_constant() ? divisor : Argument(Max(divisor, 1));
  }

  std::vector<Expr> values_;
};

// The kernel itself, and then its slots.
std::vector<Kernel*> PartsOf(Kernel& kernel) {
  std::vector<Kernel*> parts = {&kernel};
  for (Slot& slot : kernel.slots) parts.push_back(&slot.code);
  return parts;
}

// The values of Slot::map_sizes for each slot, or none where it gets no map.
std::vector<std::vector<Expr>> MapsOf(const Kernel& kernel) {
  std::vector<std::vector<Expr>> maps;
  // The copy engine's coordinates have 32 bits.
  if (kernel.tiling.lasting_blocks == 0 || kernel.index_type != DType::kI32)
    return maps;
  for (const Slot& slot : kernel.slots) {
    const std::vector<Expr>& extents = slot.code.loops.extents;
    const std::optional<Expr> pitch = MappedPitch(slot);
    maps.push_back(pitch ? std::vector{extents[2], extents[1], *pitch}
                         : std::vector<Expr>());
  }
  return maps;
}

void BindSizes(Kernel& kernel, Step& step) {
  SizeBinder binder;
  const std::vector<std::vector<Expr>> maps = MapsOf(kernel);
  for (Kernel* part : PartsOf(kernel)) {
    for (Expr& extent : part->loops.extents) extent = binder.Bind(extent);
    for (Statement& statement : part->body) {
      statement.index = statement.opcode == Opcode::kStore
                            ? binder.BindStore(statement.index)
                            : binder.Bind(statement.index);
      statement.lane_stride = binder.Bind(statement.lane_stride);
      if (statement.readable && !statement.readable->is_constant())
        statement.readable = binder.Argument(*statement.readable);
    }
  }
  for (size_t slot = 0; slot < maps.size(); ++slot) {
    if (maps[slot].empty()) continue;
    std::ranges::transform(
        maps[slot], kernel.slots[slot].map_sizes.emplace().begin(),
        [&](const Expr& value) { return binder.Position(value); });
  }
  kernel.key_limit = binder.Bind(kernel.key_limit);
  if (kernel.key_start) kernel.key_start = binder.Bind(*kernel.key_start);
  Tiling& tiling = kernel.tiling;
  if (tiling.peel) tiling.peel = binder.Bind(*tiling.peel);
  tiling.tiles = binder.Bind(tiling.tiles);
  if (!kernel.exceeds_cache.is_constant()) {
    kernel.exceeds_cache = binder.Argument(kernel.exceeds_cache);
  }
  step.sizes = std::move(binder).values();
  kernel.size_count = static_cast<int>(step.sizes.size());
}

void BindBuffers(Kernel& kernel, Step& step) {
  for (Kernel* part : PartsOf(kernel)) {
    for (Statement& statement : part->body) {
      if (!statement.is_access()) continue;
      statement.buffer = Intern(step.buffers, statement.buffer);
      kernel.arguments.resize(step.buffers.size());
      Argument& argument = kernel.arguments[statement.buffer];
      argument.dtype = statement.type;
      argument.read |=
          statement.opcode == Opcode::kLoad || statement.write != Write::kFirst;
      argument.written |= statement.opcode == Opcode::kStore;
    }
  }
}

// A buffer is read at most once and written at most once, however many accesses
// there are; arithmetic counts where it can be hoisted to.
void CountWork(const Nest& nest, std::span<const Buffer> buffers,
               const ScheduleContext& context, Step& step) {
  const std::vector<LoopSet> depends = Dependences(nest);
  const auto points = [&](int value) {
    // The first part of a split row is as long as any.
    return Product(ExtentsOf(nest.loops, depends[value]))
        .Substitute(std::vector<Expr>(nest.loops.size()));
  };
  for (Opcode opcode : {Opcode::kLoad, Opcode::kStore}) {
    for (int id : BuffersOf(nest, opcode)) {
      Expr elements;
      for (int value = 0; value < std::ssize(nest.body); ++value) {
        const Instruction& access = nest.body[value];
        if (access.opcode == opcode && access.buffer == id) {
          elements += points(value);
        }
      }
      const TensorType& type = buffers[id].type;
      const Expr whole = Product(type.shape) * (IsComplex(type.dtype) ? 2 : 1);
      if (context.Hint(whole) <= context.Hint(elements)) elements = whole;
      step.bytes += elements * ByteSize(ComponentType(type.dtype));
    }
  }
  for (int value = 0; value < std::ssize(nest.body); ++value) {
    const Opcode opcode = nest.body[value].opcode;
    if (opcode == Opcode::kPointwise || opcode == Opcode::kReduce) {
      step.operations += points(value);
    } else if (opcode == Opcode::kDot ||
               (opcode == Opcode::kAttend &&
                (nest.body[value].bits == kWeightedMean ||
                 nest.body[value].bits == kWeightedSum))) {
      const std::vector<int>& factors = nest.body[value].operands;
      step.operations +=
          2 * Product(ExtentsOf(nest.loops,
                                depends[factors[0]] | depends[factors[1]]));
    }
  }
}

void AddExchange(Kernel& kernel) {
  const Tiling& tiling = kernel.tiling;
  const int64_t rows = tiling.tiles.constant_term() / tiling.row_blocks;
  const int64_t slots_per_row =
      !tiling.cooperative ? 1
                          : std::ranges::count(kernel.body, Opcode::kReduce,
                                               &Statement::opcode) *
                                (tiling.row_blocks + 1);
  kernel.exchange_bytes = rows * slots_per_row * kExchangeSlotBytes;
  kernel.arguments.push_back({.dtype = DType::kU8, .written = true});
}

// A kernel cannot count on more than half of a cache that others use too.
Expr ExceedsCache(const Expr& bytes, const Target& target) {
  if (target.device != Device::kCpu) return 0;
  const Expr exceeds = Indicator({{{bytes, target.cache_bytes / 2 + 1}}});
  return exceeds.overflowed() ? 1 : exceeds;
}

// Scalar 64-bit arithmetic costs a CPU nothing extra.
void ChooseIndexType(const Expr& wide, const Target& target, Launch& launch) {
  if (target.device == Device::kCpu || wide == 1) return;
  launch.step.needs_wide_indices = wide;
  launch.kernel.index_type = DType::kI32;
  launch.kernel.may_widen = wide != 0;
}

Launch BuildTemplate(const Nest& nest, std::span<const Buffer> buffers,
                     const ScheduleContext& context) {
  Launch launch = {DraftTemplate(nest, buffers, context)};
  CountWork(nest, buffers, context, launch.step);
  if (PrefersLibrary(launch.kernel, context) &&
      std::ranges::all_of(
          std::array{kLeft, kRight, kResult},
          [&](SlotName name) { return SuitsLibrary(launch.kernel, name); })) {
    UseLibrary(launch.kernel, launch.step);
    return launch;
  }
  ChooseIndexType(Exceeds32Bits(nest, launch.kernel.tiling, buffers),
                  context.target, launch);
  BindBuffers(launch.kernel, launch.step);
  BindSizes(launch.kernel, launch.step);
  return launch;
}

}  // namespace

Launch BuildKernel(const ArrangedNest& arranged,
                   std::span<const Buffer> buffers,
                   const ScheduleContext& context) {
  if (IsContraction(FormOf(arranged.nest)))
    return BuildTemplate(arranged.nest, buffers, context);
  const auto [nest, persistent, tiling] = ChooseStrategy(
      {NarrowIntegers(arranged.nest), arranged.arrangement}, context);
  const Arrangement arrangement{tiling.vector_loop, tiling.cross_loop,
                                tiling.depth_loop};
  const Expr wide = Exceeds32Bits(nest, tiling, buffers);
  const DType offset_type = wide == 0 ? DType::kI32 : DType::kI64;

  StagedNest staged =
      FormStagesFor(ExpandIrregularIndices(nest, tiling, offset_type),
                    arrangement, persistent, context);

  Launch launch;
  CountWork(nest, buffers, context, launch.step);

  launch.kernel = {
      .exceeds_cache = ExceedsCache(launch.step.bytes, context.target),
      .loops = nest.loops,
      .form = FormOf(nest),
      .tiling = tiling,
      .persistent = persistent,
      .body = AnalyzeLanes(staged.nest, tiling,
                           ReachOfAccesses(staged.nest, arrangement, context)),
      .stages = std::move(staged.stages)};
  Coalesce(launch.kernel, buffers, context.target);
  ChooseIndexType(wide, context.target, launch);
  BindBuffers(launch.kernel, launch.step);
  BindSizes(launch.kernel, launch.step);
  if (tiling.cooperative ||
      std::ranges::any_of(nest.body, &Instruction::looks_back))
    AddExchange(launch.kernel);
  return launch;
}

}  // namespace ferrite
