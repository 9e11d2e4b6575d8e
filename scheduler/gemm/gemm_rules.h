// What each device decides about its GEMMs and its attention.

#ifndef FERRITE_SCHEDULER_GEMM_GEMM_RULES_H_
#define FERRITE_SCHEDULER_GEMM_GEMM_RULES_H_

#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// The extents of a GemmShape at the size hints.
struct GemmProblem {
  GemmProblem(const GemmShape& shape, DType operand_type,
              const ScheduleContext& context)
      : batch(context.Hint(shape.batch)),
        m(context.Hint(shape.m)),
        n(context.Hint(shape.n)),
        k(context.Hint(shape.k)),
        element_bytes(ByteSize(operand_type)) {}
  GemmProblem(const TemplateKernel& kernel, const ScheduleContext& context)
      : GemmProblem(kernel.shape, kernel.operand_type(), context) {
    is_tf32 = kernel.is_tf32;
  }

  // How many tiles the busiest of `cores` gets, if they are dealt to clusters.
  double Rounds(const GemmTile& tile, int cores, int cluster = 1) const {
    return std::ceil(static_cast<double>(batch) *
                     RoundUp(DivideUp(m, tile.m), cluster) *
                     DivideUp(n, tile.n) / cores);
  }

  int64_t batch, m, n, k;
  int element_bytes;
  bool is_tf32 = false;
};

struct TimedTiling {
  // For a tiling whose busiest core takes `cycles`. Traffic is the same for all
  // tilings of one GEMM, and is left out.
  TimedTiling(GemmTiling tiling, double cycles, const Target& target)
      : tiling(std::move(tiling)),
        cost{.cycles = cycles * target.cores, .launches = 0},
        microseconds(Microseconds(cost, target)) {}
  TimedTiling() = default;

  // Becomes `other` if that is faster.
  void Consider(const TimedTiling& other) {
    if (other.microseconds < microseconds) *this = other;
  }

  GemmTiling tiling;
  Cost cost;
  double microseconds = HUGE_VAL;
};

// The kernels that these take are drafts: they have their shape and their
// callbacks, which still name the plan's buffers and sizes.
struct GemmRules {
  TimedTiling (*tile_gemm)(const GemmKernel&, const ScheduleContext&);
  GemmTiling (*tile_attention)(const AttentionKernel&, const ScheduleContext&);
  GemmTiling (*tile_thin)(const ThinGemm&, const ScheduleContext&);
  // It also sets DepthwiseKernel::stretches.
  void (*tile_depthwise)(DepthwiseKernel&, const ScheduleContext&);
  // Null if the device has no such template.
  GemmTiling (*tile_winograd)(const WinogradKernel&, const ScheduleContext&);
  GemmTiling (*tile_back_to_back)(const BackToBackGemm&,
                                  const ScheduleContext&);
  // Into how many equal parts a GEMM with few tiles should cut K. Null if that
  // never pays.
  int64_t (*split_k)(const GemmKernel&, const ScheduleContext&);
  // The same for the keys of attention, which data may bound.
  int64_t (*split_keys)(const GemmProblem&, bool is_bounded, const Target&);
  // True if the library is expected to beat the template, although its call and
  // other kernels add so many microseconds. Null if the device has none.
  bool (*prefers_library)(const GemmKernel&, double microseconds,
                          const ScheduleContext&);

  // True if back-to-back GEMMs of this type have a template.
  bool (*has_back_to_back)(DType, const Target&);
  // The most that attention's features, or its N, may number.
  int64_t (*most_head_size)(DType, const Target&);
  // The most rows of a thin GEMM, and the most matrices that it multiplies.
  int64_t (*most_thin_rows)(DType);
  int most_thin_dots;
  // The most lanes for its weights, given those of its other operand.
  int (*most_thin_lanes)(int lanes, const Target&);
  // The most columns for which a thin GEMM normalises its own row.
  int64_t most_normalizing_columns;
  // The most channels in a group of a depthwise kernel.
  int64_t (*most_group_channels)(DType operand_type, const Target&);
  // True if GemmKernel::k_pack is best 4 even where the weights are not small.
  // Null unless `prefers_integers`.
  bool (*multiplies_bytes)(const Target&);
  // The type in which templates take operands of a type.
  DType (*operand_type)(DType);
  // For Callback::lanes.
  int (*lanes)(Role, Form, DType operand_type, const Target&);
  // For Callback::direct.
  bool (*is_direct)(const Callback& prologue, std::span<const Buffer> buffers);

  // Setting up a template does not pay for fewer multiplications than these: in
  // all, and for each step along K of one matrix.
  double least_multiplications;
  double least_outputs;
  // Heads that share their keys share a tile too, until it has so many queries.
  int64_t most_queries_of_heads;
  // True if constant operands are packed into panels at compile time.
  bool packs_constants;
  // True if attention has a use for Role::kMask.
  bool skips_masked_keys;
  // The same for Role::kBlockKinds, and in back-to-back GEMMs too.
  bool classifies_blocks;
  // True if a back-to-back GEMM may have Role::kOtherValues, and a use for
  // Callback::same_as.
  bool pairs_sums;
  // True if templates have a use for Callback::run.
  bool reads_runs;
  // True if integers of 8 bits are multiplied faster than floats.
  bool prefers_integers;
  // True if a thin GEMM has a use for Callback::dequantization.
  bool unpacks_in_pairs;
  // True if a prologue that only loads is slow unless it is direct.
  bool needs_direct_loads;
};

// True if the target has what Pipeline needs.
inline bool CanPipeline(const Target& target) {
  return target.has_wgmma && target.has_tma;
}

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_GEMM_RULES_H_
