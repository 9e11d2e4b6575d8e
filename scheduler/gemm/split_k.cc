#include "ferrite/scheduler/gemm/split_k.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/drafts.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/library_gemm.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {

ArrangedNest SeparateEpilogue(Nest& nest, int64_t parts, NestProgram& program,
                              const ScheduleContext& context) {
  const std::vector<Expr> extents = nest.loops.extents;
  const std::vector<LoopSet> depends = Dependences(nest);
  const auto is_along_k = [&](int position) {
    return (depends[position] & Only(kKLoop)) != 0;
  };
  const DType type = nest.body[FindDot(nest)].type;
  const Shape shape = {extents[kBatchLoop] * parts, extents[kMLoop],
                       extents[kNLoop]};
  const int buffer = program.AddTemporary({type, shape});
  const std::vector<Expr> strides = program.buffers[buffer].strides;
  const std::vector<Expr> at = LoopVariables(kKLoop + 1);

  Loops loops = nest.loops;
  loops.extents[kKLoop] = parts;
  if (parts == 1) loops.extents.pop_back();
  const Expr part = parts == 1 ? 0 : at[kKLoop];
  NestBuilder reader(loops);
  reader.Append(nest, std::vector<Expr>{at[0], at[1], at[2], 0},
                [&](int position, Instruction copy) {
                  if (copy.has_effect() && is_along_k(position)) return kNone;
                  if (copy.opcode != Opcode::kDot)
                    return reader.Add(std::move(copy));
                  const int sum = reader.Load(
                      type, buffer,
                      Dot(std::vector<Expr>{at[0] * parts + part, at[1], at[2]},
                          strides));
                  return parts == 1
                             ? sum
                             : reader.Result(
                                   reader.Reduce(Combiner::kSum, {sum}), 0);
                });
  Nest rest = std::move(reader).Finish(nest.nodes);

  const Expr length = FloorDiv(extents[kKLoop], parts);
  NestBuilder writer({{shape[0], shape[1], shape[2], length}, kKLoop});
  writer.Append(nest,
                std::vector<Expr>{FloorDiv(at[0], parts), at[1], at[2],
                                  Mod(at[0], parts) * length + at[3]},
                [&](int position, Instruction copy) {
                  if (copy.has_effect() && !is_along_k(position)) return kNone;
                  const bool is_sum = copy.opcode == Opcode::kDot;
                  const int value = writer.Add(std::move(copy));
                  if (is_sum)
                    writer.Store(buffer, Dot(LoopVariables(3), strides), value);
                  return value;
                });
  nest = std::move(writer).Finish(nest.nodes);
  return Arrange(NormalizeLoops(std::move(rest), context), context);
}

Pieces SplitK(const Nest& nest, NestProgram& program,
              const ScheduleContext& context) {
  const auto count_parts = context.gemm_rules->split_k;
  if (FormOf(nest) != Form::kGemm || count_parts == nullptr) return {};
  const GemmKernel draft = DraftGemm(nest, program.buffers, context);
  const int64_t parts =
      GoesToLibrary(draft, context) ? 1 : count_parts(draft, context);
  if (parts == 1) return {};
  Nest gemm = nest;
  ArrangedNest rest = SeparateEpilogue(gemm, parts, program, context);
  return {std::move(gemm), std::move(rest)};
}

}  // namespace ferrite
