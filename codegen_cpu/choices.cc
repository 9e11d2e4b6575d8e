#include "ferrite/codegen_cpu/choices.h"

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu {

bool IsClamp(const Code& code, const Instruction& pointwise) {
  if (!IsFloat(pointwise.type) ||
      (pointwise.op != PointwiseOp::kMax && pointwise.op != PointwiseOp::kMin))
    return false;
  const Statement& bound = code.body[pointwise.operands[1]];
  return bound.opcode == Opcode::kConstant &&
         !std::isnan(std::get<double>(Decode(bound.bits, bound.type)));
}

bool IsRunningSum(const Instruction& scan) {
  return scan.combine->AsOperation() == PointwiseOp::kAdd && IsFloat(scan.type);
}

bool HasShortStride(const Statement& bound) {
  constexpr int64_t kMostStride = 1 << 20;
  const std::optional<int64_t> stride = bound.lane_stride.AsConstant();
  return stride && std::abs(*stride) <= kMostStride;
}

std::optional<std::vector<int>> BoundsOf(const Code& code, int mask) {
  std::vector<int> bounds;
  // From the last, so that each is visited once.
  std::set<int, std::greater<>> pending = {mask};
  for (const int value : pending) {
    const Statement& statement = code.body[value];
    if (statement.opcode == Opcode::kNonNegative) {
      bounds.push_back(value);
    } else if (statement.opcode == Opcode::kPointwise &&
               statement.op == PointwiseOp::kAnd) {
      pending.insert(statement.operands.begin(), statement.operands.end());
    } else {
      return std::nullopt;
    }
  }
  return bounds;
}

}  // namespace ferrite::cpu
