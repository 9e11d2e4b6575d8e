// One use of an ONNX operator, as the function that translates it sees it.
//
// An accessor that returns no status reports a mistake to the tracer, and gives
// a harmless value. An attribute that the translation never asks for is
// refused, so none can be overlooked in silence.

#ifndef FERRITE_FRONTENDS_ONNX_CALL_H_
#define FERRITE_FRONTENDS_ONNX_CALL_H_

#include <cstdint>
#include <initializer_list>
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

// An input that is left out is empty.
using Inputs = std::vector<std::optional<Var>>;

// What an operator gives. It may be more than the model asks for.
struct Results {
  Results(Var only) : vars{only} {}  // NOLINT(*-explicit-*)
  Results(std::vector<Var> all)      // NOLINT(*-explicit-*)
      : vars(std::move(all)) {}
  Results(std::initializer_list<Var> all) : vars(all) {}

  std::vector<Var> vars;
};

class Call {
 public:
  // Translates a branch or a loop's body, where the call stands.
  using Inliner = absl::FunctionRef<absl::StatusOr<std::vector<Var>>(
      const Body&, const Inputs&)>;

  // All but `inputs` must outlive the call. `ports` are its body's outputs.
  Call(Tracer& tracer, const Step& step, Inputs inputs, int64_t opset,
       Inliner inliner, std::span<const Port> ports = {})
      : tracer_(tracer),
        step_(step),
        inputs_(std::move(inputs)),
        opset_(opset),
        inliner_(inliner),
        ports_(ports) {}

  Tracer& tracer() const { return tracer_; }
  int64_t opset() const { return opset_; }

  int input_count() const { return inputs_.size(); }
  bool Has(int input) const { return input < input_count() && inputs_[input]; }
  Var operator[](int input) const;

  int output_count() const { return step_.outputs.size(); }
  bool Wants(int output) const {
    return output < output_count() && !step_.outputs[output].empty();
  }

  // The type that the model declares for an output, if it returns that; or
  // null.
  const TensorType* Declared(int output) const;

  // The elements of an input, which must be known on import. Only sizes may be
  // symbolic.
  absl::StatusOr<std::vector<Expr>> Sizes(int input) const;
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

  absl::StatusOr<std::vector<Var>> Inline(const Body& body,
                                          const Inputs& inputs) const {
    return inliner_(body, inputs);
  }

  // Fails if the model gives an attribute that has not been asked for.
  absl::Status CheckAllRead() const;

 private:
  const Setting* Read(std::string_view name);
  void Refuse(std::string_view name, std::string_view reason);
  std::string Describe(int input) const;

  Tracer& tracer_;
  const Step& step_;
  Inputs inputs_;
  int64_t opset_;
  Inliner inliner_;
  std::span<const Port> ports_;
  std::set<const Setting*> read_;
};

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
