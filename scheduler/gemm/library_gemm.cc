#include "ferrite/scheduler/gemm/library_gemm.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/drafts.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/split_k.h"
#include "ferrite/scheduler/gemm/staging.h"
#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

constexpr int64_t kScratchBytes = int64_t{32} << 20;
// What the library's calls cost beyond a launch.
constexpr double kCallMicroseconds = 5;

// The load that a prologue yields, or the epilogue's only store, if that is of
// the sums; otherwise null.
const Statement* AccessOf(const GemmKernel& draft, const Callback& callback) {
  if (callback.role != Role::kEpilogue) return YieldedLoad(callback);
  const std::vector<Statement>& body = callback.body;
  const bool narrows =
      body.size() == 3 && body[1].opcode == Opcode::kPointwise &&
      body[1].op == PointwiseOp::kCast && body[1].type == draft.operand_type();
  const Statement& store = body.back();
  return (body.size() == 2 || narrows) && body[0].opcode == Opcode::kGiven &&
                 store.opcode == Opcode::kStore &&
                 store.operands[0] == std::ssize(body) - 2
             ? &store
             : nullptr;
}

// True if `callback` does nothing but what the library can.
bool SuitsLibrary(const GemmKernel& draft, const Callback& callback) {
  const Statement* access = AccessOf(draft, callback);
  if (access == nullptr || !IsMatrix(callback, *access)) return false;
  const Expr origin = OriginOf(*access);
  // Lines may not overlap, and nothing may run backwards.
  return IsAffine(origin) &&
         Ranges().ProveNonNegative(PitchOf(*access) -
                                   callback.loops.extents.back()) &&
         Ranges().ProveNonNegative(Coefficient(origin, 0)) &&
         Ranges().ProveNonNegative(origin.Substitute(std::vector<Expr>(1)));
}

// Quantised weights and a convolution's windows are too large to be stored, and
// a check stays in its prologue.
bool MustStayFused(const Callback& prologue) {
  const Statement& yielded = Yielded(prologue);
  const bool is_widened =
      yielded.opcode == Opcode::kPointwise &&
      yielded.op == PointwiseOp::kCast &&
      ByteSize(prologue.body[yielded.operands[0]].type) == 1;
  return is_widened || HasChecks(prologue) ||
         std::ranges::any_of(prologue.body, [](const Statement& statement) {
           return statement.mask != kNone;
         });
}

// The library is then several times slower on tensor cores, even if they are
// padded.
bool HasOddRows(const GemmKernel& draft, const ScheduleContext& context) {
  return std::ranges::any_of(draft.callbacks, [&](const Callback& callback) {
    if (!SuitsLibrary(draft, callback)) return false;
    const Statement& access = *AccessOf(draft, callback);
    const int lanes = context.target.vector_bytes / ByteSize(access.type);
    return context.Hint(PitchOf(access)) % lanes != 0 ||
           context.Hint(callback.loops.extents.back()) % lanes != 0;
  });
}

// True if the library is expected to win, even after other kernels have done
// the work of each callback that does not suit it.
bool PrefersLibrary(const GemmKernel& draft, const ScheduleContext& context) {
  const Target& target = context.target;
  const DType type = draft.operand_type();
  if (!target.has_blas || !IsFloat(type) || ByteSize(type) == 1 ||
      draft.is_tf32 || !Ranges().ProveLess(0, draft.shape.k) ||
      MustStayFused(draft[Role::kA]) || MustStayFused(draft[Role::kB]))
    return false;
  if (context.options.gemm != ForcedGemm::kAuto)
    return context.options.gemm == ForcedGemm::kLibrary;
  if (draft.suits_tensor_cores() && HasOddRows(draft, context)) return false;
  double others = kCallMicroseconds;
  for (const Callback& callback : draft.callbacks) {
    if (SuitsLibrary(draft, callback)) continue;
    const DType staged =
        callback.role == Role::kEpilogue ? AccumulatorType(type) : type;
    others += Microseconds(
        {.bytes = 2 * ByteSize(staged) * context.Count(callback.loops.extents)},
        target);
  }
  return context.gemm_rules->prefers_library(draft, others, context);
}

}  // namespace

Pieces PrepareForLibrary(const Nest& nest, NestProgram& program,
                         const ScheduleContext& context) {
  if (FormOf(nest) != Form::kGemm || !context.target.has_blas) return {};
  const GemmKernel draft = DraftGemm(nest, program.buffers, context);
  if (!PrefersLibrary(draft, context)) return {};
  Pieces pieces;
  Nest gemm = nest;
  for (const Role operand : {Role::kA, Role::kB}) {
    if (!SuitsLibrary(draft, draft[operand]))
      pieces.emplace_back(StageOperand(gemm, operand, program, context));
  }
  std::optional<ArrangedNest> epilogue;
  if (!SuitsLibrary(draft, draft[Role::kEpilogue]))
    epilogue = SeparateEpilogue(gemm, /*parts=*/1, program, context);
  pieces.emplace_back(std::move(gemm));
  if (epilogue) pieces.emplace_back(*std::move(epilogue));
  return pieces;
}

bool GoesToLibrary(const GemmKernel& draft, const ScheduleContext& context) {
  return PrefersLibrary(draft, context) &&
         std::ranges::all_of(draft.callbacks, [&](const Callback& callback) {
           return SuitsLibrary(draft, callback);
         });
}

Launch BuildLibraryGemm(const GemmKernel& draft) {
  LibraryGemm kernel;
  Step step = {.sizes = draft.shape.extents()};
  for (const Callback& callback : draft.callbacks) {
    const Statement& access = *AccessOf(draft, callback);
    const Expr origin = OriginOf(access);
    const bool is_result = callback.role == Role::kEpilogue;
    kernel.arguments.push_back({access.type, !is_result, is_result});
    step.buffers.push_back(access.buffer);
    step.sizes.insert(
        step.sizes.end(),
        {origin.Substitute(std::vector<Expr>(1)), Coefficient(origin, 0),
         PitchOf(access), callback.transposed ? 1 : 0});
  }
  kernel.scratch_bytes = kScratchBytes;
  kernel.size_count = static_cast<int>(step.sizes.size());
  GemmShape& shape = kernel.shape;
  shape = {SizeArgument(kBatchLoop), SizeArgument(kMLoop), SizeArgument(kNLoop),
           SizeArgument(kKLoop)};
  kernel.tiles = Min(Min(Min(1, shape.batch), shape.m), shape.n);
  return {std::move(kernel), std::move(step)};
}

}  // namespace ferrite
