#include "ferrite/ir/builder.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/emitter.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/registry.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/size_checker.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {
namespace {

void DeclareSymbols(SizeChecker& sizes, const std::vector<Expr>& list) {
  for (const Expr& expr : list) {
    expr.ForEachLeaf([&](const Atom& atom) {
      if (atom.kind == Atom::Kind::kSymbol) sizes.Declare(atom.name);
    });
  }
}

// Declares the input's sizes, and gives it strides if it has none.
absl::Status CompleteInput(SizeChecker& sizes, const TensorType& type,
                           std::vector<Expr>& strides) {
  DeclareSymbols(sizes, type.shape);
  DeclareSymbols(sizes, strides);
  FERRITE_RETURN_IF_ERROR(sizes.CheckType(type));
  if (strides.empty()) strides = DenseStrides(type.shape);
  if (strides.size() != type.shape.size()) {
    return Invalid("the strides ", ToString(strides), " do not suit ",
                   ToString(type));
  }
  for (const Expr& stride : strides) {
    FERRITE_RETURN_IF_ERROR(sizes.RequireNonNegative(
        stride, "the stride ", stride, " must not be negative"));
  }
  if ((Dot(type.shape, strides) * ByteSize(type.dtype)).overflowed()) {
    return Invalid("the strides ", ToString(strides), " are too large");
  }
  return absl::OkStatus();
}

absl::Status CheckInitial(const Tensor& initial, const TensorType& type,
                          const std::vector<Expr>& strides) {
  if (IsComplex(type.dtype))
    return Invalid("a complex input cannot have an initial value");
  if (initial.type() != type) {
    return Invalid("its initial value is ", ToString(initial.type()), ", not ",
                   ToString(type));
  }
  return strides == DenseStrides(type.shape)
             ? absl::OkStatus()
             : Invalid("it has an initial value, so it must be row-major");
}

// The order in which `strides` lay the axes out, unless they leave gaps. Axes
// of extent 1 keep their places.
std::optional<std::vector<int>> DenseOrder(const Shape& shape,
                                           const std::vector<Expr>& strides) {
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (Product(shape) == 0) return order;
  std::vector<int> unplaced = order;
  std::erase_if(unplaced, [&](int axis) { return shape[axis] == 1; });
  Expr pitch = 1;
  for (int place = std::ssize(shape); place-- > 0;) {
    if (shape[place] == 1) continue;
    const auto next = std::ranges::find(
        unplaced, pitch, [&](int axis) { return strides[axis]; });
    if (next == unplaced.end()) return std::nullopt;
    order[place] = *next;
    pitch *= shape[*next];
    unplaced.erase(next);
  }
  return order;
}

// The order of `output`, which overwrites an input.
absl::StatusOr<std::vector<int>> OrderOfState(const Graph& graph,
                                              const GraphOutput& output,
                                              int position) {
  if (position < 0 || position >= std::ssize(graph.inputs))
    return Invalid("it can overwrite only an input");
  const GraphInput& input = graph.inputs[position];
  const TensorType& type = graph.type(input.value);
  if (graph.type(output.value) != type) {
    return Invalid("it is ", ToString(graph.type(output.value)),
                   ", so it cannot overwrite '", input.name, "', which is ",
                   ToString(type));
  }
  if (auto order = DenseOrder(type.shape, input.strides)) return *order;
  return Invalid("it cannot overwrite '", input.name, "', whose strides ",
                 ToString(input.strides), " leave gaps or overlap");
}

// Checks the order of `output`, or gives it one.
absl::Status CompleteOutput(const Graph& graph, GraphOutput& output) {
  if (output.overwrites) {
    FERRITE_ASSIGN_OR_RETURN(output.order,
                             OrderOfState(graph, output, *output.overwrites));
  }
  const TensorType& type = graph.type(output.value);
  std::vector<int> row_major(type.shape.size());
  std::iota(row_major.begin(), row_major.end(), 0);
  if (output.order.empty()) output.order = row_major;
  if (std::ranges::is_permutation(output.order, row_major))
    return absl::OkStatus();
  return Invalid("the order [", absl::StrJoin(output.order, ", "),
                 "] must list each axis of ", ToString(type), " once");
}

absl::Status CheckInputsAreFree(const Graph& graph) {
  const std::map<std::string, int> definitions = FindDefinitions(graph);
  absl::Status status;
  for (const GraphInput& input : graph.inputs) {
    for (const Shape* list : {&graph.type(input.value).shape, &input.strides}) {
      for (const Expr& expr : *list) {
        expr.ForEachLeaf([&](const Atom& size) {
          if (definitions.contains(size.name))
            status.Update(Invalid("input '", input.name,
                                  "' cannot have the size '", size.name,
                                  "', which comes from data"));
        });
      }
    }
  }
  return status;
}

Value AddSource(Emitter& emitter, Primitive primitive, std::string op,
                TensorType type, std::shared_ptr<const Tensor> data) {
  Node node;
  node.primitive = primitive;
  node.op = std::move(op);
  node.results.push_back(std::move(type));
  node.data = std::move(data);
  const std::vector<Value> results = emitter.Add(std::move(node));
  return results.empty() ? Value() : results[0];
}

}  // namespace

const Signature* FindSignature(std::string_view op) {
  static const auto* const kSignatures = [] {
    auto* signatures = new std::map<std::string_view, Signature>;
    for (const auto& [name, entry] : StandardRegistry().operators()) {
      Signature& signature = (*signatures)[name];
      signature.min_operands = entry.min_operands;
      signature.max_operands = entry.max_operands;
      for (const Parameter& parameter : entry.parameters) {
        signature.attributes.push_back(parameter.name);
      }
    }
    return signatures;
  }();
  const auto found = kSignatures->find(op);
  return found == kSignatures->end() ? nullptr : &found->second;
}

