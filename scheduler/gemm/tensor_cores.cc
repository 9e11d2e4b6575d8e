#include "ferrite/scheduler/gemm/tensor_cores.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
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

// True if each of `scales` is the same all over a block.
bool SuitBlocks(const Nest& nest, const Operands& scales) {
  constexpr int kInColumns = 3, kInDepth = 5;
  const GemmShape shape = ShapeOf(nest);
  NestBuilder builder(
      {{shape.batch, shape.m, CeilDiv(shape.n, kScaleColumns), kScaleColumns,
        CeilDiv(shape.k, kScaleDepth), kScaleDepth},
       kInColumns + 1});
  const std::vector<Expr> at = LoopVariables(kInDepth + 1);
  std::vector<int> copies(nest.body.size());
  builder.Append(
      nest,
      std::vector<Expr>{at[0], at[1], kScaleColumns * at[2] + at[kInColumns],
                        kScaleDepth * at[4] + at[kInDepth]},
      [&](int position, Instruction copy) {
        return copies[position] = builder.Add(std::move(copy));
      });
  const std::vector<LoopSet> depends =
      Dependences({builder.loops(), builder.body()});
  return std::ranges::none_of(scales, [&](int scale) {
    return (depends[copies[scale]] & (Only(kInColumns) | Only(kInDepth))) != 0;
  });
}

bool IsFp8(const Nest& nest, int value) {
  const DType type = nest.body[value].type;
  return IsFloat(type) && ByteSize(type) == 1;
}

std::optional<CoreOperands> FindScaledBlocks(const Nest& nest) {
  CoreOperands found;
  for (const int operand : nest.body[FindDot(nest)].operands) {
    const Instruction& product = nest.body[operand];
    if (product.opcode != Opcode::kPointwise ||
        product.op != PointwiseOp::kMul || product.type != DType::kF32)
      return std::nullopt;
    const int side = IsFp8(nest, Unwidened(nest, product.operands[0])) ? 0 : 1;
    found.values.push_back(Unwidened(nest, product.operands[side]));
    found.scales.push_back(product.operands[1 - side]);
    if (!IsFp8(nest, found.values.back())) return std::nullopt;
  }
  return SuitBlocks(nest, found.scales) ? std::optional(found) : std::nullopt;
}

}  // namespace

std::optional<CoreOperands> FindCoreOperands(const Nest& nest,
                                             const Target& target) {
  if (target.tensor_multiply_adds_per_cycle == 0) return std::nullopt;
  const Instruction& dot = nest.body[FindDot(nest)];
  const Operands bytes = {Unwidened(nest, dot.operands[0]),
                          Unwidened(nest, dot.operands[1])};
  const auto is_byte = [&](int value) {
    return nest.body[value].type == DType::kI8 ||
           nest.body[value].type == DType::kU8;
  };
  if (dot.type == DType::kI32 && std::ranges::all_of(bytes, is_byte))
    return CoreOperands{bytes};
  if (dot.bits == 0) return std::nullopt;
  if (target.has_wgmma) {
    if (IsFp8(nest, bytes[0]) && IsFp8(nest, bytes[1]))
      return CoreOperands{bytes};
    if (std::optional<CoreOperands> blocks = FindScaledBlocks(nest))
      return blocks;
  }
  if (nest.body[dot.operands[0]].type == DType::kF32)
    return CoreOperands{dot.operands};
  return std::nullopt;
}

void UseTensorCores(GemmKernel& draft, const Nest& nest,
                    std::span<const Buffer> buffers,
                    const ScheduleContext& context) {
  const std::optional<CoreOperands> found =
      FindCoreOperands(nest, context.target);
  if (!found) return;
  for (const int i : {0, 1}) {
    Callback& prologue = draft.callbacks[i];
    prologue =
        MakeUnconverted(WithOperand(nest, prologue.role, found->values[i]),
                        prologue.role, context);
    prologue.direct = context.gemm_rules->is_direct(prologue, buffers);
    if (found->scales.empty()) continue;
    Callback scales =
        MakeCallback(WithOperand(nest, prologue.role, found->scales[i]),
                     prologue.role, /*lanes=*/1, context);
    scales.role = i == 0 ? Role::kAScales : Role::kBScales;
    draft.callbacks.push_back(std::move(scales));
  }
  draft.is_tf32 = draft.operand_type() == DType::kF32;
}

}  // namespace ferrite
