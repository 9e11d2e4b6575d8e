#include "ferrite/scheduler/gemm/staging.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/drafts.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/library_gemm.h"
#include "ferrite/scheduler/gemm/tensor_cores.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// An operand that so many tiles would each collect lane by lane is laid out
// first.
constexpr int64_t kMostCollections = 4;
// Tensor cores would wait for an operand longer than it takes to copy, once
// each element is in so many products.
constexpr int64_t kLeastReuseOnCores = 256;

// False if the operand is larger than its source, as a convolution's windows
// are.
bool IsCompact(const Callback& prologue, std::span<const Buffer> buffers,
               const ScheduleContext& context) {
  const Statement* load = YieldedLoad(prologue);
  if (load == nullptr) return false;
  Shape shape = prologue.loops.extents;
  if ((load->depends & Only(0)) == 0) shape[0] = 1;
  return context.Count(shape) <=
         context.Count(buffers[load->buffer].type.shape);
}

bool OutlastsLaunches(const GemmKernel& draft, const ScheduleContext& context) {
  const Target& target = context.target;
  const double cycles = CyclesOfMultiplyAdds(
      context.Count(draft.shape.extents()), ByteSize(draft.operand_type()),
      target, draft.is_tf32);
  return Microseconds({.cycles = cycles, .launches = 0}, target) >
         target.launch_microseconds;
}

bool IsWorthStaging(const GemmKernel& draft, const Callback& callback,
                    std::span<const Buffer> buffers,
                    const ScheduleContext& context) {
  if (!IsPrologue(callback.role)) return false;
  const bool needs_direct = context.gemm_rules->needs_direct_loads;
  const bool is_slow =
      needs_direct ? !callback.direct && (YieldedLoad(callback) != nullptr ||
                                          IsScattered(callback))
                   : IsScattered(callback);
  if (!is_slow) return false;
  const GemmLoop own = LoopsOf(callback.role)[0];
  const GemmLoop other = own == kMLoop ? kNLoop : kMLoop;
  const std::vector<Expr> extents = draft.shape.extents();
  const int64_t reuse = context.Hint(extents[other]);
  if (context.Hint(extents[own]) <= reuse &&
      reuse > kMostCollections * draft.tile().Along(other))
    return true;
  return needs_direct && draft.suits_tensor_cores() &&
         reuse >= kLeastReuseOnCores && OutlastsLaunches(draft, context) &&
         IsCompact(callback, buffers, context);
}

}  // namespace

Expr AlignedPitch(const Expr& length, DType type) {
  constexpr int kVectorBytes = 16, kLineBytes = 128;
  const int bytes = ByteSize(type);
  const Expr pitch =
      CeilDiv(length, kVectorBytes / bytes) * (kVectorBytes / bytes);
  // Where it costs little, no tile's line straddles two of the cache.
  const bool is_long = length.AsConstant() > 32 * kLineBytes / bytes;
  return pitch != length && is_long
             ? CeilDiv(length, kLineBytes / bytes) * (kLineBytes / bytes)
             : pitch;
}

ArrangedNest StageOperand(Nest& nest, Role operand, NestProgram& program,
                          const ScheduleContext& context, bool along_k) {
  const int side = operand == Role::kB ? 1 : 0;
  const std::optional<CoreOperands> narrow =
      FindCoreOperands(nest, context.target);
  const int yielded = narrow ? narrow->values[side] : YieldedBy(nest, operand);
  const int own = LoopsOf(operand)[0];
  const std::vector<Expr> extents = nest.loops.extents;
  const bool has_batch = (Dependences(nest)[yielded] & Only(kBatchLoop)) != 0;
  const Shape shape = {has_batch ? extents[kBatchLoop] : 1, extents[own],
                       extents[kKLoop]};
  const DType type = nest.body[yielded].type;
  const std::vector<int> order =
      along_k ? std::vector{0, 1, 2} : std::vector{0, 2, 1};
  Shape padded = shape;
  padded[order.back()] = AlignedPitch(shape[order.back()], type);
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
  const int scale =
      narrow && !narrow->scales.empty() ? narrow->scales[side] : kNone;
  int factor = kNone;
  reader.Append(nest, {}, [&](int position, Instruction copy) {
    if (copy.opcode == Opcode::kDot) {
      int& staged = copy.operands[side];
      staged = reader.Cast(reader.Load(type, buffer, Dot(at, strides)),
                           reader[staged].type);
      if (factor != kNone)
        staged = reader.Apply(PointwiseOp::kMul, {staged, factor});
    }
    const int value = reader.Add(std::move(copy));
    if (position == scale) factor = value;
    return value;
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
    if (!IsWorthStaging(draft, callback, program.buffers, context)) continue;
    // A straight copy is the quickest.
    const bool along_k = !callback.transposed || IsScattered(callback);
    pieces.emplace_back(
        StageOperand(gemm, callback.role, program, context, along_k));
  }
  if (!pieces.empty()) pieces.emplace_back(std::move(gemm));
  return pieces;
}

}  // namespace ferrite
