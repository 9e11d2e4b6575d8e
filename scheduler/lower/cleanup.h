// Tidies the nests that lowering has made.

#ifndef FERRITE_SCHEDULER_LOWER_CLEANUP_H_
#define FERRITE_SCHEDULER_LOWER_CLEANUP_H_

#include "absl/status/status.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"

namespace ferrite {

// Lowering can show that nothing reads a value, as when a slice misses a piece
// of a concatenation, and a reduction may have a result that nobody wants.
void RemoveUnread(NestProgram& program);

// Normalises the loops of each nest, and guards its rows in case they are
// empty. Fails if an address is too large.
absl::Status NormalizeNests(NestProgram& program,
                            const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_CLEANUP_H_
