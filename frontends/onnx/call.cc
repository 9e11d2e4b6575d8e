#include "ferrite/frontends/onnx/call.h"

#include <algorithm>
#include <bit>
#include <cstdint>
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
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/frontends/onnx/element_type.h"
#include "ferrite/frontends/onnx/folding.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

template <typename T>
absl::StatusOr<T> Only(const absl::StatusOr<std::vector<T>>& list,
                       std::string_view what) {
  FERRITE_RETURN_IF_ERROR(list.status());
  if (list->size() != 1) {
    return Invalid(what, " must have one element, not ", list->size());
  }
  return list->front();
}

}  // namespace

Var Call::operator[](int input) const {
  if (const Var* tensor =
          Has(input) ? std::get_if<Var>(&inputs_[input]) : nullptr)
    return *tensor;
  tracer_.Fail(Invalid("input ", input,
                       Has(input) ? " must be a tensor" : " is missing"));
  return {tracer_, Value()};
}

absl::StatusOr<std::vector<Expr>> Call::Sizes(int input) const {
  const Var x = (*this)[input];
  FERRITE_RETURN_IF_ERROR(tracer_.status());
  if (IsFloat(x.dtype())) {
    return Invalid(Describe(input), " must hold integers, not ", x.dtype());
  }
  std::vector<Expr> sizes = tracer_.ReadSizes(x, Stem(input));
  FERRITE_RETURN_IF_ERROR(tracer_.status());
  return sizes;
}

absl::StatusOr<std::vector<int64_t>> Call::Integers(int input) const {
  const Var x = (*this)[input];
  if (IsFloat(x.dtype()))
    return Invalid(Describe(input), " must hold integers, not ", x.dtype());
  std::vector<int64_t> integers;
  for (const std::optional<Expr>& size : tracer_.Deduce(x)) {
    if (!size || !size->is_constant())
      return tracer_.NotKnown(x, Describe(input));
    integers.push_back(size->constant_term());
  }
  FERRITE_RETURN_IF_ERROR(tracer_.status());
  return integers;
}

absl::StatusOr<std::vector<double>> Call::Numbers(int input) const {
  const Var x = (*this)[input];
  const auto* tensor =
      std::get_if<std::shared_ptr<const Tensor>>(tracer_.Find(x));
  if (tensor == nullptr || !IsSmall(x.type())) {
    return tracer_.NotKnown(x, Describe(input));
  }
  std::vector<double> numbers;
  for (int64_t i = 0; i < (*tensor)->size(); ++i) {
    numbers.push_back(
        std::bit_cast<double>(Encode((*tensor)->Get(i), DType::kF64)));
  }
  return numbers;
}

absl::StatusOr<Expr> Call::Size(int input) const {
  return Only(Sizes(input), Describe(input));
}

absl::StatusOr<int64_t> Call::Integer(int input) const {
  return Only(Integers(input), Describe(input));
}

absl::StatusOr<double> Call::Number(int input) const {
  return Only(Numbers(input), Describe(input));
}

int64_t Call::Int(std::string_view name, std::optional<int64_t> fallback) {
  if (const auto* value = Find<int64_t>(name)) return *value;
  if (!fallback) Refuse(name, "is missing");
  return fallback.value_or(0);
}

int64_t Call::Count(std::string_view name, std::optional<int64_t> fallback) {
  const int64_t count = Int(name, fallback);
  if (count >= 1 && std::in_range<int32_t>(count)) return count;
  Refuse(name, absl::StrCat("cannot be ", count));
  return 1;
}

bool Call::Flag(std::string_view name, bool fallback) {
  return Int(name, fallback) != 0;
}

double Call::Float(std::string_view name, float fallback) {
  const auto* value = Find<double>(name);
  return value ? *value : fallback;
}

std::vector<int64_t> Call::Ints(std::string_view name,
                                std::vector<int64_t> fallback) {
  if (const auto* value = Find<std::vector<int64_t>>(name)) return *value;
  return fallback;
}

std::span<const double> Call::Floats(std::string_view name) {
  const auto* list = Find<std::vector<double>>(name);
  return list ? *list : std::span<const double>();
}

std::string_view Call::Choice(std::string_view name,
                              std::initializer_list<std::string_view> choices) {
  if (const auto* value = Find<std::string>(name)) {
    if (std::ranges::count(choices, *value) > 0) return *value;
    Refuse(name, absl::StrCat("must be one of ", absl::StrJoin(choices, ", "),
                              ", not ", Quote(*value)));
  }
  return *choices.begin();
}

