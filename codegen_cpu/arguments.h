// Declares what the body of any kernel finds in scope.

#ifndef FERRITE_CODEGEN_CPU_ARGUMENTS_H_
#define FERRITE_CODEGEN_CPU_ARGUMENTS_H_

#include "ferrite/codegen/source_writer.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite::cpu {

// Its buffers, its sizes and `faults`.
void DeclareArguments(const KernelSignature& kernel, SourceWriter& out);

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_ARGUMENTS_H_
