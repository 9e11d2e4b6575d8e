// Helpers for tests that schedule a graph written as text.

#ifndef FERRITE_SCHEDULER_PLAN_TESTING_H_
#define FERRITE_SCHEDULER_PLAN_TESTING_H_

#include <string>
#include <string_view>
#include <vector>

#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

inline constexpr Target kTestCpu = Target::Cpu(8, 64);
inline constexpr Target kTestGpu = Target::Hopper();

// Ends the test program with a message if `text` does not schedule. Each kernel
// gets a launch of its own.
Plan PlanOf(std::string_view text, const Target& target,
            const ScheduleOptions& options = {});

// The loop nests of `text` before any fusion, as text.
std::string NestsOf(std::string_view text);

// The statements of `kernel` that have `opcode`, in order.
std::vector<Statement> StatementsOf(const Kernel& kernel, Opcode opcode);

// How often `op` occurs in all kernels of `plan`.
int CountOf(const Plan& plan, PointwiseOp op);

int SweepsOf(const Kernel& kernel);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_TESTING_H_
