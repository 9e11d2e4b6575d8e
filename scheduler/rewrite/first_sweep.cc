#include "ferrite/scheduler/rewrite/first_sweep.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/kernel/stages.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {

Pieces SeparateFirstSweep(const Nest& nest, NestProgram& program) {
  const std::vector<int> needed = SweepsNeeded(nest);
  const Shape rows = ExtentsOf(nest.loops, ~nest.loops.reduced_set());
  const Expr row = Dot(LoopVariables(nest.loops.parallel), DenseStrides(rows));
  std::vector<int> buffers(nest.body.size(), kNone);

  NestBuilder builder(nest.loops);
  builder.Append(nest, {}, [&](int value, Instruction copy) {
    if (needed[value] > 1) return builder.Add(std::move(copy));
    if (copy.has_effect()) return kNone;
    // Results ignore this stand-in, but Append drops the users of kNone.
    if (copy.opcode == Opcode::kReduce) return copy.operands[0];
    if (copy.opcode != Opcode::kResult) return builder.Add(std::move(copy));
    buffers[value] = program.AddTemporary({copy.type, rows});
    return builder.Load(copy.type, buffers[value], row);
  });
  Nest rest = std::move(builder).Finish(nest.nodes);
  if (std::ranges::none_of(rest.body, &Instruction::combines))
    rest.loops.parallel = rest.loops.size();

  const std::vector<int> read = BuffersOf(rest, Opcode::kLoad);
  NestBuilder first(nest.loops);
  first.Append(nest, {}, [&](int value, Instruction copy) {
    if (needed[value] > 1) return kNone;
    const int added = first.Add(std::move(copy));
    if (std::ranges::binary_search(read, buffers[value])) {
      first.Store(buffers[value], row, added);
    }
    return added;
  });
  return {std::move(first).Finish(nest.nodes), std::move(rest)};
}

}  // namespace ferrite
