// The depthwise template and Winograd's, with interpreted callbacks and with
// windows that are known only at run time.

#include <cstddef>
#include <cstdint>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/element_types.h"
#include "ferrite/codegen_cpu/prebuilt/targets.h"
#include "ferrite/codegen_cpu/prebuilt/template_call.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE \
  "ferrite/codegen_cpu/prebuilt/convolution_templates.cc"
#include "hwy/foreach_target.h"
// These are compiled for each target.
#include "ferrite/codegen_cpu/prebuilt/operands-inl.h"
#include "ferrite/codegen_cpu/support/depthwise-inl.h"
#include "ferrite/codegen_cpu/support/winograd-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {
namespace {

// An image of any type, as one of T. Pixels of another type are converted, and
// last for so many calls as the window has `rows`.
template <class T>
class AnyImage {
 public:
  using Element = Stored<T>;

  AnyImage(const TemplateKernel& kernel, TemplateCall& call, int64_t rows)
      : runner_(call[Role::kA]),
        rows_(rows),
        row_length_(runner_->staging_bytes() / sizeof(Element) / rows) {
    if (runner_->loaded_type() == kernel.operand_type()) return;
    prebuilt::WithElement(runner_->loaded_type(), [&]<class Pixel>(Pixel) {
      widen_ = &Widen<Pixel>;
      pixel_bytes_ = sizeof(Stored<Pixel>);
    });
  }

  template <class Visit>
  HWY_INLINE void ForEachLine(int64_t batch, Run lines, Run channels,
                              const Visit& visit) const {
    if (widen_ == nullptr)
      return InterpretedRuns<Element>{runner_}.ForEachLine(batch, lines,
                                                           channels, visit);
    Element* to = reinterpret_cast<Element*>(runner_->staging()) +
                  calls_++ % rows_ * row_length_;
    ForEachFirst(*runner_, batch, lines, channels.begin,
                 [&](int64_t i, int64_t first) FERRITE_LAMBDA {
                   if (first == prebuilt::Access::kMaskedOff)
                     return visit(i, static_cast<const Element*>(nullptr));
                   widen_(runner_->buffer() + first * pixel_bytes_,
                          channels.size(), to);
                   visit(i, static_cast<const Element*>(to));
                   to += (channels.size() + kPanel - 1) & -kPanel;
                 });
  }

 private:
  template <class Pixel>
  static void Widen(const std::byte* from, int64_t count, Element* to) {
    WidenRun<T, Pixel>(reinterpret_cast<const Stored<Pixel>*>(from), count, to);
  }

  CallbackRunner* runner_;
  int64_t rows_, row_length_;
  void (*widen_)(const std::byte*, int64_t, Element*) = nullptr;
  int pixel_bytes_ = 0;
  mutable int64_t calls_ = 0;
};

// Like FixedWindow, whose order of sums it keeps.
template <class T>
class AnyWindow {
 public:
  explicit AnyWindow(const DepthwiseKernel& kernel)
      : shape_{static_cast<int>(kernel.window.rows),
               static_cast<int>(kernel.window.taps),
               static_cast<int>(kernel.window.stride),
               static_cast<int>(kernel.window.dilation),
               static_cast<int>(kernel.group)} {}

  WindowShape shape() const { return shape_; }

  HWY_NOINLINE void Sum(Stretch<Stored<T>> stretch) const {
    if constexpr (kIsFloat<T>) {
      if (TryUsual<3, 1>(stretch) || TryUsual<3, 2>(stretch) ||
          TryUsual<5, 1>(stretch) || TryUsual<5, 2>(stretch) ||
          TryUsual<7, 1>(stretch) || TryUsual<3, 1, 2>(stretch) ||
          TryUsual<5, 1, 2>(stretch))
        return;
    }
    while (stretch.outputs >= 8) SumOutputs<8>(stretch);
    while (stretch.outputs > 0) SumOutputs<2>(stretch);
  }

 private:
  template <int kSide, int kStride, int kDilation = 1>
  HWY_INLINE bool TryUsual(const Stretch<Stored<T>>& stretch) const {
    constexpr WindowShape kUsual = {kSide, kSide, kStride, kDilation, 1};
    if (shape_ != kUsual || stretch.channels % kLanes != 0) return false;
    FixedWindow<T, T, kUsual, kLanes>::Sum(stretch);
    return true;
  }

