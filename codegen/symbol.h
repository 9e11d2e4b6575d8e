// The names of kernels, which are what profilers show.

#ifndef FERRITE_CODEGEN_SYMBOL_H_
#define FERRITE_CODEGEN_SYMBOL_H_

#include <string>

#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// For a position in Plan::kernels, such as "ferrite_3_add_layer_norm": the
// number and the operators of the first step that launches it. These are
// Ferrite's own operators, so the name holds no text of a user's.
std::string KernelSymbol(const Plan& plan, int kernel);

}  // namespace ferrite

#endif  // FERRITE_CODEGEN_SYMBOL_H_
