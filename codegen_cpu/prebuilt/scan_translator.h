// A scan with any combiner, as pointwise operations. They combine in the order
// of support/scan-inl.h.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_SCAN_TRANSLATOR_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_SCAN_TRANSLATOR_H_

#include <vector>

#include "ferrite/codegen_cpu/prebuilt/arithmetic.h"
#include "ferrite/codegen_cpu/prebuilt/routine_builder.h"
#include "ferrite/codegen_cpu/prebuilt/translator.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"

namespace ferrite::cpu::prebuilt {

// Returns the prefixes. A block must have one line; and in a row-wise kernel it
// must be one span, as ForEachVector gives them.
std::vector<Typed> TranslateScan(const FusedKernel& kernel,
                                 const Statement& scan, Translator& translator,
                                 RoutineBuilder& builder);

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_SCAN_TRANSLATOR_H_
