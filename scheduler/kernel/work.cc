#include "ferrite/scheduler/kernel/work.h"

#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

Work CountWork(const Nest& nest, std::span<const Buffer> buffers,
               const ScheduleContext& context) {
  Work work;
  const std::vector<LoopSet> depends = Dependences(nest);
  const auto points = [&](int value) {
    // The first part of a split row is as long as any.
    return Product(ExtentsOf(nest.loops, depends[value]))
        .Substitute(std::vector<Expr>(nest.loops.size()));
  };
  for (Opcode opcode : {Opcode::kLoad, Opcode::kStore}) {
    for (int id : BuffersOf(nest, opcode)) {
      Expr elements;
      for (int value = 0; value < std::ssize(nest.body); ++value) {
        const Instruction& access = nest.body[value];
        if (access.opcode == opcode && access.buffer == id) {
          elements += points(value);
        }
      }
      const TensorType& type = buffers[id].type;
      const Expr whole = Product(type.shape) * (IsComplex(type.dtype) ? 2 : 1);
      if (context.Hint(whole) <= context.Hint(elements)) elements = whole;
      work.bytes += elements * ByteSize(ComponentType(type.dtype));
    }
  }
  for (int value = 0; value < std::ssize(nest.body); ++value) {
    const Opcode opcode = nest.body[value].opcode;
    if (opcode == Opcode::kPointwise || opcode == Opcode::kReduce) {
      work.operations += points(value);
    } else if (Multiplies(nest.body[value])) {
      const Operands& factors = nest.body[value].operands;
      work.operations +=
          2 * Product(ExtentsOf(nest.loops,
                                depends[factors[0]] | depends[factors[1]]));
    }
  }
  return work;
}

}  // namespace ferrite
