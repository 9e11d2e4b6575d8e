// The language in which operators are defined.
//
//   absl::StatusOr<Results> LeakyRelu(Call& call) {
//     const Var x = call[0];
//     return Select(x > 0, x, x * call.Get<double>("slope"));
//   }
//
// A step that fails gives a placeholder of rank 0, and the failure becomes the
// call's. So a definition checks only what it relies on itself, and indexes
// only the shapes of its operands.

#ifndef FERRITE_IR_CALL_H_
#define FERRITE_IR_CALL_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/emitter.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/size_checker.h"

namespace ferrite {

// A Value that knows its graph, so that it can be written in expressions.
class Var {
 public:
  Var(Emitter& emitter, Value value) : emitter_(&emitter), value_(value) {}
  operator Value() const { return value_; }  // NOLINT(*-explicit-*)

  TensorType type() const { return emitter_->type(value_); }
  DType dtype() const { return emitter_->type(value_).dtype; }
  Shape shape() const { return emitter_->type(value_).shape; }
  int rank() const { return emitter_->type(value_).shape.size(); }
  bool HasShape(const Shape& shape) const {
    return emitter_->type(value_).shape == shape;
  }

  // Applies `op` to this value followed by `others`.
  Var Op(std::string_view op, std::vector<Operand> others = {},
         Attributes attributes = {}) const;

  // These add no node if they would change nothing.
  Var Cast(DType dtype) const;
  Var Reshape(const Shape& shape) const;
  Var Broadcast(const Shape& shape) const;

  // With leading axes of extent 1, up to `rank`.
  Var WithRank(int rank) const;

  Var operator-() const { return Op("neg"); }
  Var operator+(const Operand& other) const { return Op("add", {other}); }
  Var operator-(const Operand& other) const { return Op("sub", {other}); }
  Var operator*(const Operand& other) const { return Op("mul", {other}); }
  Var operator/(const Operand& other) const { return Op("div", {other}); }
  Var operator&(const Operand& other) const { return Op("and", {other}); }
  Var operator|(const Operand& other) const { return Op("or", {other}); }
  Var operator^(const Operand& other) const { return Op("xor", {other}); }
  Var operator<<(int count) const { return Op("shift_left", {count}); }
  Var operator>>(int count) const { return Op("shift_right", {count}); }
  Var operator<(const Operand& other) const { return Op("lt", {other}); }
  Var operator>(const Operand& other) const { return Op("gt", {other}); }
  friend Var operator-(double a, Var b) { return b.Emit("sub", {a, b}); }
  friend Var operator/(double a, Var b) { return b.Emit("div", {a, b}); }

 private:
  Var Emit(std::string_view op, std::vector<Operand> operands,
           Attributes attributes = {}) const;

  Emitter* emitter_;
  Value value_;
};

inline Var Select(Var condition, const Operand& a, const Operand& b) {
  return condition.Op("select", {a, b});
}

struct Results {
  Results(Var var) : vars({var}) {}  // NOLINT(*-explicit-*)
  Results(std::initializer_list<Var> list) : vars(list) {}

  std::vector<Var> vars;
};

// One application of an operator, with its arguments checked.
class Call {
 public:
  Call(Emitter& emitter, std::string_view op, std::vector<Operand> operands,
       Attributes attributes)
      : emitter_(emitter),
        op_(op),
        operands_(std::move(operands)),
        attributes_(std::move(attributes)) {}

  int operand_count() const { return operands_.size(); }
  std::vector<Operand>& operands() { return operands_; }
  Attributes& attributes() { return attributes_; }

  // Precondition: the operand is not a weak scalar, as after promotion.
  Var operator[](int i) const {
    return {emitter_, std::get<Value>(operands_[i])};
  }

  bool Has(std::string_view key) const { return attributes_.contains(key); }

  // Preconditions: the attribute is present, with a matching type.
  const Attribute& attribute(std::string_view key) const {
    return attributes_.find(key)->second;
  }
  template <typename T>
  const T& Get(std::string_view key) const {
    return std::get<T>(attribute(key));
  }
  int64_t GetInt(std::string_view key) const {
    return Get<Expr>(key).constant_term();
  }

  // The attribute as axes in [0, rank). A list keeps its order, and may not
  // name an axis twice.
  absl::StatusOr<int> GetAxis(std::string_view key, int rank) const;
  absl::StatusOr<std::vector<int>> GetAxes(std::string_view key,
                                           int rank) const;

  // Applies another operator, which has one result, or two, or any number.
  // After a mistake, TupleOp gives as many as there are operands.
  Var Op(std::string_view op, std::vector<Operand> operands,
         Attributes attributes = {});
  std::pair<Var, Var> PairOp(std::string_view op, std::vector<Operand> operands,
                             Attributes attributes = {});
  Results TupleOp(std::string_view op, std::vector<Operand> operands,
                  Attributes attributes = {});

  // For primitives: the call as it now stands, as a node without results, and
  // the way to add that node once it has them.
  Node AsNode(Primitive primitive) const;
  absl::StatusOr<Results> Add(Node node);
  absl::StatusOr<Results> Add(Primitive primitive, TensorType result);

  // Entry `position` of the attribute `defines`, which gets a name from `stem`
  // if it ends there. The size is not declared by that.
  Expr NewSize(size_t position, std::string_view stem);

  Emitter& emitter() { return emitter_; }
  SizeChecker& sizes() { return emitter_.sizes(); }

  // The first failure of any step so far.
  const absl::Status& status() const { return emitter_.status(); }

 private:
  Emitter& emitter_;
  std::string_view op_;
  std::vector<Operand> operands_;
  Attributes attributes_;
};

// Axes as the value of an attribute.
inline std::vector<Expr> AsList(const std::vector<int>& axes) {
  return {axes.begin(), axes.end()};
}

}  // namespace ferrite

#endif  // FERRITE_IR_CALL_H_
