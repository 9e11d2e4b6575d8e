// Keeps a reduction over a symbolic extent safe when that extent is 0.
//
// Work that does not depend on the reduced loops runs once for each row, even
// if the row has no points. That is harmless for arithmetic. But a load might
// then read from an empty tensor, and a check might report a fault in an
// element that does not exist.

#ifndef FERRITE_SCHEDULER_NEST_EMPTY_ROWS_H_
#define FERRITE_SCHEDULER_NEST_EMPTY_ROWS_H_

#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"

namespace ferrite {

// Masks such loads and checks by "the row has points". Every load and check of
// `nest` must stand for work at each point, and not for work on a whole row.
Nest GuardEmptyRows(Nest nest);

// That mask.
int RowHasPoints(NestBuilder& builder);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_EMPTY_ROWS_H_
