#include "ferrite/scheduler/gpu/gemm_tiling.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gpu/template_geometry.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

constexpr int kMostStages = 8;
// A tile of this width, as for a small batch of tokens, leaves nearly all
// shared memory to the large operand.
constexpr int kFewColumns = 16;

// What a multiprocessor does in a cycle, and the cycles of a start and of a
// load.
constexpr double kFetchedBytes = 40;
constexpr double kResultsPerCycle = 10;
constexpr double kStartCycles = 2000;
constexpr double kLatencyCycles = 1500;
// How much longer a step takes if the threads that multiply also fetch.
constexpr double kFetchingDelay = 1.15;
// The same if they also round what they fetch to TF32.
constexpr double kRoundingDelay = 2;

// The library's speed over a template's. It has tensor cores for f64.
constexpr double kLead = 1.03;
constexpr double kLeadInF32 = 1.2;
constexpr double kLeadInF64 = 3;
constexpr double kLeadWithoutPipeline = 1.3;

// Its sums need as many registers again, until they are promoted.
bool IsFp8(const GemmKernel& kernel) {
  return IsFloat(kernel.operand_type()) && ByteSize(kernel.operand_type()) == 1;
}

double CyclesPerStep(const GemmTile& tile, const GemmProblem& problem,
                     const Target& target) {
  return CyclesOfMultiplyAdds(tile.m * tile.n * tile.k, problem.element_bytes,
                              target, problem.is_tf32);
}

double PlainCycles(const GemmKernel& kernel, const GemmProblem& problem,
                   const GpuGemmTiling& tiling, const Target& target) {
  const GemmTile& tile = tiling.tile;
  const double step =
      std::max((kernel.is_tf32 ? kRoundingDelay : kFetchingDelay) *
                   CyclesPerStep(tile, problem, target),
               (tile.m + tile.n) * kTileLineBytes / kFetchedBytes);
  // A second block keeps the multiprocessor busy while one starts or ends.
  const double ends =
      (kStartCycles + tile.m * tile.n * CostOf(kernel[Role::kEpilogue]) / 8.0 /
                          kResultsPerCycle) /
          tiling.resident_blocks +
      tile.m * tile.n / kResultsPerCycle;
  const double rounds = problem.Rounds(tile, target.cores);
  // Too few stages among the resident blocks leave them waiting for memory.
  // What is collected lane by lane is waited for at each step.
  const bool collects =
      IsScattered(kernel[Role::kA]) || IsScattered(kernel[Role::kB]);
  const double waiting = std::ceil(rounds / tiling.resident_blocks) *
                         kLatencyCycles /
                         (collects ? 1 : std::max(tiling.stages - 2, 2));
  return std::max(rounds * step, waiting) * DivideUp(problem.k, tile.k) +
         rounds * ends;
}

// How far shared memory keeps the tensor cores from their peak.
double SharedMemoryDelay(const GemmTile& tile, const Pipeline& pipeline) {
  if (tile.n == 192) return pipeline.ping_pong ? 1.02 : 1.04;
  return tile.n == 256 ? 1 : tile.n == 128 ? 1.2 : 1.8;
}

double PipelinedCycles(const GemmKernel& kernel, const GemmProblem& problem,
                       const GpuGemmTiling& tiling, const Target& target) {
  const GemmTile& tile = tiling.tile;
  const Pipeline& pipeline = *tiling.pipeline;
  const double fetching = pipeline.cluster_blocks > 1 ? 1
                          : pipeline.ping_pong        ? 1.1
                                                      : 1.02;
  const double products = CyclesPerStep(tile, problem, target) *
                          DivideUp(problem.k, tile.k) *
                          SharedMemoryDelay(tile, pipeline) * fetching;
  const double epilogue =
      tile.m * tile.n * (0.08 + 0.005 * CostOf(kernel[Role::kEpilogue]));
  const double rounds =
      problem.Rounds(tile, pipeline.blocks, pipeline.cluster_blocks);
  if (!pipeline.ping_pong) return kStartCycles + rounds * (products + epilogue);
  // Alone, and beside the other's products, a warpgroup takes three times as
  // long over its epilogue.
  return kStartCycles + 2 * epilogue +
         rounds * std::max(products, (products + 3 * epilogue) / 2);
}

TimedTiling TilePlain(const GemmKernel& kernel, const GemmProblem& problem,
                      const Target& target) {
  struct Block {
    int m, n, stages;
  };
  constexpr Block kBlocks[] = {{128, 256, 4},        {128, 128, 3},
                               {128, 64, 4},         {64, 64, 6},
                               {64, kFewColumns, 7}, {64, kFewColumns, 11}};
  const int bytes = problem.element_bytes;
  const bool on_cores = kernel.suits_tensor_cores();
  TimedTiling best;
  for (const auto [m, n, stages] : kBlocks) {
    // Lines of so few columns cannot be transposed.
    if (n == kFewColumns &&
        (problem.n > n || !on_cores || kernel[Role::kB].transposed))
      continue;
    GpuGemmTiling tiling = {.tile = {m, n, kTileLineBytes / bytes},
                            .stages = stages,
                            .threads = BlockThreads(m / kWarpgroupRows, false)};
    tiling.shared_bytes = GemmSharedBytes(tiling, bytes, kernel.shape.k);
    if (tiling.shared_bytes > target.shared_bytes ||
        (!on_cores && n * bytes > 512))
      continue;
    tiling.resident_blocks =
        ResidentBlocks(tiling, kernel, IsFp8(kernel) ? 2 * n : n, target);
    best.Consider(
        {tiling, PlainCycles(kernel, problem, tiling, target), target});
  }
  return best;
}

