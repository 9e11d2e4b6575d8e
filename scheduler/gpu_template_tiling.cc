#include "ferrite/scheduler/gpu_template_tiling.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <optional>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/gpu_limits.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/slots.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/template_problem.h"

namespace ferrite {
namespace {

constexpr int kGroupThreads = 128;
// A row of a tile in shared memory.
constexpr int kLineBytes = 128;
constexpr int kSharedAlignment = 1024;
// What any supported GPU gives a block, and what Hopper gives a multiprocessor.
constexpr int kPortableSharedBytes = 99 << 10;
constexpr int kHopperSharedBytes = 226 << 10;
// What a pipeline needs besides its stages.
constexpr int kBarrierBytes = 256;
constexpr int kPatchBytes = 32 << 10;
constexpr int64_t kMostStages = 8;
// A tile of this width, as for a small batch of tokens, leaves nearly all
// shared memory to the large operand.
constexpr int kFewColumns = 16;

constexpr int kRegistersPerCore = 64 << 10;
// What a thread needs besides its sums, with tensor cores and without.
constexpr int kSpareRegisters = 60;
constexpr int kSpareRegistersWithoutCores = 90;

// What a multiprocessor does in a cycle.
constexpr double kTensorProducts = 2048;
constexpr double kScalarProducts = 100;
constexpr double kFetchedBytes = 40;
constexpr double kResultsPerCycle = 10;
constexpr double kStartCycles = 2000;
constexpr double kLatencyCycles = 1500;
constexpr double kCyclesPerMicrosecond = 1500;
// How much longer a step takes if the threads that multiply also fetch.
constexpr double kFetchingDelay = 1.15;

int SharedRoom(const Target& target) {
  return target.compute_capability == 90 ? kHopperSharedBytes
                                         : kPortableSharedBytes;
}

// How many blocks that are not pipelined fit on a multiprocessor.
int ResidentBlocks(const Kernel& kernel, const Tiling& tiling,
                   const Target& target) {
  const int bytes = ByteSize(OperandTypeOf(kernel));
  const int64_t columns =
      tiling.vector_tile +
      (kernel.form == Form::kAttention ? tiling.depth_tile : 0);
  const int64_t registers =
      (bytes == 2 ? kSpareRegisters : kSpareRegistersWithoutCores) +
      columns / 2 * (bytes == 8 ? 2 : 1);
  return std::max<int64_t>(
      1, std::min<int64_t>(
             GpuSharedBytes(target) / TemplateSharedBytes(kernel, tiling),
             kRegistersPerCore / (registers * tiling.parallel_threads)));
}

// One group cannot also compute operands as fast as the others use them.
bool CanPipeline(const Kernel& kernel, const ScheduleContext& context) {
  const DType type = OperandTypeOf(kernel);
  const std::vector<Slot>& slots = kernel.slots;
  const ForcedProduct forced = context.options.product;
  return context.target.compute_capability == 90 && context.target.cores > 1 &&
         IsFloat(type) && ByteSize(type) == 2 &&
         forced != ForcedProduct::kTemplate && !slots[kResult].flipped &&
         (forced == ForcedProduct::kPipelined ||
          (slots[kLeft].direct && slots[kRight].direct &&
           (kernel.form == Form::kProduct || slots[kKeys].direct)));
}

double CyclesPerStep(const Tiling& tiling, int bytes) {
  return tiling.cross_tile * tiling.vector_tile * tiling.depth_tile /
         (bytes == 2 ? kTensorProducts : kScalarProducts);
}

TemplateTiling TilePlainProduct(const Kernel& kernel, const Problem& problem,
                                const Target& target) {
  struct Block {
    int rows, columns, steps;
  };
  constexpr Block kShapes[] = {{128, 256, 4},        {128, 128, 3},
                               {128, 64, 4},         {64, 64, 6},
                               {64, kFewColumns, 7}, {64, kFewColumns, 11}};
  TemplateTiling best = {{}, HUGE_VAL};
  for (const auto [rows, columns, steps] : kShapes) {
    // Lines of so few columns cannot be flipped.
    if (columns == kFewColumns &&
        (problem.columns > columns || problem.bytes != 2 ||
         kernel.slots[kRight].flipped))
      continue;
    Tiling tiling = {.vector_tile = columns,
                     .cross_tile = rows,
                     .depth_tile = kLineBytes / problem.bytes,
                     .steps = steps,
                     .parallel_threads = static_cast<int>(rows / kGpuGroupRows *
                                                          kGroupThreads)};
    if (TemplateSharedBytes(kernel, tiling) > SharedRoom(target) ||
        columns * problem.bytes > 512)
      continue;
    tiling.resident_blocks = ResidentBlocks(kernel, tiling, target);
    const double step =
        std::max(kFetchingDelay * CyclesPerStep(tiling, problem.bytes),
                 (rows + columns) * kLineBytes / kFetchedBytes);
    // A second block keeps the multiprocessor busy while one starts or ends.
    const double ends =
        (kStartCycles + rows * columns * CostOf(kernel.slots[kResult]) / 8.0 /
                            kResultsPerCycle) /
            tiling.resident_blocks +
        rows * columns / kResultsPerCycle;
    const double rounds = problem.Rounds(tiling, target.cores);
    // Too few stages among the resident blocks leave them waiting for memory.
    const double waiting = std::ceil(rounds / tiling.resident_blocks) *
                           kLatencyCycles / std::max(steps - 2, 2);
    const double cycles = std::max(rounds * step, waiting) *
                              DivideUp(problem.depth, tiling.depth_tile) +
                          rounds * ends;
    if (cycles < best.cycles) best = {tiling, cycles};
  }
  return best;
}

TemplateTiling TilePipelinedProduct(const Kernel& kernel,
                                    const Problem& problem,
                                    const Target& target) {
  // `delay` is how far shared memory keeps the tensor cores from their peak.
  struct Block {
    int columns, teams;
    double delay;
  };
  constexpr Block kShapes[] = {
      {256, 1, 1}, {192, 1, 1.04}, {192, 2, 1.02}, {128, 2, 1.2}, {64, 2, 1.8}};
  // A team with 192 columns has few registers to spare for its results.
  constexpr int kLightResult = 12;
  const int cost = CostOf(kernel.slots[kResult]);
  TemplateTiling best = {{}, HUGE_VAL};
  for (const auto [columns, teams, delay] : kShapes) {
    if (columns * teams > 256 &&
        (cost > kLightResult || !MappedPitch(kernel.slots[kLeft]) ||
         !MappedPitch(kernel.slots[kRight])))
      continue;
    for (const int cluster : {2, 1}) {
      if (cluster > 1 &&
          (!MappedPitch(kernel.slots[kRight]) || columns == kGpuGroupRows))
        continue;
      Tiling tiling = {.vector_tile = columns,
                       .cross_tile = 2 * kGpuGroupRows,
                       .depth_tile = kLineBytes / problem.bytes,
                       .steps = kMostStages,
                       .parallel_threads = 3 * kGroupThreads,
                       .row_blocks = cluster,
                       .lasting_blocks = target.cores / cluster * cluster,
                       .teams = teams};
      while (TemplateSharedBytes(kernel, tiling) > kHopperSharedBytes)
        --tiling.steps;
      const double products = CyclesPerStep(tiling, problem.bytes) *
                              DivideUp(problem.depth, tiling.depth_tile) *
                              delay *
                              (cluster > 1 ? 1
                               : teams > 1 ? 1.1
                                           : 1.02);
      const double results =
          tiling.cross_tile * columns * (0.08 + 0.005 * cost);
      // Alone, and beside the other's products, a team takes three times as
      // long over them.
      const double tile =
          teams == 1 ? products + results
                     : std::max(products, (products + 3 * results) / 2);
      const double cycles =
          kStartCycles + (teams - 1) * 2 * results +
          problem.Rounds(tiling, tiling.lasting_blocks) * tile;
      if (cycles < best.cycles) best = {tiling, cycles};
    }
  }
  return best;
}

TemplateTiling TileProduct(const Kernel& kernel, const Problem& problem,
                           const ScheduleContext& context) {
  TemplateTiling plain = TilePlainProduct(kernel, problem, context.target);
  if (!CanPipeline(kernel, context)) return plain;
  const TemplateTiling pipelined =
      TilePipelinedProduct(kernel, problem, context.target);
  return pipelined.cycles < plain.cycles ||
                 context.options.product == ForcedProduct::kPipelined
             ? pipelined
             : plain;
}

int CountDots(const Kernel& attention) {
  return attention.slots.size() > kOtherLeft ? 2 : 1;
}

bool IsAllMapped(const Kernel& kernel) {
  for (int name = 0; name < std::ssize(kernel.slots); ++name) {
    if (name != kResult && name != kScores && !MappedPitch(kernel.slots[name]))
      return false;
  }
  return true;
}

Tiling TileChain(const Kernel& kernel, const ScheduleContext& context) {
  const int64_t columns =
      std::max(PowerAbove(Problem(kernel, context).columns), kGpuGroupRows);
  const bool is_narrow =
      std::max(columns, PaddedFeatures(kernel)) == kGpuGroupRows;
  const int groups = is_narrow && IsAllMapped(kernel) ? 3 : 2;
  return {.vector_tile = columns,
          .cross_tile = groups * kGpuGroupRows,
          .depth_tile = kGpuGroupRows,
          .steps = is_narrow ? 4 : 3,
          .parallel_threads = (groups + 1) * kGroupThreads,
          .lasting_blocks = context.target.cores};
}

Tiling TileAttention(const Kernel& kernel, const ScheduleContext& context) {
  const Problem problem(kernel, context);
  const Target& target = context.target;
  Tiling tiling = {
      .vector_tile = std::max(PowerAbove(problem.columns), kGpuGroupRows),
      .cross_tile = 2 * kGpuGroupRows,
      .depth_tile = kGpuGroupRows,
      .steps = 2};
  const bool is_large =
      problem.Rounds(tiling, target.cores) > 1 && problem.rows > kGpuGroupRows;
  const int64_t head = std::max(tiling.vector_tile, PaddedFeatures(kernel));
  if (CanPipeline(kernel, context) && head <= 2 * kGpuGroupRows &&
      (is_large || context.options.product == ForcedProduct::kPipelined)) {
    // Small heads leave the tensor cores waiting for the weights, unless there
    // are many groups.
    const bool is_narrow = head == kGpuGroupRows &&
                           problem.rows > 2 * kGpuGroupRows &&
                           IsAllMapped(kernel);
    tiling.cross_tile = (is_narrow ? 4 : 2) * kGpuGroupRows;
    tiling.depth_tile = (is_narrow ? 1 : 2) * kGpuGroupRows;
    tiling.steps = head == kGpuGroupRows ? 4 : 2;
    tiling.lasting_blocks = target.cores;
    tiling.parallel_threads =
        (tiling.cross_tile / kGpuGroupRows + 1) * kGroupThreads;
    return tiling;
  }
  if (!is_large || TemplateSharedBytes(kernel, tiling) > SharedRoom(target))
    tiling.cross_tile = kGpuGroupRows;
  tiling.parallel_threads = tiling.cross_tile / kGpuGroupRows * kGroupThreads;
  tiling.resident_blocks = ResidentBlocks(kernel, tiling, target);
  return tiling;
}

}  // namespace

TemplateTiling TileGpuTemplate(const Kernel& kernel,
                               const ScheduleContext& context) {
  if (kernel.key_start) return {TileChain(kernel, context)};
  return kernel.form == Form::kProduct
             ? TileProduct(kernel, Problem(kernel, context), context)
             : TemplateTiling{TileAttention(kernel, context)};
}

int64_t PartsOfDepth(const Kernel& kernel, const ScheduleContext& context) {
  constexpr int64_t kMostParts = 256;
  const Target& target = context.target;
  const Problem whole(kernel, context);
  const std::optional<int64_t> depth =
      kernel.loops.extents[kDepthLoop].AsConstant();
  if (!depth) return 1;
  if (context.options.product != ForcedProduct::kAuto)
    return context.options.product == ForcedProduct::kSplit &&
                   *depth % 2 == 0 && *depth > 2
               ? 2
               : 1;
  // All that memory allows, and which no split improves on.
  const double reading = static_cast<double>(whole.batches) *
                         (whole.rows + whole.columns) * whole.depth *
                         whole.bytes / target.bytes_per_microsecond *
                         kCyclesPerMicrosecond;
  int64_t best = 1;
  double least = std::max(TileProduct(kernel, whole, context).cycles, reading);
  for (int64_t parts = 2; parts <= kMostParts; ++parts) {
    if (*depth % (parts * kGpuGroupRows) != 0) continue;
    Problem problem = whole;
    problem.batches *= parts;
    problem.depth /= parts;
    const double sums = 2.0 * std::max(whole.bytes, 4) * problem.batches *
                        problem.rows * problem.columns;
    const double cycles =
        std::max(TileProduct(kernel, problem, context).cycles, reading) +
        (target.launch_microseconds + sums / target.bytes_per_microsecond) *
            kCyclesPerMicrosecond;
    // The estimates are rough.
    if (cycles < 0.85 * least) {
      best = parts;
      least = cycles;
    }
  }
  return best;
}

double LeastGpuMicroseconds(const Kernel& kernel,
                            const ScheduleContext& context) {
  const int bytes = ByteSize(OperandTypeOf(kernel));
  return context.Count(kernel.loops.extents) /
         (bytes == 2 ? kTensorProducts : kScalarProducts * 4 / bytes) /
         context.target.cores / kCyclesPerMicrosecond;
}

int64_t PaddedFeatures(const Kernel& kernel) {
  return std::max(
      PowerAbove(kernel.loops.extents[kFeatureLoop].constant_term()),
      kGpuGroupRows);
}

// A pipeline fetches the next tile's queries early, if it has room.
int QueryStages(const Kernel& kernel, const Tiling& tiling) {
  return tiling.lasting_blocks > 0 &&
                 CountDots(kernel) * PaddedFeatures(kernel) <= 2 * kGpuGroupRows
             ? 2
             : 1;
}

int TemplateSharedBytes(const Kernel& kernel, const Tiling& tiling) {
  const int bytes = ByteSize(OperandTypeOf(kernel));
  const bool is_pipelined = tiling.lasting_blocks > 0;
  const int fixed = kSharedAlignment + (is_pipelined ? kBarrierBytes : 0);
  if (kernel.form == Form::kAttention) {
    const int64_t features = PaddedFeatures(kernel);
    const int dots = CountDots(kernel);
    return fixed + bytes * (QueryStages(kernel, tiling) * dots *
                                tiling.cross_tile * features +
                            tiling.steps * tiling.depth_tile *
                                (dots * features + tiling.vector_tile));
  }
  const int64_t stage = (tiling.cross_tile + tiling.vector_tile) * kLineBytes;
  if (is_pipelined) return fixed + tiling.steps * stage + kPatchBytes;
  // A short depth never reaches the later stages.
  const int64_t stages =
      stage * std::min(tiling.steps, CeilDiv(kernel.loops.extents[kDepthLoop],
                                             tiling.depth_tile)
                                         .AsConstant()
                                         .value_or(tiling.steps));
  // The sums leave through the stages' memory, in padded rows.
  return fixed +
         std::max(stages, (tiling.cross_tile + 8) * (tiling.vector_tile + 8) *
                              std::max(bytes, 4));
}

}  // namespace ferrite
