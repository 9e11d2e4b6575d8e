// The template for GEMMs, with interpreted callbacks.

#include <cstdint>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/targets.h"
#include "ferrite/codegen_cpu/prebuilt/template_call.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/cpu_limits.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ferrite/codegen_cpu/prebuilt/gemm_template.cc"
#include "hwy/foreach_target.h"
// These are compiled for each target.
#include "ferrite/codegen_cpu/prebuilt/operands-inl.h"
#include "ferrite/codegen_cpu/support/gemm-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {
namespace {

// Generated code cannot include the scheduler's headers.
static_assert(kStrip == kCpuStripRows && kMostZeros == kCpuPaddedRun &&
              kPanel == kPanelWidth);

template <class T, int kPack, bool kHasSmallWeights = false, class A, class B>
HWY_NOINLINE void Multiply(const GemmKernel& kernel, TemplateCall& call,
                           const A& a, const B& b) {
  GemmTemplate<T, kPack, kHasSmallWeights>(ExtentsOf(call), TileOf(kernel),
                                           call.arena(), call.Size(0))
      .Multiply(call.first_tile(), call.end_tile(), a, b,
                EitherWay{call[Role::kEpilogue]});
}

template <class T>
void MultiplyPlain(const GemmKernel& kernel, TemplateCall& call) {
  CallbackRunner* const a = call[Role::kA];
  WithPanels<T>(call[Role::kB], [&](const auto& b) {
    const auto by = [&](const auto& rows) {
      Multiply<T, 1>(kernel, call, rows, b);
    };
    if (a->callback().run > 0) return by(InterpretedRuns<Stored<T>>{a});
    if (a->callback().direct) return by(DirectOf<Stored<T>>(a));
    WithInterpreted(a, by);
  });
}

void MultiplyPairs(const GemmKernel& kernel, TemplateCall& call) {
  CallbackRunner* const a = call[Role::kA];
  WithPairedPanels(call, [&](const auto& b) {
    const auto by = [&](const auto& rows) {
      Multiply<I32, 2>(kernel, call, rows, b);
    };
    if (!a->callback().direct) return WithInterpreted(a, by);
    WithCode(a, [&]<class Code>(Code) { by(CenteredRunsOf<Code>(call)); });
  });
}

void MultiplyQuads(const GemmKernel& kernel, TemplateCall& call) {
  const Centered b = {DirectOf<int8_t>(call[Role::kB]), NoZeroPoints()};
  WithCode(call[Role::kA], [&]<class Code>(Code) {
    const auto a = CenteredRunsOf<Code>(call);
    kernel.has_small_weights ? Multiply<I32, 4, true>(kernel, call, a, b)
                             : Multiply<I32, 4>(kernel, call, a, b);
  });
}

// Unsigned sums have the bits of signed ones.
void RunGemm(const GemmKernel& kernel, TemplateCall& call) {
  if (kernel.k_pack == 4) return MultiplyQuads(kernel, call);
  if (kernel.k_pack == 2) return MultiplyPairs(kernel, call);
  const DType type = kernel.operand_type();
  if (type == DType::kF32) return MultiplyPlain<F32>(kernel, call);
  if (type == DType::kF64) return MultiplyPlain<F64>(kernel, call);
  ByteSize(type) == 4 ? MultiplyPlain<I32>(kernel, call)
                      : MultiplyPlain<I64>(kernel, call);
}

}  // namespace

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite::cpu::prebuilt {

void RunTemplate(Isa isa, const GemmKernel& kernel, TemplateCall& call) {
  FERRITE_FOR_ISA(isa, RunGemm)(kernel, call);
}

}  // namespace ferrite::cpu::prebuilt
#endif  // HWY_ONCE
