#include "ferrite/frontends/onnx/translator.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/quantization.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// Bounds on functions that call themselves, and on what inlining multiplies.
constexpr int kDeepestNesting = 64;
constexpr int kMostSteps = 1 << 18;

// "com.microsoft.Attention".
std::string Spell(const OperatorId& id) {
  return absl::Utf8SafeCEscape(
      id.domain.empty() ? id.type : absl::StrCat(id.domain, ".", id.type));
}

// A step without a name goes by that of its first output.
std::string Describe(const Step& step) {
  std::string_view name = step.name;
  for (const std::string& output : step.outputs) {
    if (name.empty()) name = output;
  }
  return absl::StrCat(Spell(step.id), " ", Quote(name));
}

// Counts the uses of each unsupported operator, in the code that the main graph
// reaches.
std::map<std::string, int> FindUnsupported(const Model& model) {
  std::map<std::string, int> uses;
  std::set<const Function*> seen;
  std::vector<std::pair<const Body*, int64_t>> pending = {
      {&model.graph, model.opset}};
  while (!pending.empty()) {
    const auto [body, opset] = pending.back();
    pending.pop_back();
    for (const Step& step : body->steps) {
      for (const auto& [name, setting] : step.settings) {
        if (const auto* inner =
                std::get_if<std::shared_ptr<const Body>>(&setting)) {
          pending.emplace_back(inner->get(), opset);
        }
      }
      if (const auto found = model.functions.find(step.id);
          found != model.functions.end()) {
        const Function& function = found->second;
        if (seen.insert(&function).second) {
          pending.emplace_back(&function.body, function.opset);
        }
        continue;
      }
      const Operator* op = FindOperator(step.id);
      if (op == nullptr) {
        ++uses[Spell(step.id)];
      } else if (opset < op->since || opset > kNewestOpset) {
        ++uses[absl::StrCat(op->type, " of opset ", opset)];
      }
    }
  }
  return uses;
}

// The names that a body's steps can see.
struct Scope {
  // An input that a function's caller leaves out is empty, and an initializer
  // becomes a Var when it is first used.
  using Entry = std::variant<std::optional<Var>, const Data*>;

  Scope* outer = nullptr;  // of a branch or a loop's body
  int depth = 0;
  int64_t opset = 0;
  const Settings* arguments = nullptr;  // within a function
  std::map<std::string_view, Entry> entries;
  const Body* body = nullptr;
};

// `step`, with the function's arguments in place of references to them.
Step Resolve(Step step, const Settings* arguments) {
  for (auto& [name, setting] : std::exchange(step.settings, {})) {
    const auto* reference = std::get_if<Reference>(&setting);
    if (reference == nullptr || arguments == nullptr) {
      step.settings[name] = std::move(setting);
    } else if (const auto found = arguments->find(reference->name);
               found != arguments->end()) {
      step.settings[name] = found->second;
    }
  }
  return step;
}

// The elements of `bytes`, in i32.
Var Unpack(Var bytes, const Nibbles& type) {
  const Shape shape = AsSizes(type.shape);
  const bool has_whole_rows = !shape.empty() && type.shape.back() % 2 == 0;
  if (has_whole_rows) {
    Shape rows = shape;
    rows.back() = type.shape.back() / 2;
    bytes = bytes.Reshape(rows);
  }
  Var codes = UnpackBits(bytes, 4);
  if (!has_whole_rows)
    codes = codes.Narrow(0, 0, Product(shape)).Reshape(shape);
  return type.is_signed ? codes.Op("xor", {8}).Cast(DType::kI32) - 8
                        : codes.Cast(DType::kI32);
}

// True for the operators whose results do not depend on the width of a code.
bool TakesNibbles(const OperatorId& id) {
  return id.type == "DequantizeLinear" || id.type == "GatherBlockQuantized" ||
         id.type == "Cast";
}

class Translator {
 public:
  Translator(const Model& model, Tracer& tracer)
      : model_(model), tracer_(tracer) {}

  // Precondition: `scope` holds the body's inputs.
  absl::StatusOr<std::vector<Var>> Run(const Body& body, Scope scope) {
    if (scope.depth > kDeepestNesting) {
      return Invalid("functions and subgraphs nest more than ", kDeepestNesting,
                     " deep");
    }
    scope.body = &body;
    for (const auto& [name, data] : body.initializers) {
      scope.entries.emplace(name, &data);
    }
    for (const Step& step : body.steps) {
      const absl::Status status =
          RunStep(Resolve(step, scope.arguments), step.outputs, scope);
      if (!status.ok()) return Within(Describe(step), status);
    }
    std::vector<Var> outputs;
    for (const Port& port : body.outputs) {
      FERRITE_ASSIGN_OR_RETURN(const std::optional<Var> output,
                               Look(port.name, scope));
      if (!output) {
        return Invalid("the output ", Quote(port.name), " has no value");
      }
      outputs.push_back(*output);
    }
    return outputs;
  }

 private:
  absl::StatusOr<std::optional<Var>> Look(std::string_view name,
                                          Scope& innermost) {
    if (name.empty()) return std::nullopt;
    for (Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
      const auto found = scope->entries.find(name);
      if (found == scope->entries.end()) continue;
      if (const auto* initializer = std::get_if<const Data*>(&found->second)) {
        const Data& data = **initializer;
        if (!data.ok()) {
          return Within("initializer " + Quote(name), data.status());
        }
        found->second = Named(tracer_.Constant(*data), name);
        if (const auto packed = scope->body->nibbles.find(name);
            packed != scope->body->nibbles.end()) {
          const Var elements = Unpack(
              *std::get<std::optional<Var>>(found->second), packed->second);
          found->second = elements;
          unpacked_.insert(elements);
        }
        FERRITE_RETURN_IF_ERROR(tracer_.status());
      }
      return std::get<std::optional<Var>>(found->second);
    }
    return Invalid(Quote(name), " is not defined before it is used");
  }

