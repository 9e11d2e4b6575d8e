#include "ferrite/codegen_cpu/prebuilt/machine.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu::prebuilt {

Machine::Machine(const Routine& routine, Invocation& invocation, Arena& arena)
    : routine_(routine),
      invocation_(invocation),
      indices_(routine.indices, invocation.sizes, arena),
      memory_(arena.Take<std::byte>(routine.memory_bytes)),
      views_(arena.Take<View>(routine.values.size())) {
  View* view = views_;
  for (const Routine::Value& value : routine.values) {
    *view++ = value.constant == kNone
                  ? RegisterOf(value)
                  : View{const_cast<std::byte*>(
                        routine.constants[value.constant].bytes.data())};
  }
}

int Machine::MostLines(int64_t points) const {
  const Grid& grid = routine_.indices.grid();
  if (grid.line_loop == kNone || 2 * points > routine_.block_points) return 1;
  const int padded = (std::max<int>(points, 1) + grid.lanes - 1) & -grid.lanes;
  return std::min(routine_.block_points / padded, kMostEntries);
}

void Machine::SetLines(int lines) {
  block_.lines = lines;
  indices_.Set(Grid::kLines, lines);
}

void Machine::SetPoints(int points) {
  if (points == block_.points) return;
  block_.points = points;
  indices_.Set(Grid::kPoints, points);
  const int lanes = routine_.indices.grid().lanes;
  padded_points_ = (points + lanes - 1) & -lanes;
  has_whole_parts_ = (points & (routine_.part_lanes - 1)) == 0;
  View* view = views_;
  for (const Routine::Value& value : routine_.values) {
    if (value.offset != kNone && value.shape.varies) *view = RegisterOf(value);
    ++view;
  }
}

View Machine::RegisterOf(const Routine::Value& value) const {
  const auto [per_line, varies] = value.shape;
  const int points = varies ? padded_points_ : routine_.part_lanes;
  return {.data = memory_ + std::max<int64_t>(value.offset, 0),
          .pitch = per_line ? points * value.bytes : 0,
          .step = varies ? routine_.part_lanes * value.bytes : 0};
}

void Machine::Run(int segment) {
  indices_.Update();
  for (const Operation& operation : routine_.segments[segment])
    std::visit([&](const auto& kind) { Do(kind); }, operation);
  failed_vector_ = 0;
}

inline void Machine::Do(const Apply& apply) {
  const auto [a, b, c] = apply.operands;
  apply.primitive(views_[apply.result], {views_ + a, views_ + b, views_ + c},
                  BlockOf(apply.shape));
}

inline void Machine::Do(const Chain& chain) {
  chain.primitive(chain.links, views_, BlockOf(chain.shape),
                  chain.streams != kNone && has_whole_parts_ &&
                      indices_[chain.streams] != 0);
}

inline void Machine::Do(const Locate& locate) {
  const Place& place = locate.place;
  if (place.buffer != kNone && !has_whole_parts_) return;
  const Routine::Value& value = routine_.values[locate.value];
  views_[locate.value] = {
      .data = BufferOf(place) + indices_[place.index.first] * place.bytes,
      .pitch = indices_[place.index.line_stride] * place.bytes,
      .step = value.shape.varies ? routine_.part_lanes * value.bytes : 0};
}

void Machine::Do(const Transfer& transfer) {
  if (transfer.is_located && has_whole_parts_) return;
  const Block block = BlockOf(transfer.shape);
  int64_t firsts[kMostEntries];
  indices_.Tabulate(transfer.place.index, block.lines, firsts);
  AddOffsetsAndMasks(transfer, block.lines, firsts);
  if (transfer.may_locate && TryToLocate(transfer, block.lines, firsts)) return;
  const Access access = {
      .buffer = BufferOf(transfer.place),
      .firsts = firsts,
      .stride = indices_[transfer.stride],
      .streams = transfer.streams != kNone && indices_[transfer.streams] != 0,
      .value = transfer.value == kNone ? View() : views_[transfer.value],
      .offsets = transfer.takes_offset ? views_[transfer.offset] : View(),
      .mask = transfer.takes_mask ? views_[transfer.mask] : View(),
      .block = block};
  if (transfer.place.index.by_vectors) return DoByVectors(transfer, access);
  transfer.primitive(access);
}

