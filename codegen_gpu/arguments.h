// How any kernel declares its arguments.

#ifndef FERRITE_CODEGEN_GPU_ARGUMENTS_H_
#define FERRITE_CODEGEN_GPU_ARGUMENTS_H_

#include <string>

#include "ferrite/codegen/source_writer.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite::gpu {

// Its buffers, its sizes and its checks.
std::string EmitParameters(const KernelSignature& kernel);

// Such as "const F32".
std::string EmitElement(const Argument& argument);

// Declares the type `Index`, and the size arguments as such.
void DeclareSizes(const KernelSignature& kernel, bool aligned,
                  SourceWriter& out);

}  // namespace ferrite::gpu

#endif  // FERRITE_CODEGEN_GPU_ARGUMENTS_H_
