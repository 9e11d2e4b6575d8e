// One use of an ONNX operator, as the function that translates it sees it.
//
// An accessor that returns no status reports a mistake to the tracer, and gives
// a harmless value. An attribute that the translation never asks for is
// refused, so none can be overlooked in silence.

#ifndef FERRITE_FRONTENDS_ONNX_CALL_H_
#define FERRITE_FRONTENDS_ONNX_CALL_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"

namespace ferrite::onnx {

// A list of tensors: the slices of `stack` along its first axis, and then
// `items`.
struct Sequence {
  std::optional<Var> stack;
  std::vector<Var> items;
  // In a loop's body: unknown elements come first, so it can only be added to.
  // The number says which of the carried values it is.
  std::optional<int> carried;
};

// What a name stands for. An input that is left out is empty, and so is an
// optional value without an element. One with an element is that element.
using Item = std::variant<std::monostate, Var, Sequence>;
using Items = std::vector<Item>;

// What an operator gives. It may be more than the model asks for.
struct Results {
  // NOLINTBEGIN(*-explicit-*)
  Results(Var only) : items{only} {}
  Results(Sequence only) : items{std::move(only)} {}
  Results(const std::vector<Var>& all) : items(all.begin(), all.end()) {}
  Results(Items all) : items(std::move(all)) {}
  // NOLINTEND(*-explicit-*)
  Results(std::initializer_list<Var> all) : items(all.begin(), all.end()) {}

  // Precondition: it is a tensor.
  Var operator[](int output) const { return std::get<Var>(items[output]); }

  Items items;
};

class Call {
 public:
  // Translates a branch or a loop's body, into the call's graph or a subgraph.
  using Inliner = absl::FunctionRef<absl::StatusOr<Items>(
      const Body&, const Items&, Tracer&)>;

  // All but `inputs` must outlive the call. `ports` are its body's outputs.
  Call(Tracer& tracer, const Step& step, Items inputs, int64_t opset,
       Inliner inliner, std::span<const Port> ports = {})
      : tracer_(tracer),
        step_(step),
        inputs_(std::move(inputs)),
        opset_(opset),
        inliner_(inliner),
        ports_(ports) {}

  // The same call with other inputs, for one operator to be defined by another.
  Call With(Items inputs) const {
    Call other = *this;
    other.inputs_ = std::move(inputs);
    return other;
  }

  Tracer& tracer() const { return tracer_; }
  int64_t opset() const { return opset_; }

  int input_count() const { return inputs_.size(); }
  bool Has(int input) const {
    return input < input_count() &&
           !std::holds_alternative<std::monostate>(inputs_[input]);
  }
  const Items& inputs() const { return inputs_; }
  Var operator[](int input) const;

  int output_count() const { return step_.outputs.size(); }
  bool Wants(int output) const {
    return output < output_count() && !step_.outputs[output].empty();
  }

  // The type that the model declares for an output, if it returns that; or
  // null.
  const TensorType* Declared(int output) const;

  // The elements of an input, which are sizes. One that comes from data fails
  // the call if it is negative.
  absl::StatusOr<std::vector<Expr>> Sizes(int input) const;

  // What to call a size that is read from an input.
  std::string_view Stem(int input) const {
    return input < std::ssize(step_.inputs)
               ? std::string_view(step_.inputs[input])
               : "read";
  }

  // The elements of an input, which must be constants.
  absl::StatusOr<std::vector<int64_t>> Integers(int input) const;
  absl::StatusOr<std::vector<double>> Numbers(int input) const;
  // Likewise, for an input that must have one element.
  absl::StatusOr<Expr> Size(int input) const;
  absl::StatusOr<int64_t> Integer(int input) const;
  absl::StatusOr<double> Number(int input) const;

  // Null if the attribute is absent. T is an alternative of Setting.
  template <typename T>
  const T* Find(std::string_view name) {
    const Setting* setting = Read(name);
    const T* value = std::get_if<T>(setting);
    if (setting != nullptr && value == nullptr) {
      Refuse(name, "has the wrong type");
    }
    return value;
  }

  // Without a `fallback`, the attribute is required.
  int64_t Int(std::string_view name, std::optional<int64_t> fallback = {});
  // An integer in [1, 2^31).
  int64_t Count(std::string_view name, std::optional<int64_t> fallback = {});
  bool Flag(std::string_view name, bool fallback = false);
  double Float(std::string_view name, float fallback);
  std::vector<int64_t> Ints(std::string_view name,
                            std::vector<int64_t> fallback = {});
  std::span<const double> Floats(std::string_view name);
  // One of `choices`, of which the first is the default.
  std::string_view Choice(std::string_view name,
                          std::initializer_list<std::string_view> choices);
  // An element type, by ONNX's number for it.
  DType Type(std::string_view name, std::optional<DType> fallback = {});
  // For an attribute that has no bearing on the results.
  void Ignore(std::string_view name) { Read(name); }

  // A list that was an attribute, and is an input from the opset `since` on.
  // Empty if it is absent.
  absl::StatusOr<std::optional<std::vector<int64_t>>> AttributeOrInput(
      std::string_view name, int input, int64_t since);

  // The attribute `name`, which is a graph.
  absl::StatusOr<const Body*> Subgraph(std::string_view name);

  absl::StatusOr<Items> Inline(const Body& body, const Items& inputs,
                               Tracer& tracer) const {
    return inliner_(body, inputs, tracer);
  }

  // The same in the call's own graph, for a body whose outputs are tensors.
  absl::StatusOr<std::vector<Var>> Inline(const Body& body,
                                          const Items& inputs) const;

  // Fails if the model gives an attribute that has not been asked for.
  absl::Status CheckAllRead() const;

 private:
  const Setting* Read(std::string_view name);
  void Refuse(std::string_view name, std::string_view reason);
  std::string Describe(int input) const;

  Tracer& tracer_;
  const Step& step_;
  Items inputs_;
  int64_t opset_;
  Inliner inliner_;
  std::span<const Port> ports_;
  std::shared_ptr<std::set<const Setting*>> read_ =
      std::make_shared<std::set<const Setting*>>();
};

// Fails unless each is a tensor.
absl::StatusOr<std::vector<Var>> AsTensors(std::span<const Item> items);

// `slices` along a new axis. Precondition: there is one at least.
Var Stack(std::vector<Var> slices, int axis);

// An axis of a tensor of `rank` axes, counted from the front.
absl::StatusOr<int> Axis(int64_t axis, int rank);
// The same for several, which must differ.
absl::StatusOr<std::vector<int>> Axes(std::span<const int64_t> axes, int rank);

// 0, 1, ..., count - 1: what a list of axes is when it is left out.
std::vector<int64_t> FirstAxes(int count);

// `number` without its fraction. It saturates, and NaN gives 0.
int64_t Truncated(double number);

// Fails unless `x`, which is called `what`, has from `least` to `most` axes.
absl::Status CheckRank(Var x, std::string_view what, int least,
                       int most = kMaxRank);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_CALL_H_
