// From pieces to the steps of a plan. Most pieces become one launch of a
// kernel. A sort becomes its passes.

#ifndef FERRITE_SCHEDULER_LAUNCH_STEPS_H_
#define FERRITE_SCHEDULER_LAUNCH_STEPS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// Sets Piece::results.
void LocateResults(std::span<Variant> variants, const NestProgram& program);

struct Launches {
  // What a launch was built from.
  struct Source {
    const Variant* variant;
    const Piece* piece;
  };

  std::vector<Launch> list;
  std::vector<Source> sources;
};

// The kernels' scratch memory gets temporaries in `program`.
Launches BuildLaunches(std::span<const Variant> variants, NestProgram& program);

// Builds the flat loop of `source` again, with a kernel that serves any length
// and is tiled for `points`. Empty if an address is not affine.
std::optional<Launch> BuildForAnyLength(const Launches::Source& source,
                                        int64_t points,
                                        const NestProgram& program);

// Renumbers `refusals` from fused nests to the launches that run at `sizes`.
void ReferToLaunches(std::span<Refusal> refusals, const Launches& launches,
                     const SizeBindings& sizes);

// Sets the steps and the kernels of `plan`. Equal kernels become one.
void AddSteps(std::vector<Launch> launches, Plan& plan);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LAUNCH_STEPS_H_
