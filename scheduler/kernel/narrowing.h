// Makes integer arithmetic cheaper where the bounds of its values allow.
//
// Frameworks compute indices in 64 bits, which halves a CPU's lanes and doubles
// a GPU's instructions, and each lookup checks its index.

#ifndef FERRITE_SCHEDULER_KERNEL_NARROWING_H_
#define FERRITE_SCHEDULER_KERNEL_NARROWING_H_

#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

// `nest` without the comparisons that can go only one way, and with i32 for the
// i64 values that fit.
Nest NarrowIntegers(const Nest& nest);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_NARROWING_H_
