// Plans for tests of the generator's parts.

#ifndef FERRITE_CODEGEN_CPU_TESTING_H_
#define FERRITE_CODEGEN_CPU_TESTING_H_

#include <string_view>
#include <variant>

#include "ferrite/ir/text/parser.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::cpu {

// The plan of a valid graph, on two cores with AVX2.
inline Plan PlanFor(std::string_view graph) {
  return Schedule(ParseGraph(graph).value(), Target::Cpu(2, 32)).value();
}

// Its first kernel.
inline FusedKernel KernelFor(std::string_view graph) {
  return std::get<FusedKernel>(PlanFor(graph).kernels.front());
}

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_TESTING_H_
