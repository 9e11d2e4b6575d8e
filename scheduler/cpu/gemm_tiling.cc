#include "ferrite/scheduler/cpu/gemm_tiling.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/packing.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/cpu_limits.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// A CPU takes rows in strips, each of whole register tiles. A panel of so many
// bytes stays in the first-level cache.
constexpr int64_t kRegisterTileRows = 6;
constexpr int64_t kPanelBytes = 24 << 10;
constexpr int64_t kMostRows = 11 * kCpuStripRows;
constexpr int64_t kKeys = 256;
static_assert(kPanelBytes / kPanelWidth / sizeof(float) <= kCpuPaddedRun);

// Cycles to pass an element through a callback for each unit of its cost, and
// to transpose it.
constexpr double kCallbackCycles = 0.1;
constexpr double kTransposeCycles = 0.45;
constexpr double kCyclesPerTile = 400;

// The length, a multiple of `unit`, of each of about `count` equal pieces.
int64_t PieceLength(int64_t extent, int64_t count, int64_t unit) {
  return RoundUp(DivideUp(extent, count), unit);
}

// Wider registers take several panels at once.
int64_t ColumnsAtOnce(const Target& target) {
  return kPanelWidth * (target.vector_bytes > 32 ? 4 : 1);
}

// The rows of equal tiles, of at most `most`, which all cores get equally many
// of if there are `across` side by side.
Expr EvenRows(const Expr& rows, int64_t most, int64_t unit, int64_t across,
              const Target& target) {
  const int64_t together =
      target.cores / std::gcd<int64_t>(target.cores, across);
  const Expr down = Max(CeilDiv(rows, most * together), 1) * together;
  return Max(CeilDiv(rows, down * unit), 1) * unit;
}

// With rows that may be few, each core should read only its share of a large B.
bool SharesColumns(const GemmProblem& problem, const Target& target) {
  return problem.n * problem.k * problem.element_bytes >
         target.on_chip_bytes / 2;
}

double CyclesPerElement(const Callback& callback, bool transposes) {
  return callback.direct ? 0
                         : kCallbackCycles * CostOf(callback) +
                               (transposes ? kTransposeCycles : 0);
}

double GemmCycles(const GemmKernel& kernel, const GemmProblem& problem,
                  const GemmTile& tile, const Target& target) {
  const Callback &b = kernel[Role::kB], &epilogue = kernel[Role::kEpilogue];
  const double rows = std::min(tile.m, problem.m);
  const double columns = RoundUp(std::min(tile.n, problem.n), kPanelWidth);
  const double step =
      CyclesOfMultiplyAdds(rows * columns, problem.element_bytes, target) +
      rows * (kCallbackCycles + CyclesPerElement(kernel[Role::kA], false)) +
      columns * (kCallbackCycles + CyclesPerElement(b, !b.transposed));
  return problem.Rounds(tile, target.cores) *
         (kCyclesPerTile + step * problem.k +
          rows * columns * CyclesPerElement(epilogue, epilogue.transposed));
}

TimedTiling TileGemm(const GemmKernel& kernel, const ScheduleContext& context) {
  const GemmProblem problem(kernel, context);
  const GemmShape& shape = kernel.shape;
  const Target& target = context.target;
  // Operands that are read directly are narrow in the caches too.
  const bool is_direct = kernel[Role::kA].direct && kernel[Role::kB].direct;
  const int bytes = problem.element_bytes / (is_direct ? kernel.k_pack : 1);
  const int64_t most_k = kPanelBytes / (kPanelWidth * bytes);
  const int64_t k =
      shape.k.is_constant()
          ? PieceLength(problem.k, DivideUp(problem.k, most_k), kPanelWidth)
          : most_k;
  const int64_t n_unit = ColumnsAtOnce(target);
  const int64_t most_n =
      std::max(target.on_chip_bytes / 2 / (k * bytes), n_unit);
  // Vectors along M start at multiples of their length.
  const bool has_lanes_along_m =
      std::ranges::any_of(kernel.callbacks, [](const Callback& callback) {
        return callback.lane_loop() == kMLoop &&
               (callback.role != Role::kAZeroPoints ||
                Yielded(callback).varies);
      });
  const int64_t m_unit = has_lanes_along_m ? kCpuStripRows : kRegisterTileRows;
  const int64_t least_across =
      DivideUp(problem.n, std::min<int64_t>(most_n, 1024));
  const int64_t least_down = DivideUp(problem.m, kMostRows);
  // Rows that are many at their hint may be few in a call.
  const bool may_be_flat = !shape.m.is_constant() && problem.batch == 1;
  const bool shares_columns = may_be_flat && SharesColumns(problem, target);

  TimedTiling best;
  for (int64_t across = least_across; across < least_across + 2 * target.cores;
       ++across) {
    if (shares_columns ? across % target.cores != 0
                       : may_be_flat && across > least_across)
      continue;
    for (int64_t down = least_down; down < least_down + 2 * target.cores;
         ++down) {
      const GemmTile tile = {PieceLength(problem.m, down, m_unit),
                             PieceLength(problem.n, across, n_unit), k};
      best.Consider({CpuGemmTiling{tile},
                     GemmCycles(kernel, problem, tile, target), target});
    }
  }
  auto& tiling = std::get<CpuGemmTiling>(best.tiling);
  GemmTile& tile = tiling.tile;
  // A call may as well have more than the hints.
  if (may_be_flat) tile.m = std::max(tile.m, 4 * kCpuStripRows);
  if (!shape.n.is_constant())
    tile.n = std::max<int64_t>(tile.n, 4 * kPanelWidth);
  tile.m = RoundUp(tile.m, m_unit);
  if (may_be_flat)
    tiling.rows =
        EvenRows(shape.m, tile.m, m_unit, DivideUp(problem.n, tile.n), target);
  return best;
}