bool Machine::TryToLocate(const Transfer& load, int lines,
                          const int64_t* firsts) {
  View& view = views_[load.value];
  view = RegisterOf(routine_.values[load.value]);
  if (!has_whole_parts_ ||
      std::count(firsts, firsts + lines, Access::kMaskedOff) > 0)
    return false;
  const int64_t pitch = lines > 1 ? firsts[1] - firsts[0] : 0;
  for (int line = 2; line < lines; ++line) {
    if (firsts[line] - firsts[line - 1] != pitch) return false;
  }
  view.data = BufferOf(load.place) + firsts[0] * load.place.bytes;
  view.pitch = pitch * load.place.bytes;
  return true;
}

void Machine::AddOffsetsAndMasks(const Transfer& transfer, int lines,
                                 int64_t* firsts) {
  const bool adds = transfer.offset != kNone && !transfer.takes_offset;
  const bool masks = transfer.mask != kNone && !transfer.takes_mask;
  if (!adds && !masks) return;
  const int points = transfer.place.index.by_vectors ? block_.points : 1;
  for (int line = 0; line < lines; ++line) {
    for (int i = 0; i < points; i += routine_.indices.grid().lanes, ++firsts) {
      if (masks && IntegerAt(transfer.mask, line, i) == 0) {
        *firsts = Access::kMaskedOff;
      } else if (adds) {
        *firsts += IntegerAt(transfer.offset, line, i);
      }
    }
  }
}

// Each vector becomes a line of a smaller block: either all those of one line,
// or one of each line.
void Machine::DoByVectors(const Transfer& transfer, const Access& whole) {
  const int lanes = routine_.indices.grid().lanes;
  const auto [lines, points] = whole.block;
  const int vectors = indices_.CountVectors();
  const auto run = [&](int line, int vector, const int64_t* firsts, Block block,
                       bool goes_along) {
    Access piece = whole;
    piece.firsts = firsts;
    piece.block = block;
    for (View* view : {&piece.value, &piece.offsets, &piece.mask}) {
      const int64_t vector_bytes = view->step * (lanes / routine_.part_lanes);
      view->data += line * view->pitch + vector * vector_bytes;
      if (goes_along) view->pitch = vector_bytes;
    }
    transfer.primitive(piece);
  };
  if (lines <= vectors || transfer.is_ordered) {
    const int full = points / lanes, rest = points % lanes;
    for (int line = 0; line < lines; ++line) {
      const int64_t* const firsts = whole.firsts + line * vectors;
      run(line, 0, firsts, {full, lanes}, /*goes_along=*/true);
      if (rest > 0) run(line, full, firsts + full, {1, rest}, true);
    }
    return;
  }
  for (int vector = 0; vector < vectors; ++vector) {
    int64_t firsts[kMostEntries];
    for (int line = 0; line < lines; ++line)
      firsts[line] = whole.firsts[line * vectors + vector];
    run(0, vector, firsts, {lines, std::min(lanes, points - vector * lanes)},
        /*goes_along=*/false);
  }
}

void Machine::Do(const Check& check) {
  const Block block = BlockOf(routine_.values[check.failed].shape);
  const View failed = views_[check.failed];
  for (int line = 0; line < block.lines; ++line) {
    int point = 0;
    while (point < block.points && failed.IntegerAt(line, point, 4) == 0)
      ++point;
    if (point == block.points) continue;
    const int vector =
        line * padded_points_ + (point & -routine_.indices.grid().lanes);
    if (invocation_.fault != 0 && vector >= failed_vector_) return;
    invocation_.fault = check.number + 1;
    failed_vector_ = vector;
    std::ranges::copy(invocation_.no_lookup, invocation_.lookup);
    for (size_t i = 0; i < check.axes.size(); i += 2) {
      if (BlameIndex(IntegerAt(check.axes[i], line, point),
                     IntegerAt(check.axes[i + 1], line, point),
                     invocation_.lookup))
        break;
    }
    return;
  }
}

}  // namespace ferrite::cpu::prebuilt