TimedTiling TilePipelined(const GemmKernel& kernel, const GemmProblem& problem,
                          const Target& target) {
  struct Block {
    int n;
    bool ping_pong;
  };
  constexpr Block kBlocks[] = {{256, false}, {192, false}, {192, true},
                               {128, true},  {128, false}, {64, true},
                               {64, false}};
  // A warpgroup with 192 columns of a whole tile has few registers to spare.
  constexpr int kLightEpilogue = 12;
  const bool b_by_tma = SuitsTma(kernel[Role::kB]);
  const bool is_light = CostOf(kernel[Role::kEpilogue]) <= kLightEpilogue &&
                        SuitsTma(kernel[Role::kA]) && b_by_tma;
  // Then a warpgroup waits for each step, and only the other can fill the gaps.
  const bool waits =
      IsFp8(kernel) || (kernel.is_tf32 && !SuitsTma(kernel[Role::kA]));
  const int bytes = problem.element_bytes;
  TimedTiling best;
  for (const auto [n, ping_pong] : kBlocks) {
    if (ping_pong ? waits : n <= 128 && !waits) continue;
    if (ping_pong && n > 128 && !is_light) continue;
    for (const int cluster : {2, 1}) {
      if (cluster > 1 && (!b_by_tma || n == kWarpgroupRows)) continue;
      GpuGemmTiling tiling = {
          .tile = {2 * kWarpgroupRows, n, kTileLineBytes / bytes},
          .stages = kMostStages,
          .threads = BlockThreads(2, true),
          .pipeline = Pipeline{.blocks = target.cores / cluster * cluster,
                               .ping_pong = ping_pong,
                               .cluster_blocks = cluster}};
      while (GemmSharedBytes(tiling, bytes, kernel.shape.k) >
             target.shared_bytes)
        --tiling.stages;
      tiling.shared_bytes = GemmSharedBytes(tiling, bytes, kernel.shape.k);
      best.Consider(
          {tiling, PipelinedCycles(kernel, problem, tiling, target), target});
    }
  }
  return best;
}

TimedTiling Tile(const GemmKernel& kernel, const GemmProblem& problem,
                 const ScheduleContext& context) {
  TimedTiling plain = TilePlain(kernel, problem, context.target);
  if (!MayPipeline(kernel, context)) return plain;
  const TimedTiling pipelined = TilePipelined(kernel, problem, context.target);
  return pipelined.microseconds < plain.microseconds ||
                 context.options.gemm == ForcedGemm::kPipelined
             ? pipelined
             : plain;
}

}  // namespace

TimedTiling TileGpuGemm(const GemmKernel& kernel,
                        const ScheduleContext& context) {
  return Tile(kernel, {kernel, context}, context);
}

int64_t CountGpuKParts(const GemmKernel& kernel,
                       const ScheduleContext& context) {
  constexpr int64_t kMostParts = 256;
  const Target& target = context.target;
  const GemmProblem whole(kernel, context);
  const std::optional<int64_t> k = kernel.shape.k.AsConstant();
  if (!k) return 1;
  if (context.options.gemm != ForcedGemm::kAuto)
    return context.options.gemm == ForcedGemm::kSplit && *k % 2 == 0 && *k > 2
               ? 2
               : 1;

  // No split improves on the time to read the operands.
  const double operands = static_cast<double>(whole.batch) *
                          (whole.m + whole.n) * whole.k * whole.element_bytes;
  const auto multiplying = [&](const GemmProblem& problem) {
    Cost cost = Tile(kernel, problem, context).cost;
    cost.bytes = operands;
    return Microseconds(cost, target);
  };
  const int64_t unit =
      kernel.Has(Role::kAScales) ? kScaleDepth : kWarpgroupRows;
  int64_t best = 1;
  double least = multiplying(whole);
  for (int64_t parts = 2; parts <= kMostParts; ++parts) {
    if (*k % (parts * unit) != 0) continue;
    GemmProblem problem = whole;
    problem.batch *= parts;
    problem.k /= parts;
    const double sums = 2.0 * std::max(whole.element_bytes, 4) * problem.batch *
                        problem.m * problem.n;
    const double time =
        multiplying(problem) + Microseconds({.bytes = sums}, target);
    // The estimates are rough.
    if (time < 0.85 * least) {
      best = parts;
      least = time;
    }
  }
  return best;
}

bool PrefersCublas(const GemmKernel& kernel, double microseconds,
                   const ScheduleContext& context) {
  const GemmProblem problem(kernel, context);
  const DType type = kernel.operand_type();
  const double lead = type == DType::kF64           ? kLeadInF64
                      : type == DType::kF32         ? kLeadInF32
                      : CanPipeline(context.target) ? kLead
                                                    : kLeadWithoutPipeline;
  const double cycles =
      CyclesOfMultiplyAdds(context.Count(kernel.shape.extents()),
                           problem.element_bytes, context.target);
  const double multiplying =
      Microseconds({.cycles = cycles, .launches = 0}, context.target);
  // With few rows or columns, memory limits both alike.
  return std::min(problem.m, problem.n) >= 64 &&
         microseconds < multiplying * (1 - 1 / lead);
}

}  // namespace ferrite
