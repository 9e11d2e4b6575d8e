#include "ferrite/scheduler/gpu/depthwise_tiling.h"

#include <algorithm>
#include <cstdint>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite {
namespace {

constexpr int64_t kThreads = 256;
constexpr int64_t kMostSums = 32;  // of a thread
constexpr int64_t kMostWeightBytes = 32 << 10;
// With more, a block's threads would share less of the image.
constexpr int64_t kMostChannels = 128;

// The length of equal pieces of at most `most`.
int64_t EvenLength(int64_t extent, int64_t most) {
  return DivideUp(extent, DivideUp(extent, most));
}

}  // namespace

void TileGpuDepthwise(DepthwiseKernel& kernel, const ScheduleContext& context) {
  const GemmProblem problem(kernel, context);
  const int64_t lanes = kernel[Role::kA].lanes;
  const int64_t most_outputs =
      kMostSums / lanes / (kernel.window.stride > 1 ? 2 : 1);
  const int64_t outputs = kernel.shape.m.is_constant()
                              ? EvenLength(problem.m, most_outputs)
                              : most_outputs;
  const int64_t vector_bytes = problem.k * lanes * ByteSize(DType::kF32);
  const int64_t vectors =
      EvenLength(DivideUp(problem.n, lanes),
                 std::clamp<int64_t>(kMostWeightBytes / vector_bytes, 1,
                                     kMostChannels / lanes));
  const int64_t stretches = kThreads / vectors;
  kernel.stretches = stretches;
  kernel.target_tiling = GpuGemmTiling{
      .tile = {outputs, vectors * lanes, problem.k},
      .threads = static_cast<int>(RoundUp(stretches * vectors, kGpuWarp)),
      .resident_blocks = 2,
      .shared_bytes = static_cast<int>(vectors * vector_bytes)};
}

}  // namespace ferrite
