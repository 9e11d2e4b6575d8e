// Flash-decoding: where a few queries meet a long context, attention has too
// few tiles for the machine, so its keys are cut into parts:
//
//   loops [8, 4, 64] reducing [4096, 64]
//
// Each part is one more matrix of the batch, and leaves its weighted mean, its
// greatest score and its total weight. A reduction merges those, and runs the
// epilogue:
//
//   loops [16, 8, 4, 64] reducing [256, 64]
//   loops [32, 64] reducing [16]
//
// Where data bounds the keys, the parts take blocks of them in turn, and so
// have equal shares however many there are.

#ifndef FERRITE_SCHEDULER_GEMM_FLASH_DECODING_H_
#define FERRITE_SCHEDULER_GEMM_FLASH_DECODING_H_

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {

// For attention that has not been flattened.
Pieces SplitKeys(const Nest& nest, NestProgram& program,
                 const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_FLASH_DECODING_H_
