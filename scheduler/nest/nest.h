// A loop nest: the scheduler's working form, between a graph and a kernel.
//
// Lowering makes one nest for each stored value, fusion merges nests, and each
// that remains becomes a kernel. A nest says what is computed at each point; it
// has no stages, tiles or lanes yet, and its buffers are the plan's.

#ifndef FERRITE_SCHEDULER_NEST_NEST_H_
#define FERRITE_SCHEDULER_NEST_NEST_H_

#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// A stable sort by the bits from `first` up to `end` puts some words in order.
struct KeyBits {
  int first = 0;
  int end = 64;
};

// The work of sort_words. It may overwrite its operand.
struct SortRows {
  Expr rows;
  Expr length;
  Expr count;  // how many words of each row are wanted
  KeyBits key = {};
};

struct Nest {
  // True for a sort or a call. It has no loops, and its body only names whole
  // buffers: a load for each operand, and then a store for each result.
  bool is_opaque() const {
    return !std::holds_alternative<std::monostate>(opaque);
  }

  Loops loops;
  std::vector<Instruction> body;
  std::vector<int> nodes;  // the graph nodes that it computes, ascending
  std::variant<std::monostate, SortRows, FunctionCall> opaque;
};

Form FormOf(const Nest& nest);

// True if it writes over what an earlier nest has stored.
bool Updates(const Nest& nest);

// The variables that occur in `index`.
inline LoopSet VariablesOf(const Expr& index) { return index.VariableSet(); }

// The variables of the first `count` loops.
std::vector<Expr> LoopVariables(int count);

// The extents of the loops in `set`, in order.
std::vector<Expr> ExtentsOf(const Loops& loops, LoopSet set);

// True if `index` is a sum of variables times sizes, plus a size.
bool IsAffine(const Expr& index);

// What a step along `loop` adds to `index`, which is affine in that loop.
Expr Coefficient(const Expr& index, int loop);

// For each instruction, the loops on which it depends. A reduction, a scan or a
// kept value depends on all of them, and a result on all outside its scope.
std::vector<LoopSet> Dependences(const Nest& nest);

// For each instruction, whether it is or needs one for which `is_source` holds.
std::vector<bool> Follows(
    const Nest& nest, absl::FunctionRef<bool(const Instruction&)> is_source);

// For each instruction, whether it is `value` or goes into it.
std::vector<bool> SourcesOf(const Nest& nest, int value);

// For each instruction, whether it needs the result of a column's reduction.
std::vector<bool> FollowsColumns(const Nest& nest);

// The buffers that instructions with `opcode` use, ascending and each once.
std::vector<int> BuffersOf(const Nest& nest, Opcode opcode);

// True for a kDot, and for the kAttend that sums the values: each multiplies
// its first two operands at every point of theirs.
inline bool Multiplies(const Instruction& instruction) {
  return instruction.opcode == Opcode::kDot ||
         (instruction.opcode == Opcode::kAttend &&
          (instruction.bits == kWeightedMean ||
           instruction.bits == kWeightedSum));
}

// Roughly how many machine instructions `instruction` takes.
int CostOf(const Instruction& instruction);

// True if an index or extent has lost its meaning; see Expr::overflowed.
bool HasOverflow(const Nest& nest);

// The loops, then one instruction to a line, as parser.h reads them. The keys
// of users' tuning files are hashes of this text.
std::string ToString(const Nest& nest);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_NEST_H_
