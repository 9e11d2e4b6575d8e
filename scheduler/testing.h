// Helpers for tests that schedule a graph, or rewrite a nest, written as text.

#ifndef FERRITE_SCHEDULER_TESTING_H_
#define FERRITE_SCHEDULER_TESTING_H_

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

inline constexpr Target kTestCpu = Target::Cpu(8, 64);
inline constexpr Target kTestGpu = Target::Hopper();

// As Schedule, but it verifies the nests after each phase. An error names the
// phase that broke them.
absl::StatusOr<Plan> ScheduleVerified(const Graph& graph, const Target& target,
                                      const ScheduleOptions& options = {});

// The rest end the test program with a message if their text is at fault.

// Each kernel gets a launch of its own.
Plan PlanOf(std::string_view text, const Target& target,
            const ScheduleOptions& options = {});

// The loop nests of `text` before any fusion, as text.
std::string NestsOf(std::string_view text);

// The first kernel of that plan.
template <typename Kind = FusedKernel>
Kind KernelOf(std::string_view text, const Target& target,
              const ScheduleOptions& options = {}) {
  return std::get<Kind>(PlanOf(text, target, options).kernels.at(0));
}

// The verified program that `text` gives; see nest/parser.h.
NestProgram ProgramOf(std::string_view text);

// Its first nest.
Nest NestOf(std::string_view text);

// The text of a nest, starting on a new line as a raw string in a test does.
std::string TextOf(const Nest& nest);

// Likewise, the new buffers and the verified pieces that `rewrite` makes of the
// first nest of `text`. Empty if it does not apply.
std::string Rewritten(Rewrite& rewrite, std::string_view text,
                      const Target& target,
                      const ScheduleOptions& options = {});

// The statements of `kernel` that have `opcode`, in order.
std::vector<Statement> StatementsOf(const FusedKernel& kernel, Opcode opcode);

// How often `op` occurs in the fused kernels of `plan`.
int CountOf(const Plan& plan, PointwiseOp op);

int SweepsOf(const FusedKernel& kernel);

// Kernel `position` of `plan`, which is a fused one.
inline const FusedKernel& FusedAt(const Plan& plan, int position = 0) {
  return std::get<FusedKernel>(plan.kernels.at(position));
}

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_TESTING_H_
