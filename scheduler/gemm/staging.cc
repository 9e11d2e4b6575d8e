#include "ferrite/scheduler/gemm/staging.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/callbacks.h"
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
namespace {

// An operand that so many tiles would each collect lane by lane is laid out
// first.
constexpr int64_t kMostCollections = 4;
// Rows start at multiples of this many elements.
constexpr int64_t kRowAlignment = 8;

}  // namespace

bool IsWorthStaging(const GemmKernel& draft, const Callback& callback,
                    const ScheduleContext& context) {
  if (!IsPrologue(callback.role)) return false;
  const bool is_slow =
      context.gemm_rules->needs_direct_loads
          ? !callback.direct &&
                (YieldedLoad(callback) != nullptr || IsScattered(callback))
          : IsScattered(callback);
  const GemmLoop own = LoopsOf(callback.role)[0];
  const GemmLoop other = own == kMLoop ? kNLoop : kMLoop;
  const std::vector<Expr> extents = draft.shape.extents();
  return is_slow &&
         context.Hint(extents[own]) <= context.Hint(extents[other]) &&
         context.Hint(extents[other]) >
             kMostCollections * draft.tile().Along(other);
}

ArrangedNest StageOperand(Nest& nest, Role operand, NestProgram& program,
                          const ScheduleContext& context, bool along_k) {
  const int yielded = YieldedBy(nest, operand);
  const int own = LoopsOf(operand)[0];
  const std::vector<Expr> extents = nest.loops.extents;
  const bool has_batch = (Dependences(nest)[yielded] & Only(kBatchLoop)) != 0;
  const Shape shape = {has_batch ? extents[kBatchLoop] : 1, extents[own],
                       extents[kKLoop]};
  const DType type = nest.body[yielded].type;
  const std::vector<int> order =
      along_k ? std::vector{0, 1, 2} : std::vector{0, 2, 1};
  Shape padded = shape;
  padded[order.back()] =
      CeilDiv(shape[order.back()], kRowAlignment) * kRowAlignment;
  const int buffer = program.AddTemporary({type, padded}, order);
  const std::vector<Expr> strides = program.buffers[buffer].strides;

  std::vector<Expr> variables(extents.size());
  variables[kBatchLoop] = Expr::Variable(0);
  variables[own] = Expr::Variable(1);
  variables[kKLoop] = Expr::Variable(2);
  // An empty GEMM reads nothing, and its operand may be of an empty tensor.
  const Expr& across = extents[own == kMLoop ? kNLoop : kMLoop];
  const Expr matrices = has_batch ? shape[0] * Min(across, 1)
                                  : Min(extents[kBatchLoop] * across, 1);
  NestBuilder writer({{matrices, shape[1], shape[2]}, 3});
  writer.Append(nest, variables, [&](int position, Instruction copy) {
    if (position > yielded || copy.has_effect()) return kNone;
    const int value = writer.Add(std::move(copy));
    if (position == yielded)
      writer.Store(buffer, Dot(LoopVariables(3), strides), value);
    return value;
  });
  Nest staging = std::move(writer).Finish(nest.nodes);

  const std::vector<Expr> at = {has_batch ? Expr::Variable(kBatchLoop) : 0,
                                Expr::Variable(own), Expr::Variable(kKLoop)};
  NestBuilder reader(nest.loops);
  reader.Append(nest, {}, [&](int, Instruction copy) {
    if (copy.opcode == Opcode::kDot)
      copy.operands[operand == Role::kB] =
          reader.Load(type, buffer, Dot(at, strides));
    return reader.Add(std::move(copy));
  });
  nest = std::move(reader).Finish(nest.nodes);
  return Arrange(NormalizeLoops(std::move(staging), context), context);
}

Pieces StageSlowOperands(const Nest& nest, NestProgram& program,
                         const ScheduleContext& context) {
  if (FormOf(nest) != Form::kGemm) return {};
  const GemmKernel draft = DraftGemm(nest, program.buffers, context);
  if (GoesToLibrary(draft, context)) return {};
  Pieces pieces;
  Nest gemm = nest;
  for (const Callback& callback : draft.callbacks) {
    if (IsWorthStaging(draft, callback, context))
      pieces.emplace_back(StageOperand(gemm, callback.role, program, context));
  }
  if (!pieces.empty()) pieces.emplace_back(std::move(gemm));
  return pieces;
}

}  // namespace ferrite
