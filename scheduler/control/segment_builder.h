// Makes the graph of one segment, from nodes of a graph and of those around it.

#ifndef FERRITE_SCHEDULER_CONTROL_SEGMENT_BUILDER_H_
#define FERRITE_SCHEDULER_CONTROL_SEGMENT_BUILDER_H_

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// A prepared graph or subgraph, at its place in a plan.
struct GraphScope {
  TensorType TypeOf(Value value) const {
    return Substitute(graph.type(value), sizes);
  }

  const Graph& graph;
  const GraphScope* outer = nullptr;
  SizeMap sizes;  // the plan's name for each size, where that is another
  std::map<Value, int> buffers;     // of the values that are in memory
  std::map<Value, Value> captured;  // the inputs that are values of `outer`
  std::vector<Requirement>
      checked;  // what is known to hold, in the plan's names
};

// A graph without control nodes, and the plan's buffer for each of its inputs
// and then each of its outputs.
struct SegmentGraph {
  Graph graph;
  std::vector<int> buffers;
};

class SegmentBuilder {
 public:
  // The segment may use every size that `plan` has so far.
  SegmentBuilder(const Plan& plan, std::span<const Requirement> requirements);

  Builder& builder() { return builder_; }

  // Adds a node of `scope`. Its operands are here, in memory, or to be copied.
  void Compute(const GraphScope& scope, int id);

  // A value of `scope` that is one of those three.
  Value Import(const GraphScope& scope, Value value);

  // The contents of a buffer, perhaps taken as another type than its own.
  Value Read(int buffer);
  Value Read(int buffer, const TensorType& type);

  // The buffer is row-major, unless it is one of the plan's outputs.
  void Write(Value value, int buffer, std::vector<int> order = {});

  // The same for a buffer whose old contents may be read, and are kept where
  // `value` is an edit of them.
  void Overwrite(Value value, int buffer);

  absl::StatusOr<SegmentGraph> Finish() &&;

 private:
  const Plan& plan_;
  Builder builder_;
  std::map<std::pair<const GraphScope*, Value>, Value> copies_;
  std::map<int, Value> inputs_;  // by their buffers
  std::vector<int> read_, written_;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_CONTROL_SEGMENT_BUILDER_H_
