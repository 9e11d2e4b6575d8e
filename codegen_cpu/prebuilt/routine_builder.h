// Makes a Routine, operation by operation, and then gives out its registers.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_ROUTINE_BUILDER_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_ROUTINE_BUILDER_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/chain_primitive.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"

namespace ferrite::cpu::prebuilt {

class RoutineBuilder {
 public:
  RoutineBuilder(Isa isa, Grid grid, int size_count, int block_points);

  Isa isa() const { return isa_; }
  IndexProgram& indices() { return routine_.indices; }
  const Grid& grid() const { return routine_.indices.grid(); }
  int part_lanes() const { return routine_.part_lanes; }
  int block_points() const { return routine_.block_points; }
  Shape ShapeOf(int value) const { return routine_.values[value].shape; }
  // That of what is done at every point.
  Shape whole() const { return {grid().line_loop != kNone, true}; }

  // Later operations go into it.
  int StartSegment();
  void Add(Operation operation);

  // Returns its offset.
  int64_t AddArray(int64_t bytes);
  Place InArray(int64_t array, int bytes, const Expr& index) {
    return {.array = array, .bytes = bytes, .index = indices().AddIndex(index)};
  }

  // These return a new value.
  int Constant(uint64_t bits, DType type);
  // The next operation computes it.
  int Result(int bytes, Shape shape);
  // Whoever runs the routine binds it.
  int Parameter(int bytes, Shape shape);
  int Compute(Primitive* primitive, int bytes,
              std::initializer_list<int> operands,
              std::optional<Link::Code> link = std::nullopt);
  // What lies at `place`, in an array.
  int Find(const Place& place, int bytes, bool varies);

  void Copy(int from, int to);
  // Puts `value` at `place`, in an array.
  void Put(int value, const Place& place);
  // Puts `value` where a parameter will say, and returns that. `is_read` is
  // true if operations read the same memory.
  int Yield(int value, bool is_read);
  // Has `value` computed at `place` in a buffer, if that can be done.
  bool Redirect(int value, const Place& place, bool is_read);
  // The same for a copy of an f32, which goes around the caches where `streams`
  // is not 0. Returns the copy.
  int Stream(int value, const Place& place, Slot streams);
  // Has the segment ask for what lies at `place`, if it has the time.
  void Prefetch(const Place& place);
  // For operations that read arrays which their segment writes.
  void KeepOrder() { keeps_order_ = true; }

  Routine Finish() &&;

 private:
  struct Origin {
    bool needs_register = false;
    // True if its memory is read other than through it.
    bool is_exposed = false;
    // Those of the operation that computes it, while it may yet be moved.
    int segment = kNone;
    int position = kNone;
  };

  bool CanMove(int value, Shape shape, bool is_read) const;
  std::vector<int> CountUses() const;
  void AllocateRegisters();

  const Isa isa_;
  Routine routine_;
  std::vector<Origin> origins_;
  struct Extras {
    std::vector<Operation> opening;  // ahead of all other operations
    std::vector<int> prefetched;
    Slot streams = kNone;
  };
  std::vector<Extras> extras_;  // for each segment
  bool keeps_order_ = false;
};

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_ROUTINE_BUILDER_H_
