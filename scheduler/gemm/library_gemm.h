// GEMMs that cuBLASLt does in place of a template. It has no callbacks, so what
// those do beyond loading and storing becomes kernels of its own.

#ifndef FERRITE_SCHEDULER_GEMM_LIBRARY_GEMM_H_
#define FERRITE_SCHEDULER_GEMM_LIBRARY_GEMM_H_

#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite {

// Makes those kernels for a flattened GEMM, if the library wins even so.
Pieces PrepareForLibrary(const Nest& nest, NestProgram& program,
                         const ScheduleContext& context);

// True if the library can do `draft` as it is, and should.
bool GoesToLibrary(const GemmKernel& draft, const ScheduleContext& context);

// For such a draft. The caller adds the argument for the scratch memory.
Launch BuildLibraryGemm(const GemmKernel& draft);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_LIBRARY_GEMM_H_
