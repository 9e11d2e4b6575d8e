#include "ferrite/frontends/onnx/specialize.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/model_options.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/frontends/onnx/translator.h"
#include "ferrite/ir/control.h"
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

  // `example` is the extent's value in one, if there is one.
  Expr Of(const Expr& extent, const std::string& input, int axis,
          std::optional<int64_t> example) {
    const Atom* symbol = extent.AsAtom();
    if (symbol == nullptr && extent != kUnnamedExtent) return extent;
    if (symbol != nullptr && !renamed_.contains(symbol->name))
      renamed_[symbol->name] =
          inputs_.contains(symbol->name) ? Fresh(symbol->name) : symbol->name;
    std::string name = symbol == nullptr ? "" : renamed_[symbol->name];
    if (symbol == nullptr ||
        (example && examples_.contains(name) && examples_[name] != *example))
      name = Fresh(absl::StrCat(input, "_", axis));
    if (example) examples_[name] = *example;
    return Expr::Symbol(name);
  }

  const SizeBindings& examples() const { return examples_; }

 private:
  std::string Fresh(std::string name) {
    while (!taken_.insert(name).second) name += "_";
    return name;
  }

  std::set<std::string> inputs_, taken_;
  std::map<std::string, std::string> renamed_;
  SizeBindings examples_;
};

// The free inputs, and then the initializers that `options` override.
absl::StatusOr<std::vector<Port>> ChoosePorts(const Model& model,
                                              const ModelOptions& options) {
  std::vector<Port> ports = FreeInputs(model);
  const auto add = [&](const std::string& name) {
    const auto port = std::ranges::find(model.graph.inputs, name, &Port::name);
    if (port == model.graph.inputs.end())
      return Invalid("the model has no input ", Quote(name));
    if (std::ranges::count(ports, name, &Port::name) == 0)
      ports.push_back(*port);
    return absl::OkStatus();
  };
  for (const auto& [name, shape] : options.examples)
    FERRITE_RETURN_IF_ERROR(add(name));
  for (const auto& [name, value] : options.fixed_inputs)
    FERRITE_RETURN_IF_ERROR(add(name));
  return ports;
}

absl::Status CheckShape(const Port& port, const TensorType& given) {
  const auto fits = [](const Expr& declared, const Expr& extent) {
    return !(declared.AsConstant() >= 0) || declared == extent;
  };
  if (given.dtype == port.type->dtype &&
      std::ranges::equal(port.type->shape, given.shape, fits))
    return absl::OkStatus();
  return Invalid("input ", Quote(port.name), " is ", ToString(*port.type),
                 ", but is given ", ToString(given));
}

absl::StatusOr<std::map<std::string, Var>> AddInputs(
    const Model& model, const ModelOptions& options, Tracer& tracer) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Port> ports,
                           ChoosePorts(model, options));
  SizeNames names(ports);
  const SizeMap fixed_sizes(options.fixed_sizes.begin(),
                            options.fixed_sizes.end());
  std::set<std::string> sizes;
  std::map<std::string, Var> inputs;
  for (const Port& port : ports) {
    if (!port.type.ok())
      return Within("input " + Quote(port.name), port.type.status());
    TensorType type = *port.type;
    const auto example = options.examples.find(port.name);
    const bool has_example = example != options.examples.end();
    if (has_example)
      FERRITE_RETURN_IF_ERROR(
          CheckShape(port, {type.dtype, AsSizes(example->second)}));
    for (int axis = 0; axis < type.shape.size(); ++axis) {
      type.shape[axis] = names.Of(
          type.shape[axis], port.name, axis,
          has_example ? std::optional(example->second[axis]) : std::nullopt);
      type.shape[axis].ForEachLeaf(
          [&](const Atom& size) { sizes.insert(size.name); });
    }
    const auto fixed = options.fixed_inputs.find(port.name);
    const bool is_fixed = fixed != options.fixed_inputs.end();
    if (is_fixed)
      FERRITE_RETURN_IF_ERROR(CheckShape(port, fixed->second->type()));
    const Var input =
        is_fixed ? tracer.Constant(fixed->second)
                 : tracer.Input(port.name, Substitute(type, fixed_sizes));
    inputs.emplace(port.name, tracer.AsNarrow(input, port.narrow));
  }
  for (const auto& [name, value] : options.fixed_sizes) {
    if (!sizes.contains(name))
      return Invalid("the model has no size ", Quote(name));
  }
  tracer.SetExamples(names.examples());
  FERRITE_RETURN_IF_ERROR(tracer.status());
  return inputs;
}

absl::Status AddOutput(const Port& port, Var output,
                       std::set<Value>& replaceable) {
  Tracer& tracer = output.tracer();
  if (port.type.ok() && port.type->dtype != output.dtype()) {
    return Invalid("output ", Quote(port.name), " is declared as ",
                   port.type->dtype, ", but is ", ToString(output.type()));
  }
  const Value old = tracer.FirstVersion(output);
  if (old != output && replaceable.erase(old) > 0) {
    tracer.builder().Overwrite(port.name, output, old);
  } else {
    tracer.builder().Output(port.name, output);
  }
  return absl::OkStatus();
}

absl::StatusOr<Graph> Trace(const Model& model, const ModelOptions& options,
                            Tracer& tracer) {
  FERRITE_ASSIGN_OR_RETURN(const auto inputs,
                           AddInputs(model, options, tracer));
  FERRITE_ASSIGN_OR_RETURN(const Items outputs,
                           TranslateModel(model, inputs, tracer));
  std::set<Value> replaceable;
  for (const GraphInput& input : tracer.builder().graph().inputs)
    replaceable.insert(input.value);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Port& port = model.graph.outputs[i];
    if (const auto* tensor = std::get_if<Var>(&outputs[i])) {
      FERRITE_RETURN_IF_ERROR(AddOutput(port, *tensor, replaceable));
      continue;
    }
    const auto* sequence = std::get_if<Sequence>(&outputs[i]);
    if (sequence == nullptr || sequence->stack)
      return Unsupported(
          "output ", Quote(port.name),
          " is empty or a sequence of unknown length, which is not supported");
    for (size_t k = 0; k < sequence->items.size(); ++k)
      tracer.builder().Output(absl::StrCat(port.name, ".", k),
                              sequence->items[k]);
  }
  for (const auto& [expr, is_equality, reason] :
       tracer.builder().graph().requirements) {
    const int64_t value = tracer.Example(expr).value_or(0);
    if (is_equality ? value != 0 : value < 0)
      return Invalid("the model refuses inputs of these shapes: ", reason);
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

absl::StatusOr<Graph> Specialize(const Model& model, ModelOptions options,
                                 const InputValues& values) {
  // Each failed attempt shows which further inputs have to be fixed.
  InputValues& fixed = options.fixed_inputs;
  while (true) {
    Tracer tracer(model.graph.name.empty() ? "model" : model.graph.name);
    absl::StatusOr<Graph> graph = Trace(model, options, tracer);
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
