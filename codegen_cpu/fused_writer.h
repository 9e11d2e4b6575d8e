// Writes the body of a fused kernel: a loop over blocks, with a nest for each
// stage inside it.

#ifndef FERRITE_CODEGEN_CPU_FUSED_WRITER_H_
#define FERRITE_CODEGEN_CPU_FUSED_WRITER_H_

#include <cstdint>

#include "ferrite/codegen/source_writer.h"
#include "ferrite/scheduler/plan/fused_kernel.h"

namespace ferrite::cpu {

// Returns the bytes of scratch memory that it needs.
int64_t WriteBody(const FusedKernel& kernel, SourceWriter& out);

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_FUSED_WRITER_H_
