// What comes before a library's CPU kernels. The including file first defines
// HWY_BASELINE_TARGETS, unless it holds the baseline variant.

#ifndef FERRITE_RUNTIME_AOT_CPU_PRELUDE_H_
#define FERRITE_RUNTIME_AOT_CPU_PRELUDE_H_

#include "ferrite/codegen_cpu/support/built_ahead.h"
#include "ferrite/codegen_cpu/support/prelude.h"

// Every variant of every library has kernels of the same names.
#undef FERRITE_KERNEL
#define FERRITE_KERNEL static

// A kernel declares all its arguments and loops, whether it reads them or not.
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"

#endif  // FERRITE_RUNTIME_AOT_CPU_PRELUDE_H_
