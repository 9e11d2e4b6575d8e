// Finds the sliding window in the nest of a convolution, for the templates of
// plan/convolution_kernel.h. In
//
//   loops [28, 28, 96] reducing [5, 5]
//     v0 = bool 2*i1 + i4 - 2 >= 0
//     ...
//     v7 = f32 load b0[10752*i0 + 192*i1 + i2 + 5376*i3 + 96*i4 - 10944] if v6
//
// i1 and i4 occur only as `2*i1 + i4`: five taps, with a stride of 2.

#ifndef FERRITE_SCHEDULER_GEMM_WINDOWS_H_
#define FERRITE_SCHEDULER_GEMM_WINDOWS_H_

#include <optional>
#include <span>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// How the taps of the reduced loop `taps` slide along the parallel loop `steps`
// in A, if they do. Window::rows is left at 1.
std::optional<Window> FindWindow(const Nest& nest, int steps, int taps);

// A flattened GEMM whose A is the image that the convolution `flattened` slides
// `window` over: its batch counts rows of windows, M the positions, and K the
// `channels`. In terms of that K, the convolution's N is `n`, and its K within
// one tap is `k`.
Nest ImageOf(const Nest& flattened, const Window& window, const Expr& channels,
             const Expr& n, const Expr& k);

// The epilogue on a CPU, where a stretch of a line may start at any output.
Callback MakeLineEpilogue(const Nest& flattened,
                          std::span<const Buffer> buffers,
                          const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_WINDOWS_H_
