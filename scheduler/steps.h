// From pieces to the steps of a plan. Most pieces become one launch of a
// kernel, for which kernel_builder.h lists the work. A sort becomes its passes.

#ifndef FERRITE_SCHEDULER_STEPS_H_
#define FERRITE_SCHEDULER_STEPS_H_

#include <vector>

#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel_builder.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/pieces.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {

struct Launches {
  std::vector<Launch> list;
  // For each launch as it was built: its piece, and where in `list` it is now.
  std::vector<int> origins;
  std::vector<int> positions;
};

// The memory through which a kernel's blocks talk gets temporaries in
// `program`.
Launches BuildLaunches(const Pieces& pieces, NestProgram& program);

// Lets small independent kernels share launches, if the options allow; see
// bundles.h.
void Bundle(Launches& launches, const Pieces& pieces,
            const NestProgram& program, const ScheduleContext& context);

// Renumbers `refusals` from the nests of the program to steps.
std::vector<Refusal> BetweenSteps(std::vector<Refusal> refusals,
                                  const Pieces& pieces,
                                  const Launches& launches);

// Sets the steps and the kernels of `plan`. Equal kernels become one.
void AddSteps(Launches launches, Plan& plan);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_STEPS_H_
