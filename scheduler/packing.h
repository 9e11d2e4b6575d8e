// Lays the operands or the sums of a flattened product out anew, beside its
// template.

#ifndef FERRITE_SCHEDULER_PACKING_H_
#define FERRITE_SCHEDULER_PACKING_H_

#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {

// Where the right operand's element lies in panels: kPanelWidth neighbouring
// columns, for each step along the depth.
Expr PanelAddress(const Expr& batch, const Expr& column, const Expr& depth,
                  const Expr& columns, const Expr& depths);

// True if the value depends on no buffer but constants, and on some.
bool IsMadeOfConstants(const Nest& nest, int value,
                       std::span<const Buffer> buffers);

// Makes the right operand read its constant matrices from copies in panels.
class ConstantPacker {
 public:
  explicit ConstantPacker(NestProgram& program) : program_(program) {}

  Nest Pack(const Nest& nest);

 private:
  std::optional<int> Packed(const Instruction& load, const Loops& loops);

  NestProgram& program_;
  absl::flat_hash_map<std::tuple<int, Expr, std::vector<Expr>>, int> known_;
};

// Returns a nest that stores an operand in rows along the depth, and makes
// `nest` read it from there.
Nest StageOperand(Nest& nest, SlotName name, NestProgram& program);

// Makes `nest` only store its sums, for each of `parts` equal parts of its
// depth, which become part of its batch. Returns a nest that adds them up and
// does the rest.
Nest StageSums(Nest& nest, int64_t parts, NestProgram& program);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PACKING_H_
