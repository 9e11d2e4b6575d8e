#include "ferrite/frontends/onnx/tracer.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/frontends/onnx/deduction.h"
#include "ferrite/frontends/onnx/folding.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/narrow_type.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

// The value of all the elements, if a splat gives exactly their bits.
std::optional<Attribute> UniformValue(const Tensor& tensor) {
  if (tensor.size() == 0) return std::nullopt;
  for (int64_t i = 1; i < tensor.size(); ++i) {
    if (tensor.GetBits(i) != tensor.GetBits(0)) return std::nullopt;
  }
  const Scalar value = tensor.Get(0);
  if (const auto* truth = std::get_if<bool>(&value)) return *truth;
  if (const auto* number = std::get_if<double>(&value)) {
    return std::isnan(*number) ? std::nullopt
                               : std::optional<Attribute>(*number);
  }
  const int64_t integer = std::get<int64_t>(value);
  if (!std::in_range<int32_t>(integer)) return std::nullopt;
  return Expr(integer);
}

}  // namespace

Var Tracer::Input(std::string name, TensorType type) {
  return {*this, builder_.Input(std::move(name), std::move(type))};
}

Var Tracer::Constant(std::shared_ptr<const Tensor> data) {
  const TensorType type = data->type();
  return Literal(std::move(data), type);
}

Var Tracer::Sizes(Formulas sizes, const Shape& shape) {
  const TensorType type = {DType::kI64, shape};
  return Literal(FromFormulas(std::move(sizes), type), type);
}

Var Tracer::Full(const Attribute& value, DType dtype, const Shape& shape) {
  return Apply("full", {},
               {{"value", value}, {"dtype", dtype}, {"shape", shape}})[0];
}

Var Tracer::Iota(const Shape& shape, int axis) {
  return Apply("iota", {}, {{"shape", shape}, {"axis", axis}})[0];
}

Var Tracer::Concat(std::span<const Var> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  return Apply("concat", {parts.begin(), parts.end()}, {{"axis", axis}})[0];
}

std::vector<Var> Tracer::Apply(std::string_view op,
                               const std::vector<Operand>& operands,
                               const Attributes& attributes) {
  const size_t most_results = std::max<size_t>(operands.size(), 4);
  std::vector<Value> values;
  if (status_.ok()) values = builder_.Apply(op, operands, attributes);
  if (values.empty()) return std::vector(most_results, Var(*this, Value()));
  std::optional<std::vector<Known>> folded;
  if (IsSmall(builder_.type(values[0])) &&
      !builder_.graph().nodes[values[0].node].attributes.contains(kDefines)) {
    folded = TryToFold(op, operands, attributes);
  }
  std::vector<Var> results;
  for (size_t i = 0; i < values.size(); ++i) {
    results.push_back(folded ? Literal((*folded)[i], builder_.type(values[i]))
                             : Var(*this, values[i]));
  }
  return results;
}

std::optional<std::vector<Known>> Tracer::TryToFold(
    std::string_view op, std::vector<Operand> operands,
    const Attributes& attributes) {
  Builder definition("");
  std::vector<const Known*> inputs;
  for (Operand& operand : operands) {
    auto* value = std::get_if<Value>(&operand);
    if (value == nullptr) continue;
    if (inputs.emplace_back(Find(*value)) == nullptr) return std::nullopt;
    *value =
        definition.Input(absl::StrCat(inputs.size()), builder_.type(*value));
  }
  const auto declare = [&](const std::string& size) { definition.Size(size); };
  ForEachSize({.attributes = attributes}, declare);
  for (const Operand& operand : operands) {
    if (const auto* size = std::get_if<Expr>(&operand))
      size->ForEachLeaf([&](const Atom& leaf) { declare(leaf.name); });
  }
  for (const Value result : definition.Expand(op, operands, attributes)) {
    definition.Output("", result);
  }
  if (!definition.status().ok()) return std::nullopt;
  return Fold(definition.graph(), inputs);
}

Var Tracer::Literal(Known known, const TensorType& type) {
  const Value value = std::visit(
      [&](const auto& elements) { return Spell(elements, type); }, known);
  if (builder_.status().ok()) known_.emplace(value, std::move(known));
  return {*this, value};
}

Value Tracer::Spell(const Formulas& formulas, const TensorType& type) {
  std::vector<Operand> parts;
  for (const Expr& formula : formulas) {
    if (type.dtype == DType::kI32) {
      const std::string reason =
          absl::StrCat("the size ", formula, " must fit in i32");
      RequireAtMost(formula, std::numeric_limits<int32_t>::max(), reason);
      RequireAtMost(std::numeric_limits<int32_t>::min(), formula, reason);
    }
    const Shape shape = formulas.size() == 1 ? type.shape : Shape{1};
    parts.emplace_back(builder_.Call(
        "splat", {},
        {{"value", formula}, {"dtype", type.dtype}, {"shape", shape}}));
  }
  if (parts.size() == 1) return std::get<Value>(parts[0]);
  return builder_.Call("reshape", {builder_.Call("concat", parts)},
                       {{"shape", type.shape}});
}

