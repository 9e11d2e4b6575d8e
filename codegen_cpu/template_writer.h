// Writes a template kernel: a lambda for each slot, and the call that takes
// them.

#ifndef FERRITE_CODEGEN_CPU_TEMPLATE_WRITER_H_
#define FERRITE_CODEGEN_CPU_TEMPLATE_WRITER_H_

#include <cstdint>

#include "ferrite/codegen/source_writer.h"
#include "ferrite/scheduler/kernel.h"

namespace ferrite::cpu {

// The buffers, the sizes and `faults` are in scope. Returns the bytes of
// scratch memory that the kernel needs.
int64_t WriteTemplate(const Kernel& kernel, SourceWriter& out);

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_TEMPLATE_WRITER_H_
