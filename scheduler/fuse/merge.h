// Puts two nests under one set of loops.
//
// One nest, the reduction if there is one, keeps its loops. The other's points
// are laid over them by a reshape, in the order that lines up a buffer that the
// two share. That is always a one-to-one map. It is legal if every element that
// the second nest reads from the first is the one written at the same point,
// and then the value passes in a register.

#ifndef FERRITE_SCHEDULER_FUSE_MERGE_H_
#define FERRITE_SCHEDULER_FUSE_MERGE_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {

// A nest that does the work of both, where `second` may read what `first`
// stores. It still has all their stores. On failure, the status's message is
// the reason, phrased for a user.
absl::StatusOr<Nest> MergeNests(const Nest& first, const Nest& second,
                                const ScheduleContext& context);

enum class Guest : uint8_t { kFirst, kSecond };

// The same for two reductions over different loops: those of the guest, which
// `order` names, become reductions of the other's groups or columns. Empty if
// the loops are not related in that way.
std::optional<absl::StatusOr<Nest>> MergeInScope(
    const Nest& first, const Nest& second, Guest order, Scope scope,
    const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_FUSE_MERGE_H_
