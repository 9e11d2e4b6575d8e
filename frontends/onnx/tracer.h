// A Builder that folds what it can as it goes, and a handle to its values with
// which to write formulas:
//
//   Var y = (x - x.Op("mean")) * 0.5;
//
// As with Builder, the first mistake is kept. Later operations then give
// scalars, so code that indexes a shape must check its rank, or use Var::dim.

#ifndef FERRITE_FRONTENDS_ONNX_TRACER_H_
#define FERRITE_FRONTENDS_ONNX_TRACER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/frontends/onnx/deduction.h"
#include "ferrite/frontends/onnx/folding.h"
#include "ferrite/frontends/onnx/narrow_type.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {

class Tracer;

class Var {
 public:
  Var(Tracer& tracer, Value value) : tracer_(&tracer), value_(value) {}
  operator Value() const { return value_; }  // NOLINT(*-explicit-*)

  Tracer& tracer() const { return *tracer_; }
  TensorType type() const;
  DType dtype() const { return type().dtype; }
  Shape shape() const { return type().shape; }
  int rank() const { return shape().size(); }
  // A negative axis counts from the end. One out of range is a mistake.
  Expr dim(int axis) const;

  // Applies one of Ferrite's operators to this value and `others`.
  Var Op(std::string_view op, std::vector<Operand> others = {},
         const Attributes& attributes = {}) const;

  // These add nothing to the graph where they would change nothing.
  Var Cast(DType dtype) const;
  Var Reshape(const Shape& shape) const;
  Var Broadcast(const Shape& shape) const;
  Var Permute(const std::vector<int>& axes) const;

  Var Widen() const { return Cast(ComputeType(dtype())); }
  Var MoveAxis(int from, int to) const;
  Var Unsqueeze(int axis) const;
  // The `count` positions from `start` on, which must all exist.
  Var Narrow(int axis, const Expr& start, const Expr& count) const;
  // The slice at one position, without that axis.
  Var At(int axis, const Expr& index) const;
  // The axes of `indices` take the place of `axis`. Negative indices wrap.
  Var Take(int axis, Var indices) const;
  // Each position along `axis`, `count` times in a row.
  Var Repeat(int axis, const Expr& count) const;
  Var Pad(int axis, const Expr& before, const Expr& after,
          const Operand& fill) const;
  // A vector as a tensor of `rank` axes, in which it lies along `axis`.
  Var Along(int axis, int rank) const;

 private:
  Tracer* tracer_;
  Value value_;
};

class Tracer {
 public:
  explicit Tracer(std::string name) : builder_(std::move(name)) {}

  // For a subgraph of `outer`, which must not change until this is finished.
  Tracer(std::string name, Tracer& outer);

  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  // In a subgraph: an input with a name of its own.
  Var Parameter(const TensorType& type) {
    return Input(builder_.NewSize("in").ToString(), type);
  }

  // `var`, which may be of an enclosing graph. It then becomes an input, unless
  // it is known.
  Var Capture(Var var);

  // The values of the outer graph that the last inputs stand for.
  const std::vector<Var>& captured() const { return captured_; }

  // In a loop's body: declares the loop's index, and returns it.
  Expr CountIterations();

  // Ends a subgraph. A mistake within becomes the outer graph's.
  GraphRef Finish(std::span<const Var> outputs);

  Var Input(std::string name, TensorType type);
  Var Constant(std::shared_ptr<const Tensor> data);
  // An i64 tensor of these sizes. Precondition: IsSmall(shape).
  Var Sizes(Formulas sizes, const Shape& shape);
  // `value`, a number or a size, as a tensor.
  Var Full(const Attribute& value, DType dtype, const Shape& shape = {});
  // Each element's coordinate along `axis`.
  Var Iota(const Shape& shape, int axis = 0);
  Var Concat(std::span<const Var> parts, int axis);

  // After a mistake there are as many results as any operator has.
  std::vector<Var> Apply(std::string_view op,
                         const std::vector<Operand>& operands,
                         const Attributes& attributes = {});

  // Conditions on sizes, which are checked at each call if they are not proved.
  void RequireEqual(const Expr& a, const Expr& b, std::string reason);
  void RequireAtMost(const Expr& a, const Expr& b, std::string reason);

  // Notes that `updated` is meant to take the place of `old` in memory, and
  // returns it.
  Var Replaces(Var updated, Var old) {
    replaced_[updated] = FirstVersion(old);
    return updated;
  }
  // What `value` replaces in the end, or itself.
  Value FirstVersion(Value value) const {
    const auto found = replaced_.find(value);
    return found == replaced_.end() ? value : found->second;
  }

