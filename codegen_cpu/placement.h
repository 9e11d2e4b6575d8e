// Where in a kernel's loops each statement runs.
//
// Within a block of the tiling, each stage is a nest of its own: some scalar
// loops, and inside them the vector loop. A statement goes as far out as its
// inputs allow, so what does not vary is computed once and not for each vector.

#ifndef FERRITE_CODEGEN_CPU_PLACEMENT_H_
#define FERRITE_CODEGEN_CPU_PLACEMENT_H_

#include <array>
#include <vector>

#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/fused_kernel.h"

namespace ferrite::cpu {

struct StageNest {
  // Outermost first. The last is the vector loop, except that the stages
  // between the sweeps of a row-wise kernel have no loops.
  std::vector<int> loops;
  // levels[d] holds the statements that run inside the first d loops, ahead of
  // the next one.
  std::vector<std::vector<int>> levels;
  // Values from the vector loops of earlier stages, which must wait in scratch
  // memory. Only column-wise kernels have any.
  std::vector<int> carried;
};

// A nest for each of the kernel's stages.
std::vector<StageNest> PlaceStatements(const FusedKernel& kernel);

// The statements ahead of the vector loop, and those within it.
std::array<std::vector<int>, 2> PlaceStatements(const Callback& callback);

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_PLACEMENT_H_
