// Builds a Graph one operation at a time, inferring types as it goes.
//
//   Builder b("scale");
//   Value x = b.Input("x", {DType::kF32, {Expr::Symbol("rows"), 64}});
//   b.Output("y", b.Call("softmax", {b.Call("mul", {x, 0.125})},
//                        {{"axis", Expr(-1)}}));
//   absl::StatusOr<Graph> graph = std::move(b).Build();
//
// docs/operators.md lists the operators.
// The first mistake is kept, later calls do nothing, and Build returns it.

#ifndef FERRITE_IR_BUILDER_H_
#define FERRITE_IR_BUILDER_H_

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {

class Emitter;

// How an operator is called.
struct Signature {
  int min_operands = 0;
  int max_operands = 0;
  // In the order in which they may be given without their names.
  std::vector<std::string_view> attributes;
};

// Null if there is no such operator.
const Signature* FindSignature(std::string_view op);

class Builder {
 public:
  explicit Builder(std::string name);
  Builder(Builder&&) noexcept;
  Builder& operator=(Builder&&) noexcept;
  ~Builder();

  // Declares a size. One that an input mentions needs no declaration.
  Expr Size(const std::string& name);

  // An unused name, for the attribute `defines`. It is not declared by that.
  Expr NewSize(std::string_view stem);

  // Without strides, the input is row-major. `initial` is for state; see
  // GraphInput.
  Value Input(std::string name, TensorType type, std::vector<Expr> strides = {},
              std::shared_ptr<const Tensor> initial = nullptr);

  // The tensor must not be complex; make that with `complex` from two real
  // ones.
  Value Constant(Tensor data);
  Value Constant(std::shared_ptr<const Tensor> data);

  // Adds the operator `op`, a primitive or a composite, and returns its
  // results; none after a mistake. Operands are promoted and broadcast as in
  // PyTorch, and attributes get their defaults. Applying a node's own op,
  // operands and attributes gives that node again and no other.
  std::vector<Value> Apply(std::string_view op,
                           const std::vector<Operand>& operands,
                           Attributes attributes = {});

  // Apply, for an operator with one result.
  Value Call(std::string_view op, const std::vector<Operand>& operands,
             Attributes attributes = {});

  // Apply, with each composite replaced by the primitives that define it.
  std::vector<Value> Expand(std::string_view op,
                            const std::vector<Operand>& operands,
                            Attributes attributes = {});

  // Adds a node of another graph without checking it again. Preconditions: its
  // operands are values here, of the types that they had there, and that
  // graph's requirements have been stated here. It is no input.
  std::vector<Value> Adopt(Node node);

  // The name by which the text form and messages call it.
  void SetName(Value value, std::string name);

  // Sets Node::origin and origin_name in the nodes from `first_node` on.
  void SetOrigin(int first_node, const std::string& origin,
                 const std::string& name = {});

  // Does nothing if the requirement is proved or already there, and is a
  // mistake if it is disproved.
  void Require(Requirement requirement);

  // Without an order, the output is row-major.
  void Output(std::string name, Value value, std::vector<int> order = {});

  // Adds an output that takes the place of `input` in memory, and so has its
  // type and its layout. That must have no gaps.
  void Overwrite(std::string name, Value value, Value input);

  // Either of those. The order of state follows from its input.
  void AddOutput(GraphOutput output);

  // Rank-0 f32 for a value that came from a failed call.
  TensorType type(Value value) const;

  // What has been built so far.
  const Graph& graph() const;

  // The first mistake, if there has been one.
  const absl::Status& status() const;

  // The graph, or that mistake.
  absl::StatusOr<Graph> Build() &&;

 private:
  std::unique_ptr<Emitter> emitter_;
  std::set<std::string> input_names_;
  std::set<int> overwritten_;
};

}  // namespace ferrite

#endif  // FERRITE_IR_BUILDER_H_