Value Tracer::Spell(const std::shared_ptr<const Tensor>& tensor,
                    const TensorType& type) {
  const std::optional<Attribute> value =
      IsSmall(type) ? UniformValue(*tensor) : std::nullopt;
  if (!value) return builder_.Constant(tensor);
  return builder_.Call(
      "splat", {},
      {{"value", *value}, {"dtype", type.dtype}, {"shape", type.shape}});
}

void Tracer::RequireEqual(const Expr& a, const Expr& b, std::string reason) {
  if (a != b) {
    builder_.Require({a - b, /*is_equality=*/true, std::move(reason)});
  }
}

void Tracer::RequireAtMost(const Expr& a, const Expr& b, std::string reason) {
  builder_.Require({b - a, /*is_equality=*/false, std::move(reason)});
}

const Known* Tracer::Find(Value value) const {
  const auto found = known_.find(value);
  return found == known_.end() ? nullptr : &found->second;
}

std::vector<std::optional<Expr>> Tracer::Deduce(Var x) {
  if (status().ok() && !IsSmall(x.type()))
    Fail(Unsupported("a list of sizes of type ", ToString(x.type()),
                     " is not supported: its length must be small and static"));
  if (!status().ok()) return {};
  std::vector<std::optional<Expr>> sizes;
  for (const Element& element : deduction_.ElementsOf(x))
    sizes.push_back(element.AsSize());
  return sizes;
}

std::vector<Expr> Tracer::ReadSizes(Var x, std::string_view stem,
                                    const std::optional<Expr>& typical) {
  std::vector<Expr> sizes;
  for (const std::optional<Expr>& known : Deduce(x)) {
    if (known) {
      sizes.push_back(*known);
      continue;
    }
    // It may have been read since, at another position.
    const Element element = deduction_.ElementsOf(x)[sizes.size()];
    const Expr& size = sizes.emplace_back(
        element.value ? element.value->numerator : builder_.NewSize(stem));
    if (element.value) continue;
    Attributes attributes = {{"defines", size}};
    if (typical) attributes["typical"] = *typical;
    Var(*this, element.source)
        .Reshape({-1})
        .At(0, element.position)
        .Op("read_size", {}, attributes);
    deduction_.Learn(element, size);
  }
  return sizes;
}

Expr Tracer::Abbreviate(const Expr& size) {
  Expr name = builder_.NewSize("total");
  Full(size, DType::kI64).Op("read_size", {}, {{"defines", name}});
  return name;
}

Var Tracer::NonZero(Var x) {
  if (!non_zeros_.contains(x)) non_zeros_.emplace(x, x.Op("nonzero"));
  return non_zeros_.at(x);
}

bool Tracer::DependsOnData(const Expr& size) const {
  return outer_ != nullptr ? outer_->DependsOnData(size)
                           : !IsWithin(size, builder_.graph().sizes);
}

Var Tracer::AsNarrow(Var x, const NarrowType* type) {
  if (type == nullptr) return x;
  const Var own = {*this,
                   builder_.Call("reshape", {x}, {{"shape", x.shape()}})};
  narrow_[own] = type;
  return own;
}

void Tracer::FindInputs(Value value, std::set<std::string>& names) const {
  const Graph& graph = builder_.graph();
  std::vector<bool> used(graph.nodes.size());
  used[value.node] = true;
  for (int id = value.node; id >= 0; --id) {
    if (!used[id]) continue;
    for (const Value operand : graph.nodes[id].operands)
      used[operand.node] = true;
  }
  for (const auto& [outer, inner] : captures_) {
    if (used[Value(inner).node]) outer_->FindInputs(outer, names);
  }
  for (const GraphInput& input : graph.inputs) {
    if (outer_ == nullptr && used[input.value.node]) names.insert(input.name);
  }
}

absl::Status Tracer::NotKnown(Value value, std::string_view what) {
  FERRITE_RETURN_IF_ERROR(status());
  std::set<std::string> inputs;
  FindInputs(value, inputs);
  root().needed_inputs_.insert(inputs.begin(), inputs.end());
  std::vector<std::string> names;
  for (const std::string& input : inputs) names.push_back(Quote(input));
  if (!names.empty()) {
    return Unsupported(
        what, " must be known on import, but depends on the elements of ",
        absl::StrJoin(names, " and "), ", which can be fixed then");
  }
  if (Find(value) != nullptr) {
    return Unsupported(
        what, " must be a small constant that depends on no symbolic size");
  }
  return Unsupported(what,
                     " must be known on import, but does not reduce to "
                     "constants and integer arithmetic on sizes");
}

void Tracer::Fail(const absl::Status& status) {
  if (builder_.status().ok()) status_.Update(status);
}

std::vector<int> AxesFrom(int first, int last) {
  std::vector<int> axes(std::max(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace ferrite::onnx
