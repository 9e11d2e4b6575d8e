// The loads and stores that go element by element, and so are the same for
// every instruction set.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_SCATTERED_PRIMITIVES_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_SCATTERED_PRIMITIVES_H_

#include "ferrite/codegen_cpu/prebuilt/primitives.h"

namespace ferrite::cpu::prebuilt {

// They take any pattern, but a store has no mask.
AccessPrimitive* FindScatteredLoad(AccessPattern pattern);
AccessPrimitive* FindScatteredStore(AccessPattern pattern);

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_SCATTERED_PRIMITIVES_H_
