// Writes the code by which a thread finds its points, in the arrangements that
// GpuTiling describes.

#ifndef FERRITE_CODEGEN_GPU_COORDINATES_H_
#define FERRITE_CODEGEN_GPU_COORDINATES_H_

#include "ferrite/codegen/source_writer.h"
#include "ferrite/scheduler/plan/fused_kernel.h"

namespace ferrite::gpu {

// For the start of a kernel, whose tile is `block`. Defines the loop variables
// that stay the same throughout a thread, and the corner of the tile if there
// is a cross loop. In a kernel with reduced loops it also defines `member`, the
// thread's number among those that share its rows, and `rows`, the lanes whose
// rows exist.
void WriteThreadCoordinates(const FusedKernel& kernel, SourceWriter& out);

// True for a pointwise kernel in which all steps of a thread have the same
// place along the vector loop. Its thread coordinates then include that
// variable, and the lanes `columns`.
bool KeepsItsColumns(const FusedKernel& kernel);

// For each `step` of a batch, which in a sweep is number `batch`. Defines the
// other loop variables, at the vector's first lane, and the `live` lanes.
void WriteStepCoordinates(const FusedKernel& kernel, SourceWriter& out);

// Opens the loop over a strip, in which `rows` says whether the row exists.
void OpenStrip(const FusedKernel& kernel, SourceWriter& out);

}  // namespace ferrite::gpu

#endif  // FERRITE_CODEGEN_GPU_COORDINATES_H_