  // Null unless the elements are known. Valid for as long as the tracer is.
  const Known* Find(Value value) const;

  // The elements of a tensor of small static shape, where they are whole
  // numbers that follow from sizes.
  std::vector<std::optional<Expr>> Deduce(Var x);

  // The same for integers that must not be negative. Those that do not follow
  // become data sizes, named after `stem`.
  std::vector<Expr> ReadSizes(Var x, std::string_view stem,
                              const std::optional<Expr>& typical = {});

  // A data size that stands for `size`.
  Expr Abbreviate(const Expr& size);

  // NonZero, once for each value, so that its results share their size.
  Var NonZero(Var x);

  bool DependsOnData(const Expr& size) const;

  // Where a model can mean several things, it is imported to suit these sizes.
  void SetExamples(SizeBindings sizes) { examples_ = std::move(sizes); }
  std::optional<int64_t> Example(const Expr& size) const {
    return size.Evaluate(examples_);
  }

  // A key for random values, which differs from one iteration to the next.
  // Without a seed, it also differs from all earlier ones.
  Var RandomKey(const double* seed);

  // Null unless `value` holds elements of a narrow type.
  const NarrowType* NarrowTypeOf(Value value) const {
    return narrow_.contains(value) ? narrow_.at(value) : nullptr;
  }

  // A value of its own that equals `x`, and holds `type`.
  Var AsNarrow(Var x, const NarrowType* type);

  // The error for a value that had to be known. It names the inputs whose
  // elements that depends on, and adds them to needed_inputs().
  absl::Status NotKnown(Value value, std::string_view what);
  const std::set<std::string>& needed_inputs() const { return needed_inputs_; }

  // Keeps `status` if it is the first mistake.
  void Fail(const absl::Status& status);
  absl::Status status() const {
    return status_.ok() ? builder_.status() : status_;
  }

  Builder& builder() { return builder_; }

 private:
  std::optional<std::vector<Known>> TryToFold(std::string_view op,
                                              std::vector<Operand> operands,
                                              const Attributes& attributes);
  Tracer& root() { return outer_ == nullptr ? *this : outer_->root(); }

  // Adds the names of the model's inputs that `value` depends on.
  void FindInputs(Value value, std::set<std::string>& names) const;

  // Adds the plainest nodes that give these elements.
  Var Literal(Known known, const TensorType& type);
  Value Spell(const Formulas& formulas, const TensorType& type);
  Value Spell(const std::shared_ptr<const Tensor>& tensor,
              const TensorType& type);

  Builder builder_;
  Tracer* outer_ = nullptr;
  std::vector<Var> captured_;
  std::map<Value, Var> captures_;  // by the outer value
  std::optional<Expr> iteration_;
  int random_keys_ = 0;
  SizeBindings examples_;
  std::map<Value, Known> known_;
  Deduction deduction_{builder_, known_};
  std::map<Value, Var> non_zeros_;
  std::map<Value, const NarrowType*> narrow_;
  std::map<Value, Value> replaced_;
  std::set<std::string> needed_inputs_;
  absl::Status status_;
};

inline Var Select(Var condition, const Operand& a, const Operand& b) {
  return condition.Op("select", {a, b});
}

// Infix operators, between a Var and a Var, a number or a size.
#define FERRITE_ONNX_INFIX(symbol, op)                  \
  inline Var operator symbol(Var a, const Operand& b) { \
    return a.Op(op, {b});                               \
  }                                                     \
  template <typename Number>                            \
    requires(!std::is_same_v<Number, Var>)              \
  Var operator symbol(const Number& a, Var b) {         \
    return b.tracer().Apply(op, {a, b})[0];             \
  }
FERRITE_ONNX_INFIX(+, "add")
FERRITE_ONNX_INFIX(-, "sub")
FERRITE_ONNX_INFIX(*, "mul")
FERRITE_ONNX_INFIX(/, "div")
FERRITE_ONNX_INFIX(<, "lt")
FERRITE_ONNX_INFIX(<=, "le")
FERRITE_ONNX_INFIX(>, "gt")
FERRITE_ONNX_INFIX(>=, "ge")
FERRITE_ONNX_INFIX(&, "and")
FERRITE_ONNX_INFIX(|, "or")
#undef FERRITE_ONNX_INFIX

// first, first + 1, ..., last - 1.
std::vector<int> AxesFrom(int first, int last);

// A list as one of Ferrite's operators takes it.
template <typename Integer>
std::vector<Expr> AsSizes(const std::vector<Integer>& list) {
  return {list.begin(), list.end()};
}

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_TRACER_H_
