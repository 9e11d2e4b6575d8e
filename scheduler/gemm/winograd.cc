#include "ferrite/scheduler/gemm/winograd.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/packing.h"
#include "ferrite/scheduler/gemm/quantization.h"
#include "ferrite/scheduler/gemm/staging.h"
#include "ferrite/scheduler/gemm/windows.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

constexpr Window kWindow = {.rows = 3, .taps = 3};
// With fewer channels or outputs, the transforms cost what the products save.
// Large patches save more.
constexpr int64_t kLeastChannels = 32;
constexpr int64_t kLeastChannelsIfLarge = 16;
constexpr int64_t kLeastOutputs = 36;
constexpr int64_t kMostChannels = 4096;
constexpr int64_t kMostChannelsOfLargeImages = 256;

// The reduced loop that slides over three neighbours along `steps`, or kNone.
int FindTaps(const Nest& nest, int steps, const std::vector<int>& reduced) {
  const auto found = std::ranges::find_if(reduced, [&](int loop) {
    const std::optional<Window> window = FindWindow(nest, steps, loop);
    return window && window->taps == kWindow.taps && window->stride == 1 &&
           window->dilation == 1;
  });
  return found == reduced.end() ? kNone : *found;
}

// With integers, the template reads the codes.
std::optional<Callback> MakeImage(Nest flattened,
                                  std::span<const Buffer> buffers,
                                  const ScheduleContext& context) {
  if (const auto integers = MatchIntegers(flattened, buffers))
    flattened =
        WithOperand(std::move(flattened), Role::kA, integers->front().codes);
  const Expr channels =
      FloorDiv(flattened.loops.extents[kKLoop], kWindow.rows * kWindow.taps);
  std::optional<Callback> a = MakeIndirect(
      ImageOf(flattened, kWindow, channels, 0, Expr::Variable(kKLoop)),
      context);
  return a && a->run == channels ? a : std::nullopt;
}

// Integers must be bytes with one zero point and constant weights, and four
// times their sums must fit. A dot product of bytes does as well without the
// transforms.
bool HasSuitableTypes(const Nest& nest, std::span<const Buffer> buffers,
                      const ScheduleContext& context) {
  if (nest.body[FindDot(nest)].type == DType::kF32) return true;
  const auto integers = MatchIntegers(nest, buffers);
  if (!integers || !CanPack(nest, Role::kB, buffers, context) ||
      context.gemm_rules->multiplies_bytes(context.target))
    return false;
  const auto& [a, b] = *integers;
  const double depth =
      context.Count(ExtentsOf(nest.loops, nest.loops.reduced_set()));
  return CanReadCodes(nest, a) &&
         (a.zero == kNone || Dependences(nest)[a.zero] == 0) &&
         4 * a.magnitude * b.magnitude * depth <=
             std::numeric_limits<int32_t>::max();
}

// They round more, so they are only for inference with constant weights.
bool MayHaveLargePatches(const Nest& nest, std::span<const Buffer> buffers,
                         const ScheduleContext& context) {
  return nest.body[FindDot(nest)].type == DType::kF32 &&
         CanPack(nest, Role::kB, buffers, context);
}

// The transform of the weights costs as much as a few patches more.
int ChoosePatchSide(const WinogradKernel& draft) {
  if (draft.operand_type() != DType::kF32 || !draft[Role::kB].direct) return 2;
  const auto cost = [&](int side) {
    const Expr patches = draft.images * CeilDiv(draft.height, side) *
                         CeilDiv(draft.shape.m, side);
    return (patches.AsConstant().value_or(0) + side) * (side + 2) * (side + 2);
  };
  // Images shrink as their channels grow.
  if (!draft.CountPatches().is_constant())
    return draft[Role::kA].run <= kMostChannelsOfLargeImages ? 4 : 2;
  return cost(4) < cost(2) ? 4 : 2;
}

