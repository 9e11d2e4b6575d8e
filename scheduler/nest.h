// A loop nest: the scheduler's working form, between a graph and a kernel.
//
// Lowering makes one nest for each stored value, fusion merges nests, and each
// that remains becomes a kernel. A nest says what is computed at each point; it
// has no stages, tiles or lanes yet, and its buffers are the plan's.

#ifndef FERRITE_SCHEDULER_NEST_H_
#define FERRITE_SCHEDULER_NEST_H_

#include <cstdint>
#include <string>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"

namespace ferrite {

struct Nest {
  Loops loops;
  std::vector<Instruction> body;
  std::vector<int> nodes;  // the graph nodes that it computes, ascending
};

inline LoopSet Only(int loop) { return LoopSet{1} << loop; }

// What a nest does besides reducing whole rows; never two of these. In all but
// a plain nest, the last loop has a meaning, and must stay as it is.
enum class Form : uint8_t {
  kPlain,
  kScanning,
  kGrouped,  // some reduction has Scope::kGroup
  kMixed,    // some has Scope::kColumn
};
Form FormOf(const Nest& nest);

// The variables that occur in `index`.
LoopSet VariablesOf(const Expr& index);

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

// For each instruction, whether it needs the result of a column's reduction.
std::vector<bool> FollowsColumns(const Nest& nest);

// The buffers that instructions with `opcode` use, ascending and each once.
std::vector<int> BuffersOf(const Nest& nest, Opcode opcode);

// Roughly how many machine instructions `instruction` takes.
int CostOf(const Instruction& instruction);

// True if an index or extent has lost its meaning; see Expr::overflowed.
bool HasOverflow(const Nest& nest);

// The loops, then one instruction to a line.
std::string ToString(const Nest& nest);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_H_
