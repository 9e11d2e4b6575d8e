#include "ferrite/scheduler/gpu/gemm_rules.h"

#include <cstdint>
#include <span>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gpu/attention_tiling.h"
#include "ferrite/scheduler/gpu/depthwise_tiling.h"
#include "ferrite/scheduler/gpu/gemm_tiling.h"
#include "ferrite/scheduler/gpu/thin_tiling.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

DType OperandType(DType type) {
  if (!IsFloat(type)) return AccumulatorType(type);
  // Tensor cores take these, which hold every float of 8 bits too.
  return ByteSize(type) == 1 ? DType::kBF16 : type;
}

int Lanes(Role role, Form form, DType operand_type, const Target& target) {
  // A thread holds this many neighbouring scores or results of attention.
  constexpr int kFragmentLanes = 2;
  if (role == Role::kKeyBound) return 1;
  return form == Form::kAttention && !IsPrologue(role)
             ? kFragmentLanes
             : target.vector_bytes / ByteSize(operand_type);
}

// Aligned vectors are copied to shared memory without a detour through
// registers.
bool IsDirect(const Callback& prologue, std::span<const Buffer> /*buffers*/) {
  const auto is_uniform = [&](int value) {
    return value == kNone || !prologue.body[value].varies;
  };
  const Statement* load = YieldedLoad(prologue);
  return load != nullptr && load->lane_stride == 1 &&
         load->alignment == prologue.lanes && is_uniform(load->mask) &&
         is_uniform(load->offset);
}

}  // namespace

const GemmRules kGpuGemmRules = {
    .tile_gemm = TileGpuGemm,
    .tile_attention = TileGpuAttention,
    .tile_thin = TileGpuThinGemm,
    .tile_depthwise = TileGpuDepthwise,
    .tile_back_to_back = TileGpuBackToBack,
    .split_k = CountGpuKParts,
    .split_keys = CountGpuKeyParts,
    .prefers_library = PrefersCublas,
    // Without a pipeline, to compute scores again takes as long as to store
    // them.
    .has_back_to_back =
        [](DType type, const Target& target) {
          return CanPipeline(target) &&
                 (type == DType::kF16 || type == DType::kBF16);
        },
    .most_head_size = MostGpuHeadSize,
    .most_thin_rows = MostGpuThinRows,
    .most_thin_dots = 2,
    .most_thin_lanes = [](int lanes, const Target&) { return 4 * lanes; },
    .most_normalizing_columns = 16 << 10,
    .most_group_channels = [](DType type, const Target&) -> int64_t {
      return ComputeType(type) == DType::kF32 ? 8 : 0;
    },
    .operand_type = OperandType,
    .lanes = Lanes,
    .is_direct = IsDirect,
    .least_multiplications = 1 << 20,
    .least_outputs = 256,
    .most_queries_of_heads = 256,
    .packs_constants = false,
    .skips_masked_keys = false,
    .classifies_blocks = true,
    .pairs_sums = true,
    .reads_runs = false,
    .prefers_integers = false,
    .unpacks_in_pairs = true,
    .needs_direct_loads = true,
};

}  // namespace ferrite
