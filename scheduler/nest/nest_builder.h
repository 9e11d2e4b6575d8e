// Writes the body of a nest. Every transformation goes through it, so this is
// the one place where indices are simplified, conditions that the ranges decide
// are folded, common subexpressions are shared and dead code is dropped.

#ifndef FERRITE_SCHEDULER_NEST_NEST_BUILDER_H_
#define FERRITE_SCHEDULER_NEST_NEST_BUILDER_H_

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {

class NestBuilder {
 public:
  // Decides what becomes of an instruction that Append is copying. It gets the
  // instruction's old position, and the instruction with its inputs and index
  // already translated; it returns the new value, or kNone to leave it out.
  using Rewriter = absl::FunctionRef<int(int position, Instruction)>;

  explicit NestBuilder(Loops loops);

  const Loops& loops() const { return loops_; }
  // All so far, whether or not anything will need it.
  const std::vector<Instruction>& body() const { return body_; }
  const Ranges& ranges() const { return ranges_; }
  const Instruction& operator[](int value) const { return body_[value]; }

  // Each returns the value that holds the result, which may be an earlier one.
  int Add(Instruction instruction);
  int Constant(Scalar value, DType type);
  int Index(Expr index, DType type);
  int NonNegative(Expr index);
  int Cast(int value, DType type);
  // Any pointwise operation whose type follows from its operands.
  int Apply(PointwiseOp op, Operands operands);
  int Load(DType type, int buffer, Expr index);
  int Store(int buffer, Expr index, int value);
  int Reduce(Combiner combiner, Operands operands);
  int Result(int reduction, int number);

  // These return a value for each part of a tuple.
  Operands Scan(std::shared_ptr<const ScalarFunction> combine,
                Operands operands);
  Operands Inline(const ScalarFunction& function, Operands arguments);

  // The conjunction of two masks, of which either may be kNone, for true.
  int Both(int a, int b);

  // The value of a bool, if it is a constant.
  std::optional<bool> AsConstantBool(int value) const;

  // Computes `index` as a value of `type`, by integer operations on the largest
  // parts that `direct` can supply. It must supply every lone variable.
  int ExpandIndex(const Expr& index, DType type,
                  absl::FunctionRef<std::optional<int>(const Expr&)> direct);

  // Copies the body of `nest`, with `variables[i]` in place of its variable i.
  // An instruction is left out if one of its inputs was.
  void Append(const Nest& nest, std::span<const Expr> variables,
              Rewriter rewrite);
  void Append(const Nest& nest, std::span<const Expr> variables);

  Nest Finish(std::vector<int> nodes) &&;

 private:
  std::optional<int> Fold(Instruction& instruction);
  std::optional<int> FoldPointwise(const Instruction& instruction);

  Loops loops_;
  Ranges ranges_;
  std::vector<Instruction> body_;
  absl::flat_hash_map<Instruction, int> known_;
  absl::flat_hash_set<Expr> simple_;  // indices that need no more simplifying
};

// `nest` without the values that no effect needs.
Nest WithoutDeadCode(Nest nest);

// `nest` over other loops, with `variables[i]` in place of its variable i.
Nest Remap(const Nest& nest, Loops loops, std::span<const Expr> variables);

// `nest` without its stores to the buffers for which `drop` is true, and
// without what only they needed.
Nest WithoutStores(const Nest& nest, absl::FunctionRef<bool(int)> drop);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_NEST_BUILDER_H_
