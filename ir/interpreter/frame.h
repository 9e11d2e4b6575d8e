// The parts of walk.h that do not depend on what stands for a tensor.

#ifndef FERRITE_IR_INTERPRETER_FRAME_H_
#define FERRITE_IR_INTERPRETER_FRAME_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {

// Checks `inputs` and `sizes` against the types and requirements of `graph`.
absl::Status CheckCall(const Graph& graph, std::span<const Tensor> inputs,
                       const SizeBindings& sizes);

// One run of a graph or a subgraph.
class Frame {
 public:
  // Narrows `sizes` to those of `graph`. Both must outlive the frame.
  Frame(const Graph& graph, SizeBindings& sizes);

  // Checks those whose sizes have been bound since the last time.
  absl::Status CheckRequirements();

  bool IsLastUse(Value value, int user) const {
    return last_uses_[value.node] == user;
  }

 private:
  const SizeBindings& sizes_;
  std::vector<const Requirement*> unchecked_;
  std::vector<int> last_uses_;  // for an output, the number of nodes
};

// Binds the size that a read_size defines.
absl::Status ReadSize(const Node& node, const Tensor& value,
                      SizeBindings& sizes);

// Fails if a call has taken so many that it may never end.
absl::Status CheckIterations(int64_t count);

// A stack of no rows, whose extents are 0 where `sizes` does not give them.
absl::StatusOr<Tensor> EmptyStack(const TensorType& type,
                                  const SizeBindings& sizes);

// `rows` along a new axis 0. Precondition: there is one at least.
absl::StatusOr<Tensor> Stack(std::span<const Tensor* const> rows);

}  // namespace ferrite::interpreter

#endif  // FERRITE_IR_INTERPRETER_FRAME_H_
