// Applies operators to a graph under construction: the machinery behind
// Builder, which the operators' definitions use in their turn.
//
// The first mistake is kept, and later calls do nothing.

#ifndef FERRITE_IR_EMITTER_H_
#define FERRITE_IR_EMITTER_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/size_checker.h"

namespace ferrite {

class Emitter {
 public:
  enum class Composites : uint8_t { kKeep, kExpand };

  // `registry` must outlive the emitter.
  explicit Emitter(const Registry& registry)
      : registry_(registry), status_(registry.status()) {}
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;

  // A user's call. Its errors and requirements say which call they came from.
  std::vector<Value> Apply(std::string_view op,
                           std::span<const Operand> operands,
                           Attributes attributes, Composites composites);

  // A call from within an operator's definition.
  std::vector<Value> Emit(std::string_view op, std::vector<Operand> operands,
                          Attributes attributes = {});

  // Checks the types of the node's results, and appends it.
  std::vector<Value> Add(Node node);
  // The same for a node whose types have been checked.
  std::vector<Value> Append(Node node);

  // Keeps `status` if it is the first mistake. True if there has been none.
  bool Check(const absl::Status& status);

  bool Contains(Value value) const;

  // Rank-0 f32 for a value that came from a failed call.
  const TensorType& type(Value value) const;

  const Registry& registry() const { return registry_; }
  Graph& graph() { return graph_; }
  SizeChecker& sizes() { return sizes_; }
  const absl::Status& status() const { return status_; }

 private:
  absl::StatusOr<std::vector<Value>> TryEmit(std::string_view name,
                                             std::vector<Operand> operands,
                                             Attributes attributes);
  absl::Status CheckOperand(const Operand& operand);
  bool InvolvesComplex(std::span<const Operand> operands,
                       const Attributes& attributes) const;
  absl::StatusOr<std::vector<Value>> Define(const Operator& op, Call& call);
  absl::StatusOr<std::vector<Value>> DefineAsOneNode(const Operator& op,
                                                     Call& call);
  // "add(f32[n, 4], 0.5)".
  std::string Describe(std::string_view op,
                       std::span<const Operand> operands) const;

  const Registry& registry_;
  const TensorType placeholder_;
  Graph graph_;
  SizeChecker sizes_{graph_};
  size_t nested_nodes_ = 0;  // in subgraphs, counted at each use
  Composites composites_ = Composites::kKeep;
  absl::Status status_;
};

}  // namespace ferrite

#endif  // FERRITE_IR_EMITTER_H_
