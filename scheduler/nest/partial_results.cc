#include "ferrite/scheduler/nest/partial_results.h"

#include <algorithm>
#include <span>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/reductions.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {

Expr LengthOfRun(const Expr& extent, const Expr& length, const Expr& run) {
  return ExactDiv(extent, length) ? length : Min(length, extent - run * length);
}

Expr PartialResults::Address(std::span<const Expr> point) const {
  return Dot(point, DenseStrides(shape_, order_));
}

void PartialResults::Store(NestBuilder& builder, int source,
                           std::span<const int> results, const Expr& address) {
  for (const int result : results) {
    if (result == kNone) continue;
    const int buffer =
        program_.AddTemporary({builder[result].type, shape_}, order_);
    builder.Store(buffer, address, result);
    buffers_[source].push_back(buffer);
  }
}

Operands PartialResults::Load(NestBuilder& builder, int source,
                              const Expr& address, int mask) const {
  Operands loads;
  for (const int buffer : buffers_.at(source)) {
    loads.push_back(builder.Add({.opcode = Opcode::kLoad,
                                 .type = program_.buffers[buffer].type.dtype,
                                 .buffer = buffer,
                                 .index = address,
                                 .mask = mask}));
  }
  return loads;
}

Results PartialResults::LoadResults(NestBuilder& builder, int reduction,
                                    const Expr& address) const {
  Results results = {kNone, kNone};
  std::ranges::copy(Load(builder, reduction, address), results.begin());
  return results;
}

}  // namespace ferrite
