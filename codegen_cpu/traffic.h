// How a kernel keeps memory busy.
//
// The processor's own prefetcher stops at each page, and idles while a row is
// worked on in the cache. So a kernel asks for its data a little ahead, and one
// with several sweeps fetches the next row during the sweep that takes longest.
// Results that the caches cannot hold are written around them.

#ifndef FERRITE_CODEGEN_CPU_TRAFFIC_H_
#define FERRITE_CODEGEN_CPU_TRAFFIC_H_

#include <cstdint>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu {

// A vector's worth of elements to ask for, in the vector loop of a stage.
struct Prefetch {
  friend bool operator==(const Prefetch&, const Prefetch&) = default;

  int stage = 0;
  int buffer = 0;
  Expr index;  // may be out of range

  // For a lookup of whole rows: a value to add to `index`, as it will be
  // `steps` further along the parallel loop `loop`. It can be computed at the
  // start of a block.
  int offset = kNone;
  int loop = kNone;
  int64_t steps = 0;
};

std::vector<Prefetch> ChoosePrefetches(const FusedKernel& kernel);

// True if `statement` is a store that should go around the caches.
bool Streams(const FusedKernel& kernel, const Statement& statement);

// For such a store: 1 at the sizes where it does, and 0 at the others.
Expr StreamsNow(const FusedKernel& kernel, const Statement& store);

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_TRAFFIC_H_
