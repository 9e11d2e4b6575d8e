// Cuts the keys of attention into parts, for when a few queries meet a long
// context.
//
// Each part is one more batch of the template, and leaves its weighted mean,
// its greatest score and its total weight. A second nest merges those, and
// does whatever followed.

#ifndef FERRITE_SCHEDULER_KEY_PARTS_H_
#define FERRITE_SCHEDULER_KEY_PARTS_H_

#include <cstdint>

#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// 1 if the unflattened attention `nest` is best left whole.
int64_t PartsOfKeys(const Nest& nest, const ScheduleContext& context);

struct KeyParts {
  Nest attention;
  Nest merge;
};
KeyParts CutKeys(const Nest& nest, int64_t parts, NestProgram& program,
                 const Target& target);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KEY_PARTS_H_
