#include "ferrite/scheduler/kernel/kernel_builder.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/overload.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/kernel/coalescing.h"
#include "ferrite/scheduler/kernel/narrowing.h"
#include "ferrite/scheduler/kernel/stages.h"
#include "ferrite/scheduler/kernel/strategy.h"
#include "ferrite/scheduler/kernel/vectorization.h"
#include "ferrite/scheduler/kernel/work.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

std::vector<int64_t> Overhang(const Loops& loops, const Tiling& tiling) {
  std::vector<int64_t> overhang(loops.size());
  for (int loop = 0; loop < loops.size(); ++loop) {
    if (tiling.IsBlocked(loop)) overhang[loop] = tiling.TileAlong(loop);
  }
  overhang[tiling.vector_loop] += tiling.lanes;
  return overhang;
}

// A kernel cannot count on more than half of a cache that others use too.
Expr ExceedsCache(const Expr& bytes, const Target& target) {
  const Expr exceeds = Indicator({{{bytes, target.cache_bytes / 2 + 1}}});
  return exceeds.overflowed() ? 1 : exceeds;
}

int64_t CountExchangeSlots(const FusedKernel& kernel, const GpuTiling& tiling) {
  const int64_t rows = kernel.tiles.constant_term() / tiling.row_blocks;
  if (tiling.cooperative) {
    return rows * (tiling.row_blocks + 1) *
           std::ranges::count(kernel.body, Opcode::kReduce, &Statement::opcode);
  }
  return std::ranges::any_of(kernel.body, &Statement::looks_back) ? rows : 0;
}

}  // namespace

Launch BuildFusedKernel(const ArrangedNest& arranged,
                        std::span<const Buffer> buffers,
                        const ScheduleContext& context) {
  const Strategy strategy = ChooseStrategy(
      {NarrowIntegers(arranged.nest), arranged.arrangement}, context);
  const Nest& nest = strategy.nest;
  const Tiling& tiling = CommonPart(strategy.tiling);
  const Expr exceeds =
      Exceeds32Bits(nest, Overhang(nest.loops, tiling), buffers);
  const DType offset_type =
      context.has_wide_indices ? DType::kI64 : DType::kI32;
  StagedNest staged =
      FormStagesFor(ExpandIrregularIndices(nest, tiling, offset_type), tiling,
                    strategy.persistent, context);

  FusedKernel kernel;
  kernel.loops = nest.loops;
  kernel.body = AnalyzeLanes(staged.nest, tiling,
                             ReachOfAccesses(staged.nest, tiling, context));
  kernel.form = FormOf(nest);
  if (strategy.persistent) kernel.longest_row = LongestRow(nest.loops, context);
  kernel.stages = std::move(staged.stages);
  kernel.target_tiling = strategy.tiling;
  Coalesce(kernel, buffers, context.target);

  const Work work = CountWork(nest, buffers, context);
  Step step = {.bytes = work.bytes, .operations = work.operations};
  Binder binder(kernel, step);
  binder.ChooseIndexType(exceeds, context.target);
  binder.Bind(kernel);
  std::visit(absl::Overload{
                 [&](CpuTiling& cpu) {
                   kernel.tiles = binder.Bind(CountTiles(nest.loops, cpu));
                   cpu.exceeds_cache = ExceedsCache(work.bytes, context.target);
                   if (!cpu.exceeds_cache.is_constant())
                     cpu.exceeds_cache = binder.AsArgument(cpu.exceeds_cache);
                 },
                 [&](GpuTiling& gpu) {
                   if (gpu.peel) gpu.peel = binder.Bind(*gpu.peel);
                   kernel.tiles = binder.Bind(CountTiles(nest.loops, gpu));
                   kernel.scratch_bytes =
                       kExchangeSlotBytes * CountExchangeSlots(kernel, gpu);
                 }},
             kernel.target_tiling);
  return {std::move(kernel), std::move(step), exceeds};
}

}  // namespace ferrite