// The rows that meet each weight in registers stay in the first-level cache.
GemmTiling TileThin(const ThinGemm& kernel, const ScheduleContext& context) {
  constexpr int64_t kRowsAtOnce = 8;
  const GemmProblem problem(kernel, context);
  const int64_t m = std::clamp<int64_t>(
      kernel.shape.m.AsConstant().value_or(kCpuThinRows), 1, kCpuThinRows);
  const int64_t most_k =
      kPanelBytes / (std::min(m, kRowsAtOnce) * problem.element_bytes);
  const int64_t k =
      PieceLength(problem.k, DivideUp(problem.k, most_k), 2 * kPanelWidth);
  const int64_t n =
      PieceLength(problem.n, 8 * context.target.cores, kPanelWidth);
  return CpuGemmTiling{{m, std::min<int64_t>(n, 16 * kPanelWidth), k}};
}

// The weights of a tile stay in the first-level cache, and the lines that its
// stretches share in the second.
void TileDepthwise(DepthwiseKernel& kernel, const ScheduleContext& context) {
  constexpr int64_t kMostChannels = 128;
  static_assert(kMostChannels <= kCpuPaddedRun && kRegisterTileRows % 2 == 0);
  constexpr int64_t kMostStretches = 32;
  const GemmProblem problem(kernel, context);
  const GemmShape& shape = kernel.shape;
  const int64_t m =
      shape.m.is_constant()
          ? PieceLength(problem.m, DivideUp(problem.m, kCpuStripRows),
                        kRegisterTileRows)
          : kCpuStripRows;
  const int64_t most_n =
      std::clamp<int64_t>(kPanelBytes / 2 / (problem.k * problem.element_bytes),
                          kPanelWidth, kMostChannels);
  const int64_t n =
      shape.n.is_constant()
          ? PieceLength(problem.n, DivideUp(problem.n, most_n), kPanelWidth)
          : RoundUp(most_n, kPanelWidth);
  kernel.stretches = EvenRows(shape.batch * CeilDiv(shape.m, m), kMostStretches,
                              1, 1, context.target);
  kernel.target_tiling = CpuGemmTiling{{m, n, problem.k}};
}

// Each tile transforms all its weights again, which more patches make up for.
GemmTiling TileWinograd(const WinogradKernel& kernel,
                        const ScheduleContext& context) {
  constexpr int64_t kMostChannels = 256;
  static_assert(kMostChannels <= kCpuPaddedRun);
  constexpr int64_t kMostColumns = 256;
  constexpr int64_t kMostOutputsAcross = 208;
  const GemmProblem problem(kernel, context);
  const Target& target = context.target;
  const int64_t channels = problem.k / 9;
  const int64_t n_unit = ColumnsAtOnce(target);
  const int64_t most_patches = kMostOutputsAcross / kernel.patch_side;
  const bool has_few_patches =
      2 * context.Hint(kernel.CountPatches()) < most_patches * target.cores;
  const bool shares_columns = kernel.CountPatches().is_constant()
                                  ? has_few_patches
                                  : problem.n >= kMostColumns;
  const int64_t across = RoundUp(DivideUp(problem.n, kMostColumns),
                                 shares_columns ? target.cores : 1);
  CpuGemmTiling tiling = {
      {most_patches, PieceLength(problem.n, across, n_unit),
       PieceLength(channels, DivideUp(channels, kMostChannels), kPanelWidth)}};
  tiling.rows = EvenRows(kernel.CountPatches(), tiling.tile.m, 1,
                         DivideUp(problem.n, tiling.tile.n), target);
  if (const std::optional<int64_t> rows = tiling.rows->AsConstant()) {
    tiling.tile.m = *rows;
    tiling.rows.reset();
  }
  return tiling;
}