Builder::Builder(std::string name)
    : emitter_(std::make_unique<Emitter>(StandardRegistry())) {
  emitter_->graph().name = std::move(name);
}

Builder::Builder(Builder&&) noexcept = default;
Builder& Builder::operator=(Builder&&) noexcept = default;
Builder::~Builder() = default;

Expr Builder::Size(const std::string& name) {
  emitter_->sizes().Declare(name);
  return Expr::Symbol(name);
}

Expr Builder::NewSize(std::string_view stem) {
  return emitter_->sizes().Fresh(stem);
}

Value Builder::Input(std::string name, TensorType type,
                     std::vector<Expr> strides,
                     std::shared_ptr<const Tensor> initial) {
  absl::Status checked = input_names_.insert(name).second
                             ? CompleteInput(emitter_->sizes(), type, strides)
                             : Invalid("the name is taken");
  if (checked.ok() && initial) checked = CheckInitial(*initial, type, strides);
  if (!checked.ok()) {
    emitter_->Check(Invalid("input '", name, "': ", checked.message()));
  }
  const Value value = AddSource(*emitter_, Primitive::kInput, "input",
                                std::move(type), nullptr);
  SetName(value, name);
  emitter_->graph().inputs.push_back(
      {std::move(name), value, std::move(strides), std::move(initial)});
  return value;
}

Value Builder::Constant(Tensor data) {
  return Constant(std::make_shared<const Tensor>(std::move(data)));
}

Value Builder::Constant(std::shared_ptr<const Tensor> data) {
  if (data == nullptr) {
    emitter_->Check(Invalid("a constant has no data"));
    return {};
  }
  if (IsComplex(data->dtype())) {
    emitter_->Check(
        Invalid("make a complex constant with complex(), from two real ones"));
    return {};
  }
  TensorType type = data->type();
  return AddSource(*emitter_, Primitive::kConstant, "constant", std::move(type),
                   std::move(data));
}

std::vector<Value> Builder::Apply(std::string_view op,
                                  const std::vector<Operand>& operands,
                                  Attributes attributes) {
  return emitter_->Apply(op, operands, std::move(attributes),
                         Emitter::Composites::kKeep);
}

std::vector<Value> Builder::Expand(std::string_view op,
                                   const std::vector<Operand>& operands,
                                   Attributes attributes) {
  return emitter_->Apply(op, operands, std::move(attributes),
                         Emitter::Composites::kExpand);
}

Value Builder::Call(std::string_view op, const std::vector<Operand>& operands,
                    Attributes attributes) {
  const std::vector<Value> results = Apply(op, operands, std::move(attributes));
  if (results.size() == 1) return results[0];
  emitter_->Check(Invalid(op, " has ", results.size(), " results, not one"));
  return {};
}

std::vector<Value> Builder::Adopt(Node node) {
  for (const std::string& size : DefinedSizes(node))
    emitter_->Check(emitter_->sizes().Define(size));

  return emitter_->Append(std::move(node));
}

void Builder::SetName(Value value, std::string name) {
  if (!emitter_->Contains(value)) {
    emitter_->Check(Invalid("'", name, "' names no value of the graph"));
    return;
  }
  std::vector<std::string>& names = emitter_->graph().nodes[value.node].names;
  if (std::ssize(names) <= value.result) names.resize(value.result + 1);
  names[value.result] = std::move(name);
}

void Builder::SetOrigin(int first_node, const std::string& origin,
                        const std::string& name) {
  std::vector<Node>& nodes = emitter_->graph().nodes;
  for (int i = std::max(first_node, 0); i < std::ssize(nodes); ++i) {
    nodes[i].origin = origin;
    nodes[i].origin_name = name;
  }
}

void Builder::Require(Requirement requirement) {
  emitter_->Check(emitter_->sizes().Require(std::move(requirement)));
}

void Builder::Output(std::string name, Value value, std::vector<int> order) {
  AddOutput({std::move(name), value, std::move(order)});
}

void Builder::Overwrite(std::string name, Value value, Value input) {
  const std::vector<GraphInput>& inputs = graph().inputs;
  const auto found = std::ranges::find(inputs, input, &GraphInput::value);
  AddOutput({.name = std::move(name),
             .value = value,
             .overwrites = static_cast<int>(found - inputs.begin())});
}

void Builder::AddOutput(GraphOutput output) {
  if (!emitter_->Contains(output.value)) {
    emitter_->Check(
        Invalid("output '", output.name, "' is no value of the graph"));
    return;
  }
  absl::Status checked = CompleteOutput(graph(), output);
  if (output.overwrites && !overwritten_.insert(*output.overwrites).second)
    checked.Update(Invalid("another output overwrites the same input"));
  if (!checked.ok()) {
    emitter_->Check(Invalid("output '", output.name, "': ", checked.message()));
  }
  emitter_->graph().outputs.push_back(std::move(output));
}

TensorType Builder::type(Value value) const { return emitter_->type(value); }

const Graph& Builder::graph() const { return emitter_->graph(); }

const absl::Status& Builder::status() const { return emitter_->status(); }

absl::StatusOr<Graph> Builder::Build() && {
  FERRITE_RETURN_IF_ERROR(status());
  for (const std::string& name : input_names_) {
    if (emitter_->sizes().IsDeclared(name))
      return Invalid("'", name, "' names both an input and a size");
  }
  for (const Requirement& requirement : graph().requirements)
    FERRITE_RETURN_IF_ERROR(emitter_->sizes().CheckExpr(requirement.expr));
  FERRITE_RETURN_IF_ERROR(CheckInputsAreFree(graph()));
  return std::move(emitter_->graph());
}

}  // namespace ferrite
