// GEMMs with a few rows, as when a language model makes its next tokens; see
// ThinGemm. With one row, they beat a reduction only if the weights are narrow.

#ifndef FERRITE_SCHEDULER_GEMM_THIN_GEMM_H_
#define FERRITE_SCHEDULER_GEMM_THIN_GEMM_H_

#include <optional>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite {

// True if B of the GEMM `nest` is made of fewer than 16 bits for each element.
bool HasNarrowWeights(const Nest& nest);

// True if the GEMM `nest` is best a thin one, with its operands as they stand.
bool IsThin(const Nest& nest, const ScheduleContext& context);

// `nest` with the operand that has few rows first, if that makes it thin.
std::optional<Nest> AsThin(const Nest& nest, const ScheduleContext& context);

// Flattens a thin GEMM, unless its weights are to be packed.
Pieces MakeThin(const Nest& nest, NestProgram& program,
                const ScheduleContext& context);

// As in drafts.h.
ThinGemm DraftThinGemm(const Nest& nest, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_THIN_GEMM_H_
