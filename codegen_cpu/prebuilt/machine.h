// Runs the segments of a routine on one block after another.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_MACHINE_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_MACHINE_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/codegen_cpu/support/arena.h"

namespace ferrite::cpu::prebuilt {

// The arguments of a call to a kernel, as in KernelFunction, and its result.
struct Invocation {
  void* const* buffers;
  const int64_t* sizes;
  int64_t first_tile, end_tile;
  int64_t* lookup;
  std::array<int64_t, 2> no_lookup = {lookup[0], lookup[1]};
  int32_t fault = 0;
};

class Machine {
 public:
  // It takes Routine::scratch_bytes from `arena`.
  Machine(const Routine& routine, Invocation& invocation, Arena& arena);

  Indices& indices() { return indices_; }
  int64_t Evaluate(Slot slot) {
    indices_.Update();
    return indices_[slot];
  }
  std::byte* BufferOf(const Place& place) const {
    return place.buffer == kNone
               ? memory_ + place.array
               : static_cast<std::byte*>(invocation_.buffers[place.buffer]);
  }

  // The most lines of a block, if each has `points` in all.
  int MostLines(int64_t points) const;
  void SetLines(int lines);
  void SetPoints(int points);

  // For a value that has no register and no Locate.
  void Bind(int value, View view) { views_[value] = view; }

  void Run(int segment);

 private:
  Block BlockOf(Shape shape) const {
    return {shape.per_line ? block_.lines : 1,
            shape.varies ? block_.points : 1};
  }
  View RegisterOf(const Routine::Value& value) const;
  int64_t IntegerAt(int value, int line, int point) const {
    return views_[value].IntegerAt(line, point, routine_.values[value].bytes);
  }

  void Do(const Apply& apply);
  void Do(const Chain& chain);
  void Do(const Locate& locate);
  void Do(const Transfer& transfer);
  void Do(const Check& check);
  void AddOffsetsAndMasks(const Transfer& transfer, int lines, int64_t* firsts);
  bool TryToLocate(const Transfer& load, int lines, const int64_t* firsts);
  void DoByVectors(const Transfer& transfer, const Access& whole);

  const Routine& routine_;
  Invocation& invocation_;
  Indices indices_;
  std::byte* memory_;
  View* views_;
  Block block_ = {1, 0};
  int padded_points_ = 0;
  bool has_whole_parts_ = false;
  // The vector of this block at which a check failed. Generated code would do
  // all checks on one vector before the next.
  int failed_vector_ = 0;
};

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_MACHINE_H_
