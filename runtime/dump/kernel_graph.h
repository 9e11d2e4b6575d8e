// The part of a graph that one kernel computes. Kernels are numbered in launch
// order, as Plan::steps are.

#ifndef FERRITE_RUNTIME_DUMP_KERNEL_GRAPH_H_
#define FERRITE_RUNTIME_DUMP_KERNEL_GRAPH_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/runtime/dump/subgraph.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// The axes of a tensor, from the outermost in memory.
std::vector<int> AxisOrder(std::span<const int64_t> strides);

// Fails unless a call with these sizes launches a kernel of this number.
absl::Status CheckKernelNumber(const Plan& plan, int step,
                               const SizeBindings& sizes);

// Such as "kernel 3 (mul, softmax)".
std::string KernelLabel(const Plan& plan, int step);

// The first half of a split reduction leaves no whole value, and nor does one
// piece of a concatenation or one pass of a sort. For such a step, this is the
// one that finishes its work; for any other, the step itself. Precondition: it
// runs at `sizes`.
int FinishingStep(const Plan& plan, int step, const SizeBindings& sizes);

// The operations of its segment that lead from what is in memory before a step
// to the Step::results of its FinishingStep. Inputs and outputs have the layout
// that they have in the plan, at `sizes`.
absl::StatusOr<Subgraph> KernelGraph(const Plan& plan, int step,
                                     const SizeBindings& sizes);

// The name of the output that a result is, or else that of its value.
std::string NameOf(const Plan& plan, int step, const Placement& result);

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_DUMP_KERNEL_GRAPH_H_