  // Then `stretch` moves on.
  template <int kOutputs>
  HWY_INLINE void SumOutputs(Stretch<Stored<T>>& stretch) const {
    ForEachVector<1>(0, stretch.channels,
                     [&](uint64_t channel, auto at) FERRITE_LAMBDA {
                       if (at.count == kLanes)
                         return SumSpan<kOutputs>(Whole<1>(), stretch, channel);
                       SumSpan<kOutputs>(at, stretch, channel);
                     });
    stretch.pixels += kOutputs * shape_.stride;
    stretch.sums.data += kOutputs * stretch.sums.pitch;
    stretch.outputs -= kOutputs;
  }

  template <int kOutputs, class Span>
  HWY_INLINE void SumSpan(Span at, const Stretch<Stored<T>>& stretch,
                          uint64_t channel) const {
    const auto [rows, taps, stride, dilation, group] = shape_;
    const Stored<T>* const panel = stretch.panels.data +
                                   channel / kPanel * stretch.panels.pitch +
                                   channel % kPanel;
    Pack<T, 1> sums[kOutputs];
    Clear(sums);
    for (int row = 0; row < rows; ++row) {
      for (int member = 0; member < group; ++member) {
        for (int tap = 0; tap < taps; ++tap) {
          const auto weight =
              Load<T>(Whole<1>(),
                      panel + ((row * taps + tap) * group + member) * kPanel);
          const void* const* pixels =
              stretch.pixels + row * stretch.span + tap * dilation;
          FERRITE_UNROLL
          for (int i = 0; i < kOutputs; ++i, pixels += stride) {
            auto pixel =
                Load<T>(at, static_cast<const Stored<T>*>(*pixels) + channel);
            if (group > 1) pixel = MemberOfGroups(pixel, member, group);
            sums[i] = MulAdd(pixel, weight, sums[i]);
          }
        }
      }
    }
    FERRITE_UNROLL
    for (int i = 0; i < kOutputs; ++i)
      Store(Whole<1>(), stretch.sums.data + i * stretch.sums.pitch + channel,
            sums[i]);
  }

  WindowShape shape_;
};

template <class T>
void ConvolveDepthwise(const DepthwiseKernel& kernel, TemplateCall& call) {
  const AnyImage<T> image(kernel, call, kernel.window.rows);
  WithPanels<T>(call[Role::kB], [&](const auto& b) {
    DepthwiseTemplate<T, AnyWindow<T>>(ExtentsOf(call), TileOf(kernel),
                                       call.arena(), call.Size(0),
                                       AnyWindow<T>(kernel))
        .Convolve(call.first_tile(), call.end_tile(), image, b,
                  EitherWay{call[Role::kEpilogue]});
  });
}

void RunDepthwise(const DepthwiseKernel& kernel, TemplateCall& call) {
  const DType type = kernel.operand_type();
  if (type == DType::kF32) return ConvolveDepthwise<F32>(kernel, call);
  type == DType::kI32 ? ConvolveDepthwise<I32>(kernel, call)
                      : ConvolveDepthwise<U32>(kernel, call);
}

template <class T, class Pixel, class Patch, class A, class B>
HWY_NOINLINE void Convolve(const WinogradKernel& kernel, TemplateCall& call,
                           const A& image, const B& b) {
  WinogradTemplate<T, Pixel, Patch>(ExtentsOf(call), TileOf(kernel),
                                    call.arena(), call.Size(0), call.Size(1),
                                    call.Size(2))
      .Convolve(call.first_tile(), call.end_tile(), image, b,
                EitherWay{call[Role::kEpilogue]});
}

void RunWinograd(const WinogradKernel& kernel, TemplateCall& call) {
  if (kernel.operand_type() == DType::kF32) {
    const AnyImage<F32> image(kernel, call, kernel.patch_side + 2);
    return WithPanels<F32>(call[Role::kB], [&](const auto& b) {
      kernel.patch_side == 2
          ? Convolve<F32, F32, SmallPatch>(kernel, call, image, b)
          : Convolve<F32, F32, LargePatch>(kernel, call, image, b);
    });
  }
  WithCode(call[Role::kA], [&]<class Code>(Code) {
    WithPairedPanels(call, [&](const auto& b) {
      Convolve<I32, Code, SmallPatch>(kernel, call, CenteredRunsOf<Code>(call),
                                      b);
    });
  });
}

}  // namespace

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite::cpu::prebuilt {

void RunTemplate(Isa isa, const DepthwiseKernel& kernel, TemplateCall& call) {
  FERRITE_FOR_ISA(isa, RunDepthwise)(kernel, call);
}

void RunTemplate(Isa isa, const WinogradKernel& kernel, TemplateCall& call) {
  FERRITE_FOR_ISA(isa, RunWinograd)(kernel, call);
}

}  // namespace ferrite::cpu::prebuilt
#endif  // HWY_ONCE
