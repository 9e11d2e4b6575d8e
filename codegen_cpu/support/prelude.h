// Everything that generated kernels call, for the one instruction set that the
// compiler's flags choose. It is all in ferrite::cpu::HWY_NAMESPACE.

#ifndef FERRITE_CODEGEN_CPU_SUPPORT_PRELUDE_H_
#define FERRITE_CODEGEN_CPU_SUPPORT_PRELUDE_H_

// IWYU pragma: begin_exports
#include <cstddef>
#include <cstdint>

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/attention-inl.h"
#include "ferrite/codegen_cpu/support/back_to_back-inl.h"
#include "ferrite/codegen_cpu/support/cache-inl.h"
#include "ferrite/codegen_cpu/support/cast-inl.h"
#include "ferrite/codegen_cpu/support/depthwise-inl.h"
#include "ferrite/codegen_cpu/support/division-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/exp-inl.h"
#include "ferrite/codegen_cpu/support/faults-inl.h"
#include "ferrite/codegen_cpu/support/gemm-inl.h"
#include "ferrite/codegen_cpu/support/horizontal_fusion.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/log-inl.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/nibbles-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/random-inl.h"
#include "ferrite/codegen_cpu/support/reduce-inl.h"
#include "ferrite/codegen_cpu/support/reduction_layout-inl.h"
#include "ferrite/codegen_cpu/support/scan-inl.h"
#include "ferrite/codegen_cpu/support/sort.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "ferrite/codegen_cpu/support/thin_gemm-inl.h"
#include "ferrite/codegen_cpu/support/transpose-inl.h"
#include "ferrite/codegen_cpu/support/trigonometry-inl.h"
#include "ferrite/codegen_cpu/support/winograd-inl.h"
// IWYU pragma: end_exports

// Starts the definition of an entry point.
#define FERRITE_KERNEL extern "C" __attribute__((visibility("default")))

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_PRELUDE_H_
