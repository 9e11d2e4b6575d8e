// A fused kernel as a routine, with the loops that each of its segments is in.
//
// The lines of a block run along one loop beside the vector loop, so that short
// rows still make a call worth its while.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_FUSED_ROUTINE_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_FUSED_ROUTINE_H_

#include <cstdint>
#include <vector>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu::prebuilt {

struct FusedRoutine {
  struct Stage {
    // Outermost first, without the vector loop.
    std::vector<int> loops;
    // True if the vector loop is inside those. Otherwise it is outside all
    // stages, or the stage has none.
    bool sweeps_lanes = false;
    // Segments: ahead of the loops, and within all of them.
    int start = kNone;
    int body = kNone;
    // And around the vector loop.
    int group_start = kNone;
    int group_end = kNone;
  };

  // The part of a tile that passes through an array, where `across` is slower
  // than the vector loop.
  struct Transposed {
    TransposePrimitive* primitive;
    bool is_inward;
    Place in_buffer, in_array;
    Slot pitch;
    int64_t array_pitch;
    int across;
  };

  Routine routine;
  std::vector<Slot> extents;
  std::vector<Slot> tile_counts;  // along each loop that is tiled
  std::vector<Transposed> transposed;
  std::vector<Stage> stages;
  // With a strip: what goes ahead of it. The last stage may come after it.
  Stage strip_start;
  // True if each block must be a span, as ForEachVector gives them.
  bool takes_spans = false;
};

FusedRoutine TranslateFused(const FusedKernel& kernel, Isa isa);

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_FUSED_ROUTINE_H_
