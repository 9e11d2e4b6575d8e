#include "ferrite/scheduler/state.h"

#include <string>

#include "ferrite/ir/text/printer.h"
#include "ferrite/scheduler/launch/steps.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

std::string ToString(const ScheduleState& state) {
  const NestProgram& program = state.program;
  if (!state.plan.buffers.empty()) return ToString(state.plan);
  if (!state.launches.list.empty()) {
    Plan plan = state.plan;
    plan.buffers = program.buffers;
    AddSteps(state.launches.list, plan);
    return ToString(plan);
  }
  if (program.graph == nullptr) return PrintGraph(state.graph);
  std::string text = ToString(program);
  for (const Variant& variant : state.variants) text += ToString(variant);
  return text;
}

}  // namespace ferrite