DType Call::Type(std::string_view name, std::optional<DType> fallback) {
  const int64_t number =
      Int(name, fallback ? std::optional<int64_t>(0) : std::nullopt);
  if (number == 0 && fallback) return *fallback;
  const absl::StatusOr<DType> dtype = ElementType(number);
  tracer_.Fail(dtype.status());
  return dtype.value_or(DType::kF32);
}

absl::StatusOr<std::optional<std::vector<int64_t>>> Call::AttributeOrInput(
    std::string_view name, int input, int64_t since) {
  if (Has(input) && opset_ < since) {
    return Invalid(Quote(name), " is not an input before opset ", since);
  }
  if (Has(input)) return Integers(input);
  const auto* list =
      opset_ < since ? Find<std::vector<int64_t>>(name) : nullptr;
  if (list == nullptr) return std::nullopt;
  return *list;
}

const TensorType* Call::Declared(int output) const {
  if (!Wants(output)) return nullptr;
  const auto port =
      std::ranges::find(ports_, step_.outputs[output], &Port::name);
  return port != ports_.end() && port->type.ok() ? &*port->type : nullptr;
}

absl::StatusOr<const Body*> Call::Subgraph(std::string_view name) {
  const auto* body = Find<std::shared_ptr<const Body>>(name);
  if (body == nullptr)
    return Invalid("the attribute ", Quote(name), " is missing");
  return body->get();
}

absl::StatusOr<std::vector<Var>> Call::Inline(const Body& body,
                                              const Items& inputs) const {
  FERRITE_ASSIGN_OR_RETURN(const Items outputs, Inline(body, inputs, tracer_));
  return AsTensors(outputs);
}

absl::Status Call::CheckAllRead() const {
  for (const auto& [name, setting] : step_.settings) {
    if (!read_->contains(&setting)) {
      return Unsupported("the attribute ", Quote(name),
                         " is not supported in opset ", opset_);
    }
  }
  return absl::OkStatus();
}

const Setting* Call::Read(std::string_view name) {
  const auto found = step_.settings.find(name);
  if (found == step_.settings.end()) return nullptr;
  read_->insert(&found->second);
  return &found->second;
}

void Call::Refuse(std::string_view name, std::string_view reason) {
  tracer_.Fail(Invalid("the attribute ", Quote(name), " ", reason));
}

std::string Call::Describe(int input) const {
  return absl::StrCat("input ", input,
                      Has(input) ? " (" + Quote(Stem(input)) + ")" : "");
}

absl::StatusOr<std::vector<Var>> AsTensors(std::span<const Item> items) {
  std::vector<Var> tensors;
  for (const Item& item : items) {
    if (!std::holds_alternative<Var>(item))
      return Unsupported(
          "a sequence or an optional value whose structure is not static is "
          "not supported");
    tensors.push_back(std::get<Var>(item));
  }
  return tensors;
}

Var Stack(std::vector<Var> slices, int axis) {
  for (Var& slice : slices) slice = slice.Unsqueeze(axis);
  return slices[0].tracer().Concat(slices, axis);
}

absl::StatusOr<int> Axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    return Invalid("axis ", axis, " is out of range for rank ", rank);
  }
  return axis < 0 ? axis + rank : axis;
}

absl::StatusOr<std::vector<int>> Axes(std::span<const int64_t> axes, int rank) {
  std::vector<int> result;
  for (const int64_t given : axes) {
    FERRITE_ASSIGN_OR_RETURN(const int axis, Axis(given, rank));
    if (std::ranges::count(result, axis) > 0) {
      return Invalid("axis ", axis, " is listed twice");
    }
    result.push_back(axis);
  }
  return result;
}

std::vector<int64_t> FirstAxes(int count) {
  std::vector<int64_t> axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

int64_t Truncated(double number) { return Encode(number, DType::kI64); }

absl::Status CheckRank(Var x, std::string_view what, int least, int most) {
  if (x.rank() >= least && x.rank() <= most) return absl::OkStatus();
  return Invalid(what, " must have rank ", least,
                 most == least      ? ""
                 : most == kMaxRank ? " or more"
                                    : absl::StrCat(" to ", most),
                 ", not ", x.rank());
}

}  // namespace ferrite::onnx
