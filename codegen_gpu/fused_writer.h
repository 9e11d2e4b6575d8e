// Writes the code of one fused kernel.

#ifndef FERRITE_CODEGEN_GPU_FUSED_WRITER_H_
#define FERRITE_CODEGEN_GPU_FUSED_WRITER_H_

#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen_gpu/layout.h"
#include "ferrite/scheduler/plan/fused_kernel.h"

namespace ferrite::gpu {

// For a function with its parameters, in which the int `block` is the tile.
void WriteFusedBody(const FusedKernel& kernel, const Layout& layout,
                    SourceWriter& out);

}  // namespace ferrite::gpu

#endif  // FERRITE_CODEGEN_GPU_FUSED_WRITER_H_
