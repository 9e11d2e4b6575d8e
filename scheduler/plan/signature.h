// What every kernel has, of whatever kind: its arguments and its tiles.
//
// A kernel names neither the plan's buffers nor the graph's sizes, only its own
// arguments. So the same work on other data gives an equal kernel, and nothing
// that a user wrote reaches a code generator.

#ifndef FERRITE_SCHEDULER_PLAN_SIGNATURE_H_
#define FERRITE_SCHEDULER_PLAN_SIGNATURE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"

namespace ferrite {

// A buffer that a kernel uses. One that is written overlaps no other. One that
// is both read and written is updated in place: no point loads an element that
// another stores, unless they take turns.
struct Argument {
  DType dtype = DType::kF32;
  bool read = false;
  bool written = false;
};

struct KernelSignature {
  // Statement::buffer is a position in this list.
  std::vector<Argument> arguments;
  // If not 0, the last argument is this much memory for the kernel's own use.
  int64_t scratch_bytes = 0;
  // The only symbols in the kernel are s0, s1, ..., which a step passes as
  // arguments. They are never negative, and one that divides is never 0.
  int size_count = 0;
  std::vector<int> divisors;  // the positions of those that divide
  int check_count = 0;
  // i32 if every index, partial result of one and loop counter fits, with room
  // for a tile's overhang; otherwise i64.
  DType index_type = DType::kI64;
  // True if i32 does only up to some sizes; see Step::needs_wide_indices.
  bool may_widen = false;
  // How many pieces of work a launch has, which may run in any order. On a GPU,
  // each is a block. It may evaluate to 0.
  Expr tiles;
};

// The name of the symbol for size argument `position`.
inline std::string SizeArgumentName(int position) {
  return "s" + std::to_string(position);
}

inline Expr SizeArgument(int position) {
  return Expr::Symbol(SizeArgumentName(position));
}

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_SIGNATURE_H_