  // Gives `var` this name in the graph, unless it has one.
  Var Named(Var var, std::string_view name) {
    if (!tracer_.status().ok()) return var;
    const Value value = var;
    const std::vector<std::string>& names =
        tracer_.builder().graph().nodes[value.node].names;
    if (names.size() <= value.result) {
      tracer_.builder().SetName(value, std::string(name));
    }
    return var;
  }

  // `outputs` are those of `step`, but last as long as the model.
  absl::Status RunStep(const Step& step, std::span<const std::string> outputs,
                       Scope& scope) {
    FERRITE_RETURN_IF_ERROR(CountStep());
    Inputs inputs;
    for (const std::string& name : step.inputs) {
      FERRITE_ASSIGN_OR_RETURN(inputs.emplace_back(), Look(name, scope));
    }
    const auto function = model_.functions.find(step.id);
    FERRITE_ASSIGN_OR_RETURN(
        const std::vector<Var> results,
        function == model_.functions.end()
            ? RunOperator(step, inputs, scope)
            : RunFunction(function->second, step, inputs, scope));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].empty()) continue;
      if (i >= results.size()) {
        return Unsupported("output ", i, " (", Quote(outputs[i]),
                           ") is not supported");
      }
      if (!scope.entries.emplace(outputs[i], Named(results[i], outputs[i]))
               .second) {
        return Invalid(Quote(outputs[i]), " is defined twice");
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Var>> RunOperator(const Step& step,
                                               const Inputs& inputs,
                                               Scope& scope) {
    // A failure within a subgraph says at which of its steps, so it comes
    // first.
    absl::Status inner;
    const auto inliner =
        [&](const Body& body,
            const Inputs& given) -> absl::StatusOr<std::vector<Var>> {
      FERRITE_RETURN_IF_ERROR(tracer_.status());
      if (given.size() != body.inputs.size()) {
        return Invalid("its subgraph must have ", given.size(), " inputs, not ",
                       body.inputs.size());
      }
      auto results = RunWith(
          body, given, {&scope, scope.depth + 1, scope.opset, scope.arguments});
      inner.Update(results.status());
      return results;
    };
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] && unpacked_.contains(*inputs[i]) && !TakesNibbles(step.id))
        return Unsupported("input ", i,
                           " has 4 bits, which it does not support");
    }
    Call call(tracer_, step, inputs, scope.opset, inliner, scope.body->outputs);
    auto results = Translate(*FindOperator(step.id), call);
    FERRITE_RETURN_IF_ERROR(inner);
    return results;
  }

  absl::StatusOr<std::vector<Var>> RunFunction(const Function& function,
                                               const Step& step, Inputs inputs,
                                               const Scope& caller) {
    const size_t count = function.body.inputs.size();
    if (inputs.size() > count) {
      return Invalid("it takes at most ", count, " inputs");
    }
    inputs.resize(count);
    Settings arguments = step.settings;
    arguments.insert(function.defaults.begin(), function.defaults.end());
    for (const auto& [name, setting] : arguments) {
      if (std::holds_alternative<std::shared_ptr<const Body>>(setting)) {
        return Unsupported("the attribute ", Quote(name),
                           " is a graph, which a function may not take");
      }
    }
    return RunWith(function.body, inputs,
                   {nullptr, caller.depth + 1, function.opset, &arguments});
  }

  absl::StatusOr<std::vector<Var>> RunWith(const Body& body,
                                           const Inputs& inputs, Scope scope) {
    FERRITE_RETURN_IF_ERROR(CountStep());
    for (size_t i = 0; i < inputs.size(); ++i) {
      scope.entries.emplace(body.inputs[i].name, inputs[i]);
    }
    return Run(body, std::move(scope));
  }

  absl::Status CountStep() {
    if (++steps_ <= kMostSteps) return absl::OkStatus();
    return Unsupported("the model has more than ", kMostSteps,
                       " nodes once it is inlined");
  }

  const Model& model_;
  Tracer& tracer_;
  int64_t steps_ = 0;
  std::set<Value> unpacked_;  // from 4 bits
};

}  // namespace

absl::Status CheckSupport(const Model& model) {
  if (model.opset > kNewestOpset) {
    return Unsupported("the model is of opset ", model.opset,
                       ", and the newest that is supported is ", kNewestOpset);
  }
  std::vector<std::string> list;
  for (const auto& [name, count] : FindUnsupported(model)) {
    list.push_back(count == 1 ? name
                              : absl::StrCat(name, " (", count, " nodes)"));
  }
  if (list.empty()) return absl::OkStatus();
  return Unsupported("unsupported operators: ", absl::StrJoin(list, ", "));
}

absl::StatusOr<std::vector<Var>> TranslateModel(
    const Model& model, const std::map<std::string, Var>& inputs,
    Tracer& tracer) {
  Scope scope = {.opset = model.opset};
  for (const auto& [name, input] : inputs) scope.entries.emplace(name, input);
  return Translator(model, tracer).Run(model.graph, std::move(scope));
}

}  // namespace ferrite::onnx
