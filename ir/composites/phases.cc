#include "ferrite/ir/composites/phases.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/composites/sliding.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"

namespace ferrite {

absl::StatusOr<std::vector<Phases>> SplitByPhase(const Sliding& axis,
                                                 const Expr& length) {
  constexpr int64_t kMostPhases = 1 << 16;
  const int64_t stride = axis.stride.constant_term();
  const int64_t common = std::gcd(stride, axis.dilation.constant_term());
  // After so many taps the phases repeat.
  const int64_t period = stride / common;
  const int64_t reached =
      std::min(period, axis.kernel.AsConstant().value_or(period));
  if (reached > kMostPhases)
    return Invalid("the stride and the kernel cannot both exceed ",
                   kMostPhases);
  std::map<int64_t, int64_t> first_taps;  // by phase
  for (int64_t tap = 0; tap < reached; ++tap)
    first_taps[Mod(tap * axis.dilation - axis.before, stride).constant_term()] =
        tap;

  // Output q of a phase meets its first tap at input `q + shift`.
  const auto convolution = [&](const Expr& taps, const Expr& shift) {
    Sliding slide = {.extent = axis.extent,
                     .kernel = taps,
                     .stride = 1,
                     .dilation = FloorDiv(axis.dilation, common),
                     .steps = CeilDiv(length, stride)};
    slide.before = slide.Span() - 1 - shift;
    const Expr reach = slide.steps + slide.Span() - 1;
    slide.after = (taps.AsConstant() > 0 ? reach : Max(reach, 0)) -
                  slide.before - slide.extent;
    return slide;
  };
  std::vector<Phases> all;
  int64_t next = 0;
  const auto skip_to = [&](int64_t phase) {
    if (phase > next)
      all.push_back({.count = phase - next, .slide = convolution(0, 0)});
    next = phase + 1;
  };
  for (const auto& [phase, tap] : first_taps) {
    skip_to(phase);
    const Sliding slide = convolution(
        CeilDiv(axis.kernel - tap, period),
        FloorDiv(phase + axis.before - tap * axis.dilation, stride));
    Phases* last = all.empty() ? nullptr : &all.back();
    if (last != nullptr && last->first_tap + last->count == tap &&
        last->slide.kernel == slide.kernel &&
        last->slide.before == slide.before) {
      ++last->count;
    } else {
      all.push_back({.first_tap = tap, .tap_step = period, .slide = slide});
    }
  }
  skip_to(stride);
  return all;
}

}  // namespace ferrite
