// Every operator of the language; docs/operators.md describes them.

#ifndef FERRITE_IR_REGISTRY_H_
#define FERRITE_IR_REGISTRY_H_

#include "ferrite/ir/operator.h"

namespace ferrite {

const Registry& StandardRegistry();

}  // namespace ferrite

#endif  // FERRITE_IR_REGISTRY_H_
