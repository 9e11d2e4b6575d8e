// What the parts of a split row, or the strips of a column, leave to a later
// kernel.

#ifndef FERRITE_SCHEDULER_NEST_PARTIAL_RESULTS_H_
#define FERRITE_SCHEDULER_NEST_PARTIAL_RESULTS_H_

#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/reductions.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {

// The length of run number `run`, when `extent` is cut into runs of `length`.
Expr LengthOfRun(const Expr& extent, const Expr& length, const Expr& run);

// A temporary for each result of each reduction or scan, which its position in
// some body names.
class PartialResults {
 public:
  // The temporaries have `shape`, laid out in `order`.
  PartialResults(NestProgram& program, Shape shape, std::vector<int> order = {})
      : program_(program), shape_(std::move(shape)), order_(std::move(order)) {}

  Expr Address(std::span<const Expr> point) const;

  // Passes over results that are kNone.
  void Store(NestBuilder& builder, int source, std::span<const int> results,
             const Expr& address);
  Operands Load(NestBuilder& builder, int source, const Expr& address,
                int mask = kNone) const;
  Results LoadResults(NestBuilder& builder, int reduction,
                      const Expr& address) const;

 private:
  NestProgram& program_;
  Shape shape_;
  std::vector<int> order_;
  absl::flat_hash_map<int, std::vector<int>> buffers_;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_PARTIAL_RESULTS_H_
