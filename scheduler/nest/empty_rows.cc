#include "ferrite/scheduler/nest/empty_rows.h"

#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {

int RowHasPoints(NestBuilder& builder) {
  const Loops& loops = builder.loops();
  return builder.NonNegative(Product(ExtentsOf(loops, loops.reduced_set())) -
                             1);
}

Nest GuardEmptyRows(Nest nest) {
  const LoopSet reduced = nest.loops.reduced_set();
  const Expr points = Product(ExtentsOf(nest.loops, reduced));
  if (nest.loops.ranges().ProveLess(0, points)) return nest;

  const std::vector<LoopSet> depends = Dependences(nest);
  NestBuilder builder(nest.loops);
  const int has_points = RowHasPoints(builder);
  builder.Append(nest, {}, [&](int position, Instruction copy) {
    // Checks and gathers depend on data, so they leave the sweep if fusion
    // later shows that data to be the same all along the row.
    if (copy.opcode == Opcode::kLoad &&
        ((depends[position] & reduced) == 0 || copy.offset != kNone)) {
      copy.mask = builder.Both(copy.mask, has_points);
    } else if (copy.opcode == Opcode::kCheck) {
      copy.operands[0] = builder.Both(copy.operands[0], has_points);
    }
    return builder.Add(std::move(copy));
  });
  return std::move(builder).Finish(std::move(nest.nodes));
}

}  // namespace ferrite
