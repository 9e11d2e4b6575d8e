#include "ferrite/scheduler/plan_testing.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/lowering.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

Plan PlanOf(std::string_view text, const Target& target,
            const ScheduleOptions& options) {
  ScheduleOptions apart = options;
  apart.share_launches = false;
  return Schedule(ParseGraph(text).value(), target, apart).value();
}

std::string NestsOf(std::string_view text) {
  const Graph graph = Prepare(ParseGraph(text).value()).value();
  const NestProgram program = Lower(graph, {kTestCpu}).value();
  std::string listing = "\n";
  for (const Nest& nest : program.nests) listing += ToString(nest);
  return listing;
}

std::vector<Statement> StatementsOf(const Kernel& kernel, Opcode opcode) {
  std::vector<Statement> found = kernel.body;
  std::erase_if(found, [&](const Statement& s) { return s.opcode != opcode; });
  return found;
}

int CountOf(const Plan& plan, PointwiseOp op) {
  int count = 0;
  for (const Kernel& kernel : plan.kernels) {
    count += std::ranges::count(StatementsOf(kernel, Opcode::kPointwise), op,
                                &Statement::op);
  }
  return count;
}

int SweepsOf(const Kernel& kernel) {
  return std::ranges::count_if(kernel.stages, &Stage::sweep);
}

}  // namespace ferrite
