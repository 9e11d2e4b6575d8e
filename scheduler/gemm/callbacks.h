// Cuts a flattened contraction into the callbacks of its template. For example,
//
//   v0 = i8 load b0[64*i1 + i3]
//   v1 = f32 cast v0
//   v2 = f32 load b1[64*i2 + i3]
//   v3 = f32 dot v1, v2
//   v4 = f32 tanh v3
//   f32 store b2[32*i1 + i2], v4
//
// has a prologue for A that yields v1, one for B that yields v2, and an
// epilogue that is given v3 and does the rest.

#ifndef FERRITE_SCHEDULER_GEMM_CALLBACKS_H_
#define FERRITE_SCHEDULER_GEMM_CALLBACKS_H_

#include <cstdint>
#include <optional>
#include <span>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// The value of `nest` that the callback for `role`, which is not the epilogue,
// yields.
int YieldedBy(const Nest& nest, Role role);

// Its lanes run along whichever of its loops costs less.
Callback MakeCallback(const Nest& nest, Role role,
                      std::span<const Buffer> buffers,
                      const ScheduleContext& context);

// One that is not direct.
Callback MakeCallback(const Nest& nest, Role role, int lanes,
                      const ScheduleContext& context, bool transposed = false);

// Gives `callback`, which has its role and its lanes, the code of `own`.
Callback Vectorize(const Nest& own, Callback callback,
                   const ScheduleContext& context);

// A prologue whose lanes run along K, and that yields its operand in whatever
// type that has.
Callback MakeUnconverted(const Nest& nest, Role role,
                         const ScheduleContext& context);

// The Callback::run of a symbolic K that lies in one piece.
inline constexpr int64_t kEndlessRun = int64_t{1} << 40;

// The direct callback for A, with its Callback::run, if A is a load that may be
// padded and converted, and its runs are long enough.
std::optional<Callback> MakeIndirect(const Nest& nest,
                                     const ScheduleContext& context);

// `nest` with `value` as the operand of its dot that has `role`.
Nest WithOperand(Nest nest, Role role, int value);

// True if it reaches memory lane by lane.
bool IsScattered(const Callback& callback);

bool HasChecks(const Callback& callback);

// About the instructions that `callback` takes for each vector.
int CostOf(const Callback& callback);

// For AttentionKernel::scale.
std::optional<float> ScaleOf(const Callback& scores);

// For an access that has an OriginOf: what a step from line to line adds.
Expr PitchOf(const Statement& access);

// True if `access` is such, to lines of neighbouring elements along the vector
// loop that do not run backwards, and `callback` checks nothing. Sizes must not
// have been bound yet.
bool IsMatrix(const Callback& callback, const Statement& access);

struct TmaLines {
  Expr pitch;
  int64_t run = 0;  // for Callback::tma_run
};
// Empty unless TMA can fetch what `prologue` yields.
std::optional<TmaLines> FindTmaLines(const Callback& prologue);

inline bool SuitsTma(const Callback& prologue) {
  return FindTmaLines(prologue).has_value();
}

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_CALLBACKS_H_
