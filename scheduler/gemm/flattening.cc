#include "ferrite/scheduler/gemm/flattening.h"

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/drafts.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/packing.h"
#include "ferrite/scheduler/gemm/staging.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// K follows the layout of the operand that costs most to collect.
Nest FlattenGemm(const Nest& nest, std::span<const Buffer> buffers,
                 const ScheduleContext& context) {
  Axes axes = AssignAxes(nest, context);
  std::vector<AccessPattern> accesses = AccessPatterns(nest, context);
  std::erase_if(accesses, [&](const AccessPattern& access) {
    return buffers[nest.body[access.value].buffer].kind ==
           Buffer::Kind::kConstant;
  });
  // An operand whose mask differs from row to row is a convolution's input,
  // which is too large to lay out anew.
  const std::vector<LoopSet> depends = Dependences(nest);
  for (AccessPattern& access : accesses) {
    const int mask = nest.body[access.value].mask;
    if (mask != kNone && (depends[mask] & ~nest.loops.reduced_set()) != 0 &&
        context.gemm_rules->needs_direct_loads)
      access.bytes *= 1e6;
  }
  SortByStride(accesses, axes[kKLoop]);
  return Flatten(nest, axes);
}

// For a flattened GEMM, once its operands are staged.
double EstimateMicroseconds(const Nest& nest, NestProgram& program,
                            const ScheduleContext& context) {
  const GemmRules& rules = *context.gemm_rules;
  const size_t buffers = program.buffers.size();
  const Pieces staged = rules.needs_direct_loads
                            ? StageSlowOperands(nest, program, context)
                            : Pieces();
  GemmKernel kernel = DraftGemm(staged.empty() ? nest : staged.back().nest,
                                program.buffers, context);
  program.buffers.resize(buffers);
  const TimedTiling best = rules.tile_gemm(kernel, context);
  kernel.target_tiling = best.tiling;
  const bool disobeys = context.options.gemm == ForcedGemm::kPipelined &&
                        kernel.pipeline() == nullptr;
  return disobeys ? HUGE_VAL : best.microseconds;
}

Nest ChooseSides(const Nest& nest, NestProgram& program,
                 const ScheduleContext& context) {
  const std::vector<Buffer>& buffers = program.buffers;
  Nest plain = FlattenGemm(nest, buffers, context);
  if (CanPack(plain, Role::kB, buffers, context)) return plain;
  Nest exchanged = FlattenGemm(Exchanged(nest), buffers, context);
  if (CanPack(exchanged, Role::kB, buffers, context)) return exchanged;
  return EstimateMicroseconds(exchanged, program, context) <
                 EstimateMicroseconds(plain, program, context)
             ? exchanged
             : plain;
}

}  // namespace

Pieces FlattenContraction(const Nest& nest, NestProgram& program,
                          const ScheduleContext& context) {
  const Form form = FormOf(nest);
  if (!IsGemm(form)) return {};
  return {form == Form::kGemm ? ChooseSides(nest, program, context)
                              : Flatten(nest, AssignAxes(nest, context))};
}

}  // namespace ferrite