// Where their number is symbolic, only a model that is decoding has few
// queries.
int CountFewQueries(const AttentionKernel& kernel) {
  const int64_t usual = kernel.Has(Role::kKeyBound) ? kCpuFewQueries / 2 : 0;
  const int64_t queries = kernel.shape.m.AsConstant().value_or(usual);
  const bool lie_along_features = !kernel[Role::kQueries].transposed &&
                                  !kernel[Role::kKeys].transposed &&
                                  kernel[Role::kValues].transposed;
  return queries <= kCpuFewQueries && lie_along_features &&
                 kernel.operand_type() == DType::kF32
             ? static_cast<int>(queries)
             : 0;
}

// The few tiles of a model that is decoding would leave cores idle.
int64_t CountKeyParts(const GemmProblem& problem, bool is_bounded,
                      const Target& target) {
  constexpr int64_t kMostParts = 16;
  if (!is_bounded || problem.m > kCpuThinRows || target.cores == 1) return 1;
  const int64_t parts = DivideUp(2 * target.cores, problem.batch);
  return std::clamp<int64_t>(std::min(parts, problem.k / kKeys), 1, kMostParts);
}

// Each tile packs all keys and values again, so it has as many rows as leave
// every core several tiles.
GemmTile TileQueries(const TemplateKernel& kernel,
                     const ScheduleContext& context) {
  const GemmProblem problem(kernel, context);
  const int64_t down =
      std::max(DivideUp(problem.m, kMostRows / 2),
               DivideUp(2 * context.target.cores, problem.batch));
  const int64_t rows = PieceLength(problem.m, down, kCpuStripRows);
  return {
      kernel.shape.m.is_constant() ? rows : std::max(rows, 3 * kCpuStripRows),
      problem.n, kKeys};
}

GemmTiling TileAttention(const AttentionKernel& kernel,
                         const ScheduleContext& context) {
  return CpuGemmTiling{.tile = TileQueries(kernel, context),
                       .few_queries = CountFewQueries(kernel)};
}

// A may be any matrix of whole rows, and B a constant that has been packed.
bool IsDirect(const Callback& prologue, std::span<const Buffer> buffers) {
  const Statement* load = YieldedLoad(prologue);
  if (prologue.role == Role::kB) return IsPacked(prologue, load, buffers);
  return prologue.role == Role::kA && load != nullptr && load->mask == kNone &&
         load->offset == kNone && !HasChecks(prologue) &&
         IsAffine(load->index - OriginOf(*load)) && !prologue.transposed &&
         load->lane_stride == 1;
}

}  // namespace

const GemmRules kCpuGemmRules = {
    .tile_gemm = TileGemm,
    .tile_attention = TileAttention,
    .tile_thin = TileThin,
    .tile_depthwise = TileDepthwise,
    .tile_winograd = TileWinograd,
    .tile_back_to_back = [](const BackToBackGemm& kernel,
                            const ScheduleContext& context) -> GemmTiling {
      return CpuGemmTiling{TileQueries(kernel, context)};
    },
    .split_keys = CountKeyParts,
    .has_back_to_back = [](DType type,
                           const Target&) { return type == DType::kF32; },
    .most_head_size = [](DType, const Target&) -> int64_t { return 256; },
    .most_thin_rows =
        [](DType type) {
          return ComputeType(type) == DType::kF32 ? kCpuThinRows : 0;
        },
    .most_thin_dots = 1,
    // A vector has at most four registers.
    .most_thin_lanes =
        [](int lanes, const Target& target) {
          return std::min(2 * lanes, target.vector_bytes);
        },
    .most_normalizing_columns = 0,
    // A group stays within a register.
    .most_group_channels = [](DType type, const Target& target) -> int64_t {
      return ByteSize(AccumulatorType(type)) == 4
                 ? std::min(target.vector_bytes / 4, kPanelWidth / 2)
                 : 0;
    },
    // Nearly all processors with AVX-512 or NEON have a dot product.
    .multiplies_bytes =
        [](const Target& target) { return target.vector_bytes != 32; },
    .operand_type = AccumulatorType,
    .lanes = [](Role, Form, DType, const Target&) { return kPanelWidth; },
    .is_direct = IsDirect,
    .least_multiplications = 1 << 13,
    .least_outputs = 16,
    .most_queries_of_heads = std::numeric_limits<int64_t>::max(),
    .packs_constants = true,
    .skips_masked_keys = true,
    .classifies_blocks = false,
    .pairs_sums = false,
    .reads_runs = true,
    .prefers_integers = true,
    .unpacks_in_pairs = false,
    .needs_direct_loads = false,
};

}  // namespace ferrite
