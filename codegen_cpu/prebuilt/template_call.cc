#include "ferrite/codegen_cpu/prebuilt/template_call.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <vector>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/callback_runner.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/machine.h"
#include "ferrite/codegen_cpu/prebuilt/narrow_weights.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/codegen_cpu/template_scratch.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite::cpu::prebuilt {
namespace {

// Templates hold a panel's worth of lines of these at a time.
bool MayBeHeld(Role role) {
  return role == Role::kB || role == Role::kKeys || role == Role::kOtherKeys ||
         role == Role::kValues || role == Role::kMask;
}

// Held lines have at most `longest` points. An image of another type than the
// template's is converted, `pixels` elements at a time.
template <typename Kind>
TemplateRoutine Translate(const Kind& kernel, Isa isa,
                          std::initializer_list<Expr> sizes, int64_t longest,
                          int64_t pixels = 0) {
  TemplateRoutine routine = {
      .indices = {{.loops = kMLoop + 1}, kernel.size_count},
      .template_bytes = ScratchBytes(kernel)};
  for (const Expr& size : kernel.shape.extents())
    routine.sizes.push_back(routine.indices.AddScalar(size));
  for (const Expr& size : sizes)
    routine.sizes.push_back(routine.indices.AddScalar(size));
  for (const Callback& callback : kernel.callbacks) {
    int64_t staged = 0;
    constexpr bool kIsThin = std::is_same_v<Kind, ThinGemm>;
    if (MayBeHeld(callback.role) && (kIsThin || !callback.direct))
      staged = kPanelWidth * RoundUp(longest, kPanelWidth);
    // A line for each vector.
    if (kIsThin && (callback.role == Role::kBZeroPoints ||
                    callback.role == Role::kBScales))
      staged = RoundUp(longest, kPanelWidth);
    if (callback.role == Role::kA && YieldedLoad(callback) == nullptr)
      staged = pixels;
    routine.callbacks.push_back(
        TranslateCallback(kernel, callback, staged, isa));
  }
  return routine;
}

}  // namespace

int64_t TemplateRoutine::scratch_bytes() const {
  int64_t bytes =
      indices.scratch_bytes() + RoundUp(template_bytes, Arena::kAlignment);
  for (const CallbackRoutine& callback : callbacks)
    bytes += callback.scratch_bytes() +
             RoundUp(sizeof(CallbackRunner), Arena::kAlignment);
  return bytes;
}

TemplateRoutine TranslateTemplate(const GemmKernel& kernel, Isa isa) {
  return Translate(kernel, isa, {kernel.tile_rows()}, kernel.tile().n);
}

TemplateRoutine TranslateTemplate(const ThinGemm& kernel, Isa isa) {
  ThinGemm split = kernel;
  const std::vector<Callback> weights = SplitNarrowWeights(kernel);
  if (!weights.empty()) {
    std::erase_if(split.callbacks,
                  [](const Callback& it) { return it.role == Role::kB; });
    split.callbacks.insert(split.callbacks.end(), weights.begin(),
                           weights.end());
  }
  // Fewer rows than the tile has are longer.
  constexpr int kMostStretching = 8;
  return Translate(
      split, isa, {},
      kernel.tile().k * (kernel.whole_rows() > 0 ? 1 : kMostStretching));
}

TemplateRoutine TranslateTemplate(const DepthwiseKernel& kernel, Isa isa) {
  const int64_t channels = kernel.tile().n;
  return Translate(kernel, isa, {kernel.stretches}, channels,
                   kernel.window.rows * CountPositions(kernel) * channels);
}

TemplateRoutine TranslateTemplate(const WinogradKernel& kernel, Isa isa) {
  // A strip of pixels, and a little more, in each row under a patch.
  constexpr int64_t kMostPositions = 64, kMostChannels = 512;
  const int64_t channels =
      RoundUp(std::min(kernel[Role::kA].run, kMostChannels), kPanelWidth);
  return Translate(
      kernel, isa, {kernel.tile_rows(), kernel.images, kernel.height},
      kernel.tile().n, (kernel.patch_side + 2) * kMostPositions * channels);
}

TemplateRoutine TranslateTemplate(const AttentionKernel& kernel, Isa isa) {
  const GemmTile& tile = kernel.tile();
  return Translate(kernel, isa, {kernel.key_limit},
                   std::max({tile.n, tile.k, kernel.features}));
}

TemplateRoutine TranslateTemplate(const BackToBackGemm& kernel, Isa isa) {
  const GemmTile& tile = kernel.tile();
  return Translate(kernel, isa, {kernel.key_start, kernel.key_limit},
                   std::max(tile.n, tile.k));
}

TemplateCall::TemplateCall(const TemplateRoutine& routine,
                           Invocation& invocation, Arena arena)
    : routine_(routine),
      invocation_(invocation),
      arena_(arena),
      indices_(routine.indices, invocation.sizes, arena_) {
  static_assert(std::is_trivially_destructible_v<CallbackRunner>);
  for (const CallbackRoutine& callback : routine.callbacks) {
    void* const place = arena_.Take<CallbackRunner>(1);
    runners_[static_cast<int>(callback.callback.role)] =
        new (place) CallbackRunner(callback, invocation, arena_);
  }
}

int64_t TemplateCall::Size(int number, int64_t batch, int64_t row) {
  indices_.Set(kBatchLoop, batch);
  indices_.Set(kMLoop, row);
  indices_.Update();
  return indices_[routine_.sizes[kKLoop + 1 + number]];
}

}  // namespace ferrite::cpu::prebuilt
