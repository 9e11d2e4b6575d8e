// The loops of a fused kernel, as ../fused_writer.cc writes them.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_FUSED_RUNNER_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_FUSED_RUNNER_H_

#include "ferrite/codegen_cpu/prebuilt/fused_routine.h"
#include "ferrite/codegen_cpu/prebuilt/machine.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/scheduler/plan/fused_kernel.h"

namespace ferrite::cpu::prebuilt {

// It takes Routine::scratch_bytes from `arena`.
void RunFused(const FusedKernel& kernel, const FusedRoutine& fused,
              Invocation& invocation, Arena arena);

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_FUSED_RUNNER_H_
