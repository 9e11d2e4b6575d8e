// The whole cost of a call whose kernel has next to nothing to do, which bounds
// what checking and launching add to any kernel.

#include <cstdint>

#include "benchmark/benchmark.h"
#include "runtime/aot/testing/tiny.h"

namespace {

void Call(benchmark::State& state, bool sizes_change) {
  const float a[8] = {}, b[8] = {};
  float y[8];
  Tiny tiny;
  int64_t n = 8;
  for ([[maybe_unused]] const auto iteration : state) {
    if (sizes_change) n = 15 - n;
    const ferrite::aot::Status status =
        tiny.Run({.class_ = {a, {n}}, .v2_x = {b, {n}}, .class_2 = 2},
                 {.EOF_ = {y, {n}}});
    if (!status.ok()) {
      state.SkipWithError(status.message);
      break;
    }
  }
}
BENCHMARK_CAPTURE(Call, same_sizes, false);
BENCHMARK_CAPTURE(Call, changing_sizes, true);

}  // namespace
