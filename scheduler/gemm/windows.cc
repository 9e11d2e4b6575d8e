#include "ferrite/scheduler/gemm/windows.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// The positions that a template may unroll for one row of a window.
constexpr int64_t kMostSpan = 80;
constexpr int64_t kMostStride = 4;

Expr TermsWith(const Expr& index, int loop) {
  return SelectTerms(index,
                     [&](const Expr& term) { return term.HasVariable(loop); });
}

}  // namespace

std::optional<Window> FindWindow(const Nest& nest, int steps, int taps) {
  const std::vector<bool> sources = SourcesOf(nest, YieldedBy(nest, Role::kA));
  std::optional<Window> window;
  for (size_t value = 0; value < sources.size(); ++value) {
    const Expr& index = nest.body[value].index;
    if (!sources[value] ||
        (!index.HasVariable(steps) && !index.HasVariable(taps)))
      continue;
    if (!IsAffine(TermsWith(index, steps) + TermsWith(index, taps)))
      return std::nullopt;
    const Expr by_step = Coefficient(index, steps),
               by_tap = Coefficient(index, taps);
    // They may share a symbolic factor, such as the length of a line.
    const auto lead = [](const Expr& distance) {
      return std::abs(distance.is_constant() ? distance.constant_term()
                                             : distance.terms()[0].coefficient);
    };
    if (by_step == 0 || by_tap == 0) return std::nullopt;
    const int64_t unit = std::gcd(lead(by_step), lead(by_tap));
    if (!window)
      window = {.taps = nest.loops.extents[taps].AsConstant().value_or(0),
                .stride = lead(by_step) / unit,
                .dilation = lead(by_tap) / unit};
    if (by_step * window->dilation != by_tap * window->stride ||
        !ExactDiv(by_step, window->stride))
      return std::nullopt;
  }
  const bool is_near = window && window->taps > 0 &&
                       window->stride <= kMostStride &&
                       window->dilation < kMostSpan / window->taps;
  return is_near ? window : std::nullopt;
}

Nest ImageOf(const Nest& flattened, const Window& window, const Expr& channels,
             const Expr& n, const Expr& k) {
  const std::vector<Expr>& extents = flattened.loops.extents;
  const Expr row = Expr::Variable(kBatchLoop);
  const Expr positions = (extents[kMLoop] - 1) * window.stride +
                         (window.taps - 1) * window.dilation + 1;
  NestBuilder builder(
      {{extents[kBatchLoop] * window.rows, positions, 1, channels}, kKLoop});
  // The first tap of output m stands for every tap at its position.
  const std::vector<Expr> variables = {
      FloorDiv(row, window.rows), Expr::Variable(kMLoop), n,
      Mod(row, window.rows) * FloorDiv(extents[kKLoop], window.rows) + k};
  const std::vector<bool> sources =
      SourcesOf(flattened, YieldedBy(flattened, Role::kA));
  int image = kNone;
  builder.Append(flattened, variables, [&](int position, Instruction copy) {
    if (!sources[position]) return kNone;
    const Expr moving = TermsWith(copy.index, kMLoop);
    copy.index = copy.index - moving + FloorDiv(moving, window.stride);
    return image = builder.Add(std::move(copy));
  });
  Nest nest = {builder.loops(), builder.body()};
  nest.body.push_back({.opcode = Opcode::kDot,
                       .type = flattened.body[FindDot(flattened)].type,
                       .operands = {image, image}});
  return nest;
}

Callback MakeLineEpilogue(const Nest& flattened,
                          std::span<const Buffer> buffers,
                          const ScheduleContext& context) {
  Callback best = MakeCallback(flattened, Role::kEpilogue, buffers, context);
  if (!best.transposed) return best;
  // A division or a bound along the lanes counts on where vectors start.
  const Callback plain = MakeCallback(flattened, Role::kEpilogue, /*lanes=*/1,
                                      context, /*transposed=*/true);
  const bool starts_anywhere =
      std::ranges::all_of(plain.body, [](const Statement& step) {
        const Expr moving = TermsWith(step.index, Callback::kVectorLoop);
        return step.opcode == Opcode::kNonNegative ? moving == 0
                                                   : IsAffine(moving);
      });
  if (!starts_anywhere)
    return MakeCallback(flattened, Role::kEpilogue, best.lanes, context);
  return best;
}

}  // namespace ferrite
