// The template for thin GEMMs, with interpreted callbacks.

#include <bit>
#include <cstdint>
#include <type_traits>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/callback_runner.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/targets.h"
#include "ferrite/codegen_cpu/prebuilt/template_call.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/cpu_limits.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ferrite/codegen_cpu/prebuilt/thin_gemm_template.cc"
#include "hwy/foreach_target.h"
// These are compiled for each target.
#include "ferrite/codegen_cpu/prebuilt/operands-inl.h"
#include "ferrite/codegen_cpu/support/cache-inl.h"
#include "ferrite/codegen_cpu/support/few_rows-inl.h"
#include "ferrite/codegen_cpu/support/nibbles-inl.h"
#include "ferrite/codegen_cpu/support/thin_gemm-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {
namespace {

// A, which is asked whether it is direct.
struct FewRows {
  CallbackRunner* runner;
};

template <class T>
HWY_NOINLINE Matrix<const Stored<T>> TakeStrip(FewRows a, int64_t batch,
                                               Run rows, Run depth,
                                               Stored<T>* room, int64_t pitch) {
  return a.runner->callback().direct
             ? TakeStrip<T>(DirectOf<Stored<T>>(a.runner), batch, rows, depth,
                            room, pitch)
             : TakeStrip<T>(Interpreted<false>{a.runner}, batch, rows, depth,
                            room, pitch);
}

// B, as the kernel has it and as the call has; see narrow_weights.h.
struct Weights {
  bool is_narrow() const { return (*call)[Role::kB]->callback().direct; }

  const ferrite::Callback* callback;
  const TemplateCall* call;
};

struct Nibble : U8 {};

// Some lines of narrow weights, whose vectors have kParts.
template <class Code, int kParts>
class NarrowLines {
 public:
  HWY_INLINE NarrowLines(Weights weights, int64_t batch, Run lines, Run depth)
      : top_(lines.begin), left_(depth.begin) {
    const TemplateCall& call = *weights.call;
    codes_ = reinterpret_cast<const Stored<Code>*>(call[Role::kB]->buffer());
    call[Role::kB]->FindLines(batch, lines, depth.begin, firsts_);
    if constexpr (!kIsHalf<Code>) {
      shift_ = std::countr_zero<unsigned>(weights.callback->lanes);
      flip_ = weights.callback->dequantization->flips_top_bit ? 8 : 0;
      const Run vectors = {depth.begin >> shift_,
                           ((depth.end - 1) >> shift_) + 1};
      zeros_ = call[Role::kBZeroPoints]->HoldElements(batch, vectors, lines);
      scales_ = call[Role::kBScales]->HoldElements(batch, vectors, lines);
    }
  }

  template <class Port>
  HWY_INLINE void code(int64_t /*batch*/, int64_t line, int64_t begin,
                       int64_t end, const Port& port) const {
    const int64_t first = firsts_[line - top_] - left_;
    ForEachVector<kParts>(begin, end, [&](int64_t i, auto at) FERRITE_LAMBDA {
      Prefetch(at, codes_,
               ((first + i) >> kIsNibble) + kPrefetchBytes / sizeof(*codes_));
      if constexpr (kIsHalf<Code>) {
        port.Put(at, i, Cast<F32>(Load<Code>(at, codes_ + first + i)));
      } else {
        const auto factor = [&](const prebuilt::Elements& all) FERRITE_LAMBDA {
          return LoadUniform<F32>(reinterpret_cast<const float*>(
              all.data + ((i - left_) >> shift_) * all.pitch +
              (line - top_) * all.stride));
        };
        port.Put(at, i,
                 (Cast<F32>(LoadCodes(at, first + i)) - factor(zeros_)) *
                     factor(scales_));
      }
    });
  }

 private:
  static constexpr bool kIsNibble = std::is_same_v<Code, Nibble>;

  template <class Span>
  HWY_INLINE auto LoadCodes(Span at, int64_t first) const {
    if constexpr (kIsNibble) {
      return Xor(LoadNibbles<U8>(at, codes_, first), Splat<U8>(flip_));
    } else {
      return Load<Code>(at, codes_ + first);
    }
  }

