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
#include "ferrite/frontends/onnx/narrow_type.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/quantization.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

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
  using Entry = std::variant<Item, const Data*>;

  Scope* outer = nullptr;  // of a branch or a loop's body
  Tracer* tracer = nullptr;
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

// The elements of `bytes`.
Var Unpack(Var bytes, const Packed& packed) {
  const NarrowType& type = *packed.type;
  const Shape shape = AsSizes(packed.shape);
  const int per_byte = 8 / type.bits;
  const bool has_whole_rows =
      !shape.empty() && packed.shape.back() % per_byte == 0;
  if (has_whole_rows) {
    Shape rows = shape;
    rows.back() = packed.shape.back() / per_byte;
    bytes = bytes.Reshape(rows);
  }
  Var codes = UnpackBits(bytes, type.bits);
  if (!has_whole_rows)
    codes = codes.Narrow(0, 0, Product(shape)).Reshape(shape);
  if (type.least() < 0)
    return codes.Op("xor", {-type.least()}).Cast(DType::kI32) + type.least();
  if (type.is_integer()) return codes.Cast(DType::kI32);
  Tensor table = *Tensor::Zeros(DType::kF32, {1 << type.bits});
  for (int code = 0; code < table.size(); ++code)
    table.Set(code, type.Decode(code));
  return bytes.tracer()
      .Constant(std::make_shared<const Tensor>(std::move(table)))
      .Take(0, codes.Cast(DType::kI32));
}

// True for the operators that know of narrow types.
bool TakesNarrowTypes(const OperatorId& id) {
  return id.type == "DequantizeLinear" || id.type == "QuantizeLinear" ||
         id.type == "GatherBlockQuantized" || id.type == "Cast" ||
         id.type == "CastLike" || id.type == "Identity" || id.type == "Shape";
}

Item Capture(Item item, Tracer& tracer) {
  if (const auto* tensor = std::get_if<Var>(&item))
    return tracer.Capture(*tensor);
  if (auto* sequence = std::get_if<Sequence>(&item)) {
    if (sequence->stack) sequence->stack = tracer.Capture(*sequence->stack);
    for (Var& element : sequence->items) element = tracer.Capture(element);
  }
  return item;
}

// Gives a tensor this name in the graph, unless it has one.
Item Named(Item item, std::string_view name) {
  const Var* var = std::get_if<Var>(&item);
  if (var == nullptr || !var->tracer().status().ok()) return item;
  const Value value = *var;
  Builder& builder = var->tracer().builder();
  if (builder.graph().nodes[value.node].names.size() <= value.result)
    builder.SetName(value, std::string(name));
  return item;
}

absl::StatusOr<Item> AddInitializer(std::string_view name, const Data& data,
                                    const Body& body, Tracer& tracer) {
  if (!data.ok()) return Within("initializer " + Quote(name), data.status());
  Var value = std::get<Var>(Named(tracer.Constant(*data), name));
  if (const auto packed = body.packed.find(name); packed != body.packed.end())
    value = tracer.AsNarrow(Unpack(value, packed->second), packed->second.type);
  FERRITE_RETURN_IF_ERROR(tracer.status());
  return value;
}

absl::StatusOr<Item> Look(std::string_view name, Scope& innermost) {
  if (name.empty()) return Item();
  Tracer& tracer = *innermost.tracer;
  for (Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
    const auto found = scope->entries.find(name);
    if (found == scope->entries.end()) continue;
    if (const auto* item = std::get_if<Item>(&found->second))
      return Capture(*item, tracer);
    // A subgraph gets a constant of its own.
    FERRITE_ASSIGN_OR_RETURN(
        Item item, AddInitializer(name, *std::get<const Data*>(found->second),
                                  *scope->body, tracer));
    (scope->tracer == &tracer ? scope : &innermost)
        ->entries.insert_or_assign(found->first, item);
    return item;
  }
  return Invalid(Quote(name), " is not defined before it is used");
}

class Translator {
 public:
  explicit Translator(const Model& model) : model_(model) {}

  // Precondition: `scope` holds the body's inputs.
  absl::StatusOr<Items> Run(const Body& body, Scope scope) {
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
    Items outputs;
    for (const Port& port : body.outputs) {
      FERRITE_ASSIGN_OR_RETURN(outputs.emplace_back(), Look(port.name, scope));
    }
    return outputs;
  }

 private:
  // `outputs` are those of `step`, but last as long as the model.
  absl::Status RunStep(const Step& step, std::span<const std::string> outputs,
                       Scope& scope) {
    FERRITE_RETURN_IF_ERROR(CountStep());
    Items inputs;
    for (const std::string& name : step.inputs) {
      FERRITE_ASSIGN_OR_RETURN(inputs.emplace_back(), Look(name, scope));
    }
    const auto function = model_.functions.find(step.id);
    FERRITE_ASSIGN_OR_RETURN(
        const Items results,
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

  absl::StatusOr<Items> RunOperator(const Step& step, const Items& inputs,
                                    Scope& scope) {
    // A failure within a subgraph says at which of its steps, so it comes
    // first.
    absl::Status inner;
    const auto inliner = [&](const Body& body, const Items& given,
                             Tracer& tracer) -> absl::StatusOr<Items> {
      FERRITE_RETURN_IF_ERROR(tracer.status());
      if (given.size() != body.inputs.size()) {
        return Invalid("its subgraph must have ", given.size(), " inputs, not ",
                       body.inputs.size());
      }
      auto results = RunWith(
          body, given,
          {&scope, &tracer, scope.depth + 1, scope.opset, scope.arguments});
      inner.Update(results.status());
      return results;
    };
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Var* input = std::get_if<Var>(&inputs[i]);
      if (input && scope.tracer->NarrowTypeOf(*input) &&
          !TakesNarrowTypes(step.id))
        return Unsupported("input ", i,
                           " has a narrow type, which is not supported");
    }
    Call call(*scope.tracer, step, inputs, scope.opset, inliner,
              scope.body->outputs);
    auto results = Translate(*FindOperator(step.id), call);
    FERRITE_RETURN_IF_ERROR(inner);
    return results;
  }

  absl::StatusOr<Items> RunFunction(const Function& function, const Step& step,
                                    Items inputs, const Scope& caller) {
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
    return RunWith(
        function.body, inputs,
        {nullptr, caller.tracer, caller.depth + 1, function.opset, &arguments});
  }

  absl::StatusOr<Items> RunWith(const Body& body, const Items& inputs,
                                Scope scope) {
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
  int64_t steps_ = 0;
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

absl::StatusOr<Items> TranslateModel(const Model& model,
                                     const std::map<std::string, Var>& inputs,
                                     Tracer& tracer) {
  Scope scope = {.tracer = &tracer, .opset = model.opset};
  for (const auto& [name, input] : inputs)
    scope.entries.emplace(name, Item(input));
  return Translator(model).Run(model.graph, std::move(scope));
}

}  // namespace ferrite::onnx
