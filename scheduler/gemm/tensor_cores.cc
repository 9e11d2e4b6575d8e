#include "ferrite/scheduler/gemm/tensor_cores.h"

#include <algorithm>
#include <optional>
#include <span>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// What `value` was cast from, through types that hold every byte of its kind.
int Unwidened(const Nest& nest, int value) {
  const Instruction& step = nest.body[value];
  const bool widens =
      step.opcode == Opcode::kPointwise && step.op == PointwiseOp::kCast &&
      ByteSize(step.type) > 1 &&
      (IsFloat(step.type) || IsSignedInteger(step.type)) &&
      IsFloat(step.type) == IsFloat(nest.body[step.operands[0]].type);
  return widens ? Unwidened(nest, step.operands[0]) : value;
}

}  // namespace

std::optional<Operands> FindCoreOperands(const Nest& nest,
                                         const Target& target) {
  if (target.tensor_multiply_adds_per_cycle == 0) return std::nullopt;
  const Instruction& dot = nest.body[FindDot(nest)];
  const Operands bytes = {Unwidened(nest, dot.operands[0]),
                          Unwidened(nest, dot.operands[1])};
  const auto are = [&](DType one, DType other) {
    return std::ranges::all_of(bytes, [&](int value) {
      return nest.body[value].type == one || nest.body[value].type == other;
    });
  };
  if (dot.type == DType::kI32 && are(DType::kI8, DType::kU8)) return bytes;
  if (dot.bits == 0) return std::nullopt;
  if (target.has_wgmma && are(DType::kF8E4M3FN, DType::kF8E5M2)) return bytes;
  if (nest.body[dot.operands[0]].type == DType::kF32) return dot.operands;
  return std::nullopt;
}

void UseTensorCores(GemmKernel& draft, const Nest& nest,
                    std::span<const Buffer> buffers,
                    const ScheduleContext& context) {
  const std::optional<Operands> values = FindCoreOperands(nest, context.target);
  if (!values) return;
  for (const int i : {0, 1}) {
    Callback& prologue = draft.callbacks[i];
    prologue = MakeUnconverted(WithOperand(nest, prologue.role, (*values)[i]),
                               prologue.role, context);
    prologue.direct = context.gemm_rules->is_direct(prologue, buffers);
  }
  draft.is_tf32 = draft.operand_type() == DType::kF32;
}

}  // namespace ferrite