  int64_t top_, left_;
  const Stored<Code>* codes_;
  int64_t firsts_[kLanes];
  int shift_ = 0, flip_ = 0;
  prebuilt::Elements zeros_, scales_;
};

// Calls `visit` with the type of their codes.
template <class Visit>
HWY_INLINE void WithNarrowCode(Weights weights, const Visit& visit) {
  const auto& parts = weights.callback->dequantization;
  if (parts && weights.callback->body[parts->load].loads_nibbles())
    return visit(Nibble());
  const CallbackRunner* const b = (*weights.call)[Role::kB];
  if (parts) return WithCode(b, visit);
  b->loaded_type() == DType::kF16 ? visit(F16()) : visit(BF16());
}

// Weights that are widened in registers.
template <class Code, int kParts>
struct Narrow {
  static constexpr bool kIsDirect = true;

  Weights weights;
};

template <class T, class Code, int kParts>
HWY_INLINE NarrowLines<Code, kParts> Hold(Narrow<Code, kParts> b, int64_t batch,
                                          Run lines, Run depth) {
  return {b.weights, batch, lines, depth};
}

// Any weights, by way of memory unless they lie there as f32.
template <int kParts>
struct Staged {
  static constexpr bool kIsDirect = true;

  Weights weights;
};

HWY_NOINLINE Matrix<const float> Widen(Weights weights, int64_t batch,
                                       Run lines, Run depth) {
  const RowPort<F32> port = {
      reinterpret_cast<float*>((*weights.call)[Role::kB]->staging()),
      depth.begin, (depth.size() + kPanel - 1) & -kPanel};
  WithNarrowCode(weights, [&]<class Code>(Code) FERRITE_LAMBDA {
    const NarrowLines<Code, kPanel / kLanes> held(weights, batch, lines, depth);
    for (int64_t i = 0; i < lines.size(); ++i)
      held.code(batch, lines.begin + i, depth.begin, depth.end, port.Line(i));
  });
  return {port.row, port.pitch};
}

template <class T, int kParts>
HWY_INLINE HeldLines<T, kParts> Hold(Staged<kParts> b, int64_t batch, Run lines,
                                     Run depth) {
  if (!b.weights.is_narrow())
    return Hold<T>(Interpreted<false, kParts>{(*b.weights.call)[Role::kB]},
                   batch, lines, depth);
  const auto [data, pitch] = Widen(b.weights, batch, lines, depth);
  return {data, pitch, lines.begin, depth.begin};
}

template <class T, int kRows, int kParts = 4>
HWY_NOINLINE void AddDots(Weights b, int64_t batch, Run lines, Run depth,
                          Matrix<const Stored<T>> rows,
                          Matrix<Stored<T>> sums) {
  // With one sum for each row, the spans make no difference.
  if constexpr (DotPort<T, kRows>::kParts > 1 && kParts * kLanes > kPanel) {
    if (b.callback->lanes < kParts * kLanes)
      return AddDots<T, kRows, kParts / 2>(b, batch, lines, depth, rows, sums);
  }
  // More rows share the cost of a pass through memory.
  if constexpr (kRows == 1 && kParts * kLanes <= 2 * kPanel) {
    if (b.is_narrow()) {
      return WithNarrowCode(b, [&]<class Code>(Code) FERRITE_LAMBDA {
        AddDots<T, kRows>(Narrow<Code, kParts>{b}, batch, lines, depth, rows,
                          sums);
      });
    }
  }
  AddDots<T, kRows>(Staged<kParts>{b}, batch, lines, depth, rows, sums);
}

template <int kWholeRows>
void Multiply(const ThinGemm& kernel, TemplateCall& call) {
  if constexpr (kWholeRows > 0) {
    if (kernel.whole_rows() < kWholeRows)
      return Multiply<kWholeRows - 1>(kernel, call);
  }
  ThinGemmTemplate<F32, kWholeRows>(ExtentsOf(call), TileOf(kernel),
                                    call.arena())
      .Multiply(call.first_tile(), call.end_tile(), FewRows{call[Role::kA]},
                Weights{&kernel[Role::kB], &call},
                Interpreted<false>{call[Role::kEpilogue]});
}

void RunThinGemm(const ThinGemm& kernel, TemplateCall& call) {
  Multiply<kCpuThinRows>(kernel, call);
}

}  // namespace
}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite::cpu::prebuilt {

void RunTemplate(Isa isa, const ThinGemm& kernel, TemplateCall& call) {
  FERRITE_FOR_ISA(isa, RunThinGemm)(kernel, call);
}

}  // namespace ferrite::cpu::prebuilt
#endif  // HWY_ONCE
