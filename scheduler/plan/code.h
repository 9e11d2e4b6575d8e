// Instructions that run a vector at a time.
//
// Neighbouring points along one loop, the *vector loop*, run together as the
// lanes of a vector.

#ifndef FERRITE_SCHEDULER_PLAN_CODE_H_
#define FERRITE_SCHEDULER_PLAN_CODE_H_

#include <optional>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {

// An instruction, and what is known about it once the vectors are chosen.
struct Statement : Instruction {
  // The loops on which its value or effect depends, through its inputs too.
  LoopSet depends = 0;

  // False if it is the same in all lanes of a vector. An operation that varies
  // may have operands that do not.
  bool varies = false;

  // Within a vector, `index` at lane l is `index` at the first lane plus
  // l * lane_stride. Any other dependence on the lane is in `offset`.
  Expr lane_stride;

  // For an access: a power of two, at most `lanes`, that divides `index` plus
  // `offset` at the first lane of every vector.
  int alignment = 1;

  // For an access: `index` has the form
  // `rest + lane_stride * vector variable + variable of the loop across`, with
  // neither mask nor offset. That is the cross loop or the depth loop. Its part
  // of the tile passes through on-chip memory, where it is transposed.
  // `alignment` then divides `rest`, and `pitch_alignment` divides lane_stride;
  // both are at most 16.
  bool transposed = false;
  int across = kNone;
  int pitch_alignment = 1;

  // See kernel/coalescing.h. If `chunk` is not 0, the access may move whole
  // aligned chunks of that many elements, and its first lane lies `phase`
  // elements into one. The stores whose elements alternate with this one's,
  // itself included, are `interleaved`, in the order of their addresses.
  int chunk = 0;
  int phase = 0;
  std::vector<int> interleaved;
  // If present, a load may read any of this many elements of its buffer, and
  // its dead lanes need not be zero.
  std::optional<Expr> readable;

  // For a kReduce with a position: positions rise in iteration order, so that
  // an accumulator which is fed in that order need not compare them.
  bool ascending = false;

  // For a kCheck: its position in Step::checks.
  int check = kNone;
};

struct Code {
  Loops loops;
  std::vector<Statement> body;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_CODE_H_
