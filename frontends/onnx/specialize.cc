#include "ferrite/frontends/onnx/specialize.h"

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/frontends/onnx/translator.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/passes/dead_code.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// Gives each extent of an input a size whose name no other size or input has.
class SizeNames {
 public:
  explicit SizeNames(std::span<const Port> inputs) {
    for (const Port& input : inputs) inputs_.insert(input.name);
    taken_ = inputs_;
    for (const Port& input : inputs) {
      if (!input.type.ok()) continue;
      for (const Expr& extent : input.type->shape) {
        if (const Atom* symbol = extent.AsAtom()) taken_.insert(symbol->name);
      }
    }
  }

  Expr Of(const Expr& extent, const std::string& input, int axis) {
    if (extent == kUnnamedExtent) return Fresh(absl::StrCat(input, "_", axis));
    const Atom* symbol = extent.AsAtom();
    if (symbol == nullptr || !inputs_.contains(symbol->name)) return extent;
    if (!renamed_.contains(symbol->name)) {
      renamed_[symbol->name] = Fresh(symbol->name);
    }
    return renamed_[symbol->name];
  }

 private:
  Expr Fresh(std::string name) {
    while (!taken_.insert(name).second) name += "_";
    return Expr::Symbol(name);
  }

  std::set<std::string> inputs_, taken_;
  std::map<std::string, Expr> renamed_;
};

absl::StatusOr<std::map<std::string, Var>> AddInputs(const Model& model,
                                                     const InputValues& fixed,
                                                     Tracer& tracer) {
  const std::vector<Port> ports = FreeInputs(model);
  SizeNames names(ports);
  std::map<std::string, Var> inputs;
  for (const Port& port : ports) {
    if (!port.type.ok()) {
      return Within("input " + Quote(port.name), port.type.status());
    }
    if (const auto found = fixed.find(port.name); found != fixed.end()) {
      inputs.emplace(port.name, tracer.Constant(found->second));
      continue;
    }
    TensorType type = *port.type;
    for (int axis = 0; axis < type.shape.size(); ++axis) {
      type.shape[axis] = names.Of(type.shape[axis], port.name, axis);
    }
    inputs.emplace(port.name, tracer.Input(port.name, std::move(type)));
  }
  FERRITE_RETURN_IF_ERROR(tracer.status());
  return inputs;
}

absl::StatusOr<Graph> Trace(const Model& model, const InputValues& fixed,
                            Tracer& tracer) {
  FERRITE_ASSIGN_OR_RETURN(const auto inputs, AddInputs(model, fixed, tracer));
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Var> outputs,
                           TranslateModel(model, inputs, tracer));
  std::set<Value> replaceable;
  for (const GraphInput& input : tracer.builder().graph().inputs)
    replaceable.insert(input.value);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [name, declared] = model.graph.outputs[i];
    if (declared.ok() && declared->dtype != outputs[i].dtype()) {
      return Invalid("output ", Quote(name), " is declared as ",
                     declared->dtype, ", but is ", ToString(outputs[i].type()));
    }
    const Value old = tracer.FirstVersion(outputs[i]);
    if (old != outputs[i] && replaceable.erase(old) > 0) {
      tracer.builder().Overwrite(name, outputs[i], old);
    } else {
      tracer.builder().Output(name, outputs[i]);
    }
  }
  FERRITE_ASSIGN_OR_RETURN(Graph graph, std::move(tracer.builder()).Build());
  return RemoveDeadCode(std::move(graph));
}

}  // namespace

std::vector<Port> FreeInputs(const Model& model) {
  std::set<std::string_view> initialized;
  for (const auto& [name, data] : model.graph.initializers) {
    initialized.insert(name);
  }
  std::vector<Port> inputs = model.graph.inputs;
  std::erase_if(inputs, [&](const Port& input) {
    return initialized.contains(input.name);
  });
  return inputs;
}

absl::StatusOr<Graph> Specialize(const Model& model,
                                 const InputValues& values) {
  // Each failed attempt shows which further inputs have to be fixed.
  InputValues fixed;
  while (true) {
    Tracer tracer(model.graph.name.empty() ? "model" : model.graph.name);
    absl::StatusOr<Graph> graph = Trace(model, fixed, tracer);
    const size_t count = fixed.size();
    for (const std::string& name : tracer.needed_inputs()) {
      if (const auto found = values.find(name); found != values.end()) {
        fixed.insert(*found);
      }
    }
    if (graph.ok() || fixed.size() == count) return graph;
  }
}

}  // namespace ferrite::onnx
