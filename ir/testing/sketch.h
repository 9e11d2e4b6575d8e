// One part of a random program, while it is being drawn.

#ifndef FERRITE_IR_TESTING_SKETCH_H_
#define FERRITE_IR_TESTING_SKETCH_H_

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/random.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/random_program.h"

namespace ferrite {

// Sizes get their values in every call when they are created, so a step can
// tell at once whether it would be valid.
class Sketch {
 public:
  Sketch(uint64_t seed, Builder& builder, std::span<Arguments> calls);
  // For a subgraph. Its new inputs and sizes come from `outer`.
  Sketch(Sketch& outer, Builder& builder);

  // Random choices.
  int64_t Between(int64_t low, int64_t high) {
    return random_.Between(low, high);
  }
  bool Chance(int percent) { return Between(0, 99) < percent; }
  template <typename List>
  auto Pick(const List& list) {
    return std::data(list)[Between(0, std::ssize(list) - 1)];
  }
  template <typename T>
  T Pick(std::initializer_list<T> list) {
    return Pick(std::span(list));
  }
  std::vector<int> PickPermutation(int count);
  DType PickType(Domain domain = Domain::kAny);
  Shape PickShape();
  // Static or symbolic, and at most `limit`.
  Expr PickExtent(int64_t limit);

  // A kept value, most often a recent one.
  Value PickValue();
  // A kept value or a new input, of x's shape or one that broadcasts to it.
  Value PickPartner(Value x);

  // New values with random elements. An input has a random layout.
  Value Input(const TensorType& type);
  Value IndexInput(const TensorType& type, const Expr& low, const Expr& high);
  Value StateInput(const TensorType& type);  // without gaps
  Value Constant(DType dtype, std::vector<int64_t> shape);

  // In a subgraph: an input that stands for a value of the outer graph.
  Value Capture(Value outer);
  const std::vector<Operand>& captured() const { return captured_; }

  // A data size of at most `limit`.
  Expr ReadSize(const Expr& limit);
  // True if `size` has one.
  bool DependsOnData(const Expr& size) const;
  std::string NewName(std::string_view kind);

  // As in Builder.
  std::vector<Value> Apply(std::string_view op,
                           const std::vector<Operand>& operands,
                           Attributes attributes = {});
  Value Call(std::string_view op, const std::vector<Operand>& operands,
             Attributes attributes = {});
  const Node& node(Value x) const { return builder_.graph().nodes[x.node]; }
  DType dtype(Value x) const { return builder_.type(x).dtype; }
  Shape shape(Value x) const { return builder_.type(x).shape; }
  int rank(Value x) const { return std::ssize(shape(x)); }

  Value Cast(Value x, DType type);
  // `x`, cast to some type of `domain` if it has none.
  Value Coerce(Value x, Domain domain);

  // The extremes of `size` over the calls.
  int64_t Least(const Expr& size) const;
  int64_t Most(const Expr& size) const;

  // Offers `x` to later steps and as an output, unless it is too large.
  void Keep(Value x);

  void Overwrite(Value updated, Value input) {
    builder_.Overwrite(NewName("y"), updated, input);
  }

  // For a value whose sizes are not known here.
  void Output(Value x) { builder_.Output(NewName("y"), x); }
  bool is_nested() const { return outer_ != nullptr; }
  // Returns every kept value that nothing uses, and some of the others.
  void AddOutputs();

 private:
  struct Kept {
    Value value;
    bool used = false;
  };

  Sketch& root() { return outer_ == nullptr ? *this : outer_->root(); }
  const Sketch& root() const {
    return outer_ == nullptr ? *this : outer_->root();
  }
  Expr NewSize(absl::FunctionRef<int64_t(const SizeBindings&)> value);
  std::vector<Expr> PickStrides(const Shape& shape);
  Value NewInput(const TensorType& type, const std::vector<Expr>& strides,
                 absl::FunctionRef<void(Tensor&, const SizeBindings&)> fill);
  void FillWithNumbers(Tensor& tensor);

  uint64_t seed_;
  Random random_;
  Builder& builder_;
  std::span<Arguments> calls_;
  int64_t budget_;  // of elements in the first input
  int symbolic_percent_;
  int names_ = 0;
  std::vector<Kept> kept_;
  Sketch* outer_ = nullptr;
  std::vector<Operand> captured_;
  // In the root: the sizes of this part in each call, data sizes too.
  std::vector<SizeBindings> sizes_{calls_.size()};
};

}  // namespace ferrite

#endif  // FERRITE_IR_TESTING_SKETCH_H_
