// The templates for attention and its gradients, with interpreted callbacks.

#include <cstddef>
#include <cstdint>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/callback_runner.h"
#include "ferrite/codegen_cpu/prebuilt/targets.h"
#include "ferrite/codegen_cpu/prebuilt/template_call.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/cpu_limits.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ferrite/codegen_cpu/prebuilt/attention_templates.cc"
#include "hwy/foreach_target.h"
// These are compiled for each target.
#include "ferrite/codegen_cpu/prebuilt/operands-inl.h"
#include "ferrite/codegen_cpu/support/attention-inl.h"
#include "ferrite/codegen_cpu/support/back_to_back-inl.h"
#include "ferrite/codegen_cpu/support/block_mask-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// Each row's greatest score and total weight become a part each.
template <class T>
HWY_NOINLINE void RunLines(Interpreted<false> epilogue, int64_t batch,
                           Run lines, Run lanes, const AttendedPort<T>& port) {
  for (int64_t top = 0; top < lines.size(); top += kStrip) {
    const Run some = Run::Piece(lines.begin + top, kStrip, lines.end);
    const AttendedPort<T> own = port.Line(top);
    Stored<T> summaries[kStrip][2][kLanes];
    for (int64_t i = 0; i < some.size(); ++i) {
      Store(Whole<1>(), summaries[i][0], Splat<T>(own.softmax[i].greatest));
      Store(Whole<1>(), summaries[i][1], Splat<T>(own.softmax[i].total));
    }
    const auto view_of = [&](int number) {
      return prebuilt::View{reinterpret_cast<std::byte*>(summaries[0][number]),
                            sizeof(summaries[0])};
    };
    prebuilt::Ports ports = PortsOf(own, lanes);
    ports[kGreatestScore] = view_of(0);
    ports[kTotalWeight] = view_of(1);
    epilogue.runner->RunLines(batch, some, lanes, ports);
  }
}

template <class T>
HWY_INLINE void RunLines(Interpreted<false> scores, int64_t batch, Run lines,
                         Run lanes, const DotsPort<T>& port) {
  prebuilt::Ports ports = PortsOf(port, lanes);
  ports[kOtherDot] = ViewOf(port.other, lanes);
  scores.runner->RunLines(batch, lines, lanes, ports);
}

namespace {

// `mask.mask.runner` is null if there is none.
struct AnyMask {
  HWY_NOINLINE Run Trim(int64_t batch, Run rows, Run keys) const {
    return mask.mask.runner == nullptr ? keys : mask.Trim(batch, rows, keys);
  }

  BlockMask<Interpreted<false>> mask;
};

template <class T, int kFewRows, class Queries, class Keys, class Values>
HWY_NOINLINE void Attend(const AttentionKernel& kernel, TemplateCall& call,
                         Queries queries, Keys keys, Values values) {
  const auto fixed = [&](int64_t batch, int64_t row) {
    return call.Size(0, batch, row);
  };
  const Interpreted<false> bound = {call[Role::kKeyBound]};
  const auto limit = [&](int64_t batch, int64_t row) FERRITE_LAMBDA {
    return bound.runner == nullptr ? fixed(batch, row)
                                   : Bounded(fixed, bound)(batch, row);
  };
  AttentionTemplate<T, kFewRows>(ExtentsOf(call), TileOf(kernel), call.arena(),
                                 kernel.features)
      .Attend(call.first_tile(), call.end_tile(), queries, values,
              Interpreted<false>{call[Role::kEpilogue]}, keys,
              Interpreted<false>{call[Role::kScores]}, limit,
              AnyMask{{{call[Role::kMask]},
                       kernel.mask_block[0],
                       kernel.mask_block[1]}});
}

// Rows that are left over hold zeros, and only the next power of two shows in
// the order of a dot's sums.
template <int kFewRows>
void AttendFew(const AttentionKernel& kernel, TemplateCall& call) {
  if constexpr (kFewRows > 1) {
    if (kernel.cpu_tiling().few_queries <= kFewRows / 2)
      return AttendFew<kFewRows / 2>(kernel, call);
  }
  Attend<F32, kFewRows>(kernel, call, Interpreted<false>{call[Role::kQueries]},
                        Interpreted<false>{call[Role::kKeys]},
                        Interpreted<true>{call[Role::kValues]});
}

void RunAttention(const AttentionKernel& kernel, TemplateCall& call) {
  const int few = kernel.cpu_tiling().few_queries;
  if (few > 0 && call.Extent(kMLoop) <= few)
    return AttendFew<kCpuFewQueries>(kernel, call);
  const EitherWay keys = {call[Role::kKeys]}, values = {call[Role::kValues]};
  WithInterpreted(call[Role::kQueries], [&](auto queries) {
    kernel.operand_type() == DType::kF32
        ? Attend<F32, 0>(kernel, call, queries, keys, values)
        : Attend<F64, 0>(kernel, call, queries, keys, values);
  });
}

template <class Queries, class... Others>
HWY_NOINLINE void MultiplyTwice(const BackToBackGemm& kernel,
                                TemplateCall& call, Queries queries,
                                Others... others) {
  const auto key = [&](int number) {
    return [&call, number](int64_t batch, int64_t row) {
      return call.Size(number, batch, row);
    };
  };
  BackToBackTemplate<F32>(ExtentsOf(call), TileOf(kernel), call.arena(),
                          kernel.features)
      .Multiply(call.first_tile(), call.end_tile(), key(0), key(1), queries,
                EitherWay{call[Role::kValues]},
                Interpreted<false>{call[Role::kEpilogue]},
                EitherWay{call[Role::kKeys]},
                Interpreted<false>{call[Role::kScores]}, others...);
}

void RunBackToBack(const BackToBackGemm& kernel, TemplateCall& call) {
  WithInterpreted(call[Role::kQueries], [&](auto queries) {
    if (call[Role::kOtherQueries] == nullptr)
      return MultiplyTwice(kernel, call, queries);
    WithInterpreted(call[Role::kOtherQueries], [&](auto other) {
      MultiplyTwice(kernel, call, queries, other,
                    EitherWay{call[Role::kOtherKeys]});
    });
  });
}

}  // namespace

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite::cpu::prebuilt {

void RunTemplate(Isa isa, const AttentionKernel& kernel, TemplateCall& call) {
  FERRITE_FOR_ISA(isa, RunAttention)(kernel, call);
}

void RunTemplate(Isa isa, const BackToBackGemm& kernel, TemplateCall& call) {
  FERRITE_FOR_ISA(isa, RunBackToBack)(kernel, call);
}

}  // namespace ferrite::cpu::prebuilt
#endif  // HWY_ONCE