// For a nest whose A is the image.
std::optional<Piece> AsWinogradPiece(const Nest& nest,
                                     std::span<const Buffer> buffers,
                                     const ScheduleContext& context) {
  Axes axes = AssignAxes(nest, context);
  std::vector<int>& pixels = axes[kMLoop];
  if (!axes[kBatchLoop].empty() || pixels.size() < 2 ||
      axes[kKLoop].size() != 3)
    return std::nullopt;
  const int down = pixels.end()[-2], across = pixels.back();
  const int rows = FindTaps(nest, down, axes[kKLoop]),
            taps = FindTaps(nest, across, axes[kKLoop]);
  if (rows == kNone || taps == kNone || rows == taps) return std::nullopt;
  const int channel = *std::ranges::find_if(
      axes[kKLoop], [&](int loop) { return loop != rows && loop != taps; });
  const int64_t channels = nest.loops.extents[channel].AsConstant().value_or(0);
  if (std::min(channels, context.Hint(ExtentOf(nest, axes[kNLoop]))) <
          (MayHaveLargePatches(nest, buffers, context) ? kLeastChannelsIfLarge
                                                       : kLeastChannels) ||
      channels > kMostChannels ||
      ExtentOf(nest, pixels).AsConstant().value_or(kLeastOutputs) <
          kLeastOutputs)
    return std::nullopt;
  const AsWinograd routine = {
      ExtentOf(nest, {pixels.begin(), pixels.end() - 2}),
      nest.loops.extents[down]};
  pixels.pop_back();
  Nest flattened =
      Flatten(nest, {pixels, {across}, axes[kNLoop], {rows, taps, channel}});
  if (!HasSuitableTypes(flattened, buffers, context) ||
      !MakeImage(flattened, buffers, context))
    return std::nullopt;
  return Piece(std::move(flattened), routine);
}

}  // namespace

Pieces MakeWinograd(const Nest& nest, NestProgram& program,
                    const ScheduleContext& context) {
  if (context.gemm_rules->tile_winograd == nullptr ||
      context.options.gemm != ForcedGemm::kAuto ||
      FormOf(nest) != Form::kGemm ||
      std::ranges::count(nest.body, Opcode::kCheck, &Instruction::opcode) > 0)
    return {};
  std::optional<Piece> piece = AsWinogradPiece(nest, program.buffers, context);
  if (!piece)
    piece = AsWinogradPiece(Exchanged(nest), program.buffers, context);
  if (!piece) return {};
  Pieces pieces;
  // Each tile reads the weights again.
  if (!CanPack(piece->nest, Role::kB, program.buffers, context))
    pieces.emplace_back(StageOperand(piece->nest, Role::kB, program, context,
                                     /*along_k=*/false));
  pieces.push_back(*std::move(piece));
  return pieces;
}

WinogradKernel DraftWinograd(const Nest& nest, const AsWinograd& routine,
                             std::span<const Buffer> buffers,
                             const ScheduleContext& context) {
  WinogradKernel kernel;
  kernel.shape = ShapeOf(nest);
  kernel.images = routine.images;
  kernel.height = routine.height;
  // The weights come a tap at a time, so their lanes cannot run along K.
  Callback b =
      MakeCallback(nest, Role::kB, kPanelWidth, context, /*transposed=*/true);
  b.direct = context.gemm_rules->is_direct(b, buffers);
  kernel.callbacks = {*MakeImage(nest, buffers, context), b,
                      MakeLineEpilogue(nest, buffers, context)};
  if (kernel.operand_type() == DType::kI32) {
    const auto [image, weights] = *MatchIntegers(nest, buffers);
    AddZeroPoints(kernel, nest, Role::kA, image, context);
    ReadWeightCodes(kernel, nest, weights, buffers, context);
  }
  kernel.patch_side = ChoosePatchSide(kernel);
  kernel.target_tiling = context.gemm_rules->tile_winograd(kernel, context);
  return kernel;
}

}  // namespace ferrite
