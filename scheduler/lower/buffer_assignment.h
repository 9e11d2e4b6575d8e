// Where in memory the stored values of a graph lie, while it is being lowered.

#ifndef FERRITE_SCHEDULER_LOWER_BUFFER_ASSIGNMENT_H_
#define FERRITE_SCHEDULER_LOWER_BUFFER_ASSIGNMENT_H_

#include <set>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/lower/element_lowering.h"
#include "ferrite/scheduler/lower/row_padding.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {

// A tensor's axes as loops.
struct Space {
  Loops loops;
  std::vector<Expr> coordinates;  // for each axis, its loop's variable
};

// The `reduced` axes become the last loops.
Space SpaceOf(const Shape& shape, const std::vector<int>& reduced = {});

class BufferAssignment {
 public:
  // Gives the empty `program` a buffer for each input and output of its graph.
  BufferAssignment(NestProgram& program, const ScheduleContext& context);

  // The buffer of each value that has been lowered so far.
  const absl::flat_hash_map<Value, int>& all() const { return assigned_; }
  // With kNone, it no longer has one.
  int Assign(Value value, int buffer);

  bool Holds(int buffer, Value value) const {
    const auto found = assigned_.find(value);
    return found != assigned_.end() && found->second == buffer;
  }

  // From now on, no value goes to the output `buffer`.
  void Reserve(int buffer);

  // The results of `node` will not follow the order of what it loads.
  void KeepRowMajor(int node) { row_major_.insert(node); }

  // The first output that is `value`, or kNone.
  int OutputOf(Value value) const;

  // Adds a temporary for `value`, with its axes in `order`.
  int AddTemporary(Value value, std::span<const int> order = {});

  // Where `value` should go: to its output, or else to such a temporary, whose
  // rows may be padded.
  int BufferFor(Value value, std::span<const int> order = {});
  // The same, in the order that OrderOfLoads gives.
  int BufferFor(Value value, const NestBuilder& builder, const Space& space);

  // The axes as they lie in what `builder` has loaded at the coordinates of
  // `space`.
  std::vector<int> OrderOfLoads(const NestBuilder& builder,
                                const Space& space) const;

  // Reads values from their buffers.
  ElementLowering Elements(NestBuilder& builder) const {
    return {*program_.graph, program_.buffers, assigned_, builder};
  }

 private:
  NestProgram& program_;
  const ScheduleContext& context_;
  const RowPadding padding_;
  absl::flat_hash_map<Value, int> assigned_;
  absl::flat_hash_map<Value, int> outputs_;
  std::set<int> row_major_;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_BUFFER_ASSIGNMENT_H_
