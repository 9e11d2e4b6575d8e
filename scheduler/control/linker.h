// Puts the plans of segments, and steps of control, end to end in one plan.

#ifndef FERRITE_SCHEDULER_CONTROL_LINKER_H_
#define FERRITE_SCHEDULER_CONTROL_LINKER_H_

#include <functional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/control/segment_builder.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/control.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// Schedules a graph that has no control nodes, with these hints.
using SegmentScheduler = std::function<absl::StatusOr<Plan>(
    const Graph&, const SizeBindings& hints)>;

class Linker {
 public:
  // `plan` has its graph, sizes and hints, and gets the buffers of its inputs
  // and outputs.
  Linker(Plan plan, ScheduleContext context, SegmentScheduler schedule);

  const Plan& plan() const { return plan_; }
  int next_step() const { return std::ssize(plan_.steps); }

  // Adds a data size that a node of `scope` defines. `typical` is its hint,
  // unless the options give one.
  Expr AddSize(GraphScope& scope, const std::string& name, const Expr& typical);

  // The same for one that no node defines.
  Expr AddSize(const std::string& stem, const Expr& typical);

  // A row-major temporary.
  int AddBuffer(const GraphScope& scope, TensorType type,
                std::string name = {});

  // Returns the step's position. `buffers` are those that it reads, or that
  // must be live there.
  int AddControl(Control control, std::vector<int> buffers = {});

  // Makes the jump at `step` lead to the next step that is added.
  void Land(int step) {
    std::get<Jump>(*plan_.steps[step].control).target = next_step();
  }

  // Adds the segment's steps, after those that check its requirements and make
  // room for what it writes.
  absl::Status AddSegment(GraphScope& scope, SegmentBuilder builder);

  absl::StatusOr<Plan> Finish() &&;

 private:
  bool HasDataSizes(const Expr& expr) const {
    return !IsWithin(expr, plan_.sizes);
  }
  void ChooseMemory(Buffer& buffer, bool is_conditional) const;
  void Check(GraphScope& scope, const std::vector<Requirement>& requirements);
  void Append(Plan part, const std::vector<int>& buffers);

  Plan plan_;
  ScheduleContext context_;  // with the plan's hints
  SegmentScheduler schedule_;
  std::set<std::string> names_;  // of all sizes, even those yet to be added
  absl::flat_hash_map<std::string, int> kernels_;  // by their listings
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_CONTROL_LINKER_H_
