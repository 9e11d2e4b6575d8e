#include "ferrite/frontends/onnx/tracer.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/frontends/onnx/folding.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/ir/builder.h"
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

// `axis` counted from the front. It is for an operator to refuse one out of
// range.
int FromFront(int axis, int rank) { return axis < 0 ? axis + rank : axis; }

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

TensorType Var::type() const { return tracer_->builder().type(value_); }

Expr Var::dim(int axis) const {
  const Shape extents = shape();
  const int index = FromFront(axis, extents.size());
  if (index >= 0 && index < extents.size()) return extents[index];
  tracer_->Fail(Invalid(ToString(type()), " has no axis ", axis));
  return 1;
}

Var Var::Op(std::string_view op, std::vector<Operand> others,
            const Attributes& attributes) const {
  others.insert(others.begin(), value_);
  return tracer_->Apply(op, others, attributes)[0];
}

Var Var::Cast(DType dtype) const {
  return dtype == this->dtype() ? *this : Op("cast", {}, {{"dtype", dtype}});
}

Var Var::Reshape(const Shape& shape) const {
  return shape == this->shape() ? *this : Op("reshape", {}, {{"shape", shape}});
}

Var Var::Broadcast(const Shape& shape) const {
  return shape == this->shape() ? *this
                                : Op("broadcast", {}, {{"shape", shape}});
}

Var Var::Permute(const std::vector<int>& axes) const {
  if (axes == AxesFrom(0, rank())) return *this;
  return Op("permute", {}, {{"axes", AsSizes(axes)}});
}

Var Var::MoveAxis(int from, int to) const {
  dim(from);
  dim(to);
  if (!tracer_->status().ok()) return *this;
  std::vector<int> axes = AxesFrom(0, rank());
  axes.erase(axes.begin() + FromFront(from, rank()));
  axes.insert(axes.begin() + FromFront(to, rank()), from);
  return Permute(axes);
}

Var Var::Unsqueeze(int axis) const {
  return Op("unsqueeze", {}, {{"axis", axis}});
}

Var Var::Narrow(int axis, const Expr& start, const Expr& count) const {
  if ((dim(axis) == count && start == 0) || !tracer_->status().ok()) {
    return *this;
  }
  Shape extents = shape();
  std::vector<Expr> starts(rank());
  extents[FromFront(axis, rank())] = count;
  starts[FromFront(axis, rank())] = start;
  return Op("window", {},
            {{"start", starts},
             {"step", std::vector<Expr>(rank(), 1)},
             {"shape", extents}});
}

Var Var::At(int axis, const Expr& index) const {
  return Op("select_index", {}, {{"axis", axis}, {"index", index}});
}

Var Var::Take(int axis, Var indices) const {
  const Var rows = Op("gather", {indices}, {{"axes", axis}, {"wrap", true}});
  if (!tracer_->status().ok()) return rows;
  // gather puts the axes of the indices first.
  std::vector<int> axes = AxesFrom(0, rows.rank());
  const auto after = axes.begin() + indices.rank();
  std::rotate(axes.begin(), after, after + FromFront(axis, rank()));
  return rows.Permute(axes);
}

Var Var::Repeat(int axis, const Expr& count) const {
  return Op("repeat_interleave", {}, {{"count", count}, {"axis", axis}});
}

Var Var::Pad(int axis, const Expr& before, const Expr& after,
             const Operand& fill) const {
  dim(axis);
  if ((before == 0 && after == 0) || !tracer_->status().ok()) return *this;
  std::vector<Expr> befores(rank()), afters(rank());
  befores[FromFront(axis, rank())] = before;
  afters[FromFront(axis, rank())] = after;
  return Op("pad", {fill}, {{"before", befores}, {"after", afters}});
}

Var Var::Along(int axis, int rank) const {
  if (axis < 0 || axis >= rank || this->rank() > 1) {
    tracer_->Fail(Invalid(ToString(type()), " must be a vector, for axis ",
                          axis, " of ", rank));
    return *this;
  }
  Shape extents(rank, 1);
  extents[axis] = Product(shape());
  return Reshape(extents);
}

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
  constexpr int kMostResults = 3;
  std::vector<Value> values;
  if (status_.ok()) values = builder_.Apply(op, operands, attributes);
  if (values.empty()) return std::vector(kMostResults, Var(*this, Value()));
  std::optional<std::vector<Known>> folded;
  if (IsSmall(builder_.type(values[0]))) {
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
  for (const std::string& size : builder_.graph().sizes) definition.Size(size);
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

absl::Status Tracer::NotKnown(Value value, std::string_view what) {
  FERRITE_RETURN_IF_ERROR(status());
  const Graph& graph = builder_.graph();
  std::vector<bool> used(graph.nodes.size());
  used[value.node] = true;
  for (int id = value.node; id >= 0; --id) {
    if (!used[id]) continue;
    for (const Value operand : graph.nodes[id].operands) {
      used[operand.node] = true;
    }
  }
  std::vector<std::string> names;
  for (const GraphInput& input : graph.inputs) {
    if (!used[input.value.node]) continue;
    needed_inputs_.insert(input.name);
    names.push_back(Quote(input.name));
  }
  if (!names.empty()) {
    return Unsupported(
        what, " must be known on import, but depends on the elements of ",
        absl::StrJoin(names, " and "));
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
