#include "ferrite/scheduler/plan/callback.h"

#include <array>
#include <string_view>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {

std::string_view Name(Role role) {
  constexpr std::string_view kNames[] = {"a",
                                         "b",
                                         "queries",
                                         "keys",
                                         "values",
                                         "other_queries",
                                         "other_keys",
                                         "other_values",
                                         "other_b",
                                         "row_terms",
                                         "a_zero_points",
                                         "b_zero_points",
                                         "a_scales",
                                         "b_scales",
                                         "key_bound",
                                         "mask",
                                         "visible",
                                         "block_kinds",
                                         "scores",
                                         "other_scores",
                                         "epilogue"};
  return kNames[static_cast<int>(role)];
}

std::array<GemmLoop, 2> LoopsOf(Role role) {
  switch (role) {
    case Role::kA:
    case Role::kAScales:
    case Role::kRowTerms:
    case Role::kMask:
    case Role::kVisible:
    case Role::kBlockKinds:
    case Role::kScores:
    case Role::kOtherScores:
      return {kMLoop, kKLoop};
    case Role::kB:
    case Role::kBScales:
    case Role::kOtherB:
    case Role::kValues:
    case Role::kOtherValues:
      return {kNLoop, kKLoop};
    case Role::kQueries:
    case Role::kOtherQueries:
      return {kMLoop, kFeatureLoop};
    case Role::kKeys:
    case Role::kOtherKeys:
      return {kKLoop, kFeatureLoop};
    case Role::kAZeroPoints:
      return {kKLoop, kMLoop};
    case Role::kBZeroPoints:
      return {kKLoop, kNLoop};
    case Role::kKeyBound:
    case Role::kEpilogue:
      break;
  }
  return {kMLoop, kNLoop};
}

const Statement& Yielded(const Callback& callback) {
  return callback.body[callback.body.back().operands[0]];
}

const Statement* YieldedLoad(const Callback& callback) {
  if (callback.role == Role::kEpilogue) return nullptr;
  const Statement& source = Yielded(callback);
  return source.opcode == Opcode::kLoad && !source.loads_nibbles() ? &source
                                                                   : nullptr;
}

const Statement* ConvertedLoad(const Callback& callback) {
  const Statement& source = Yielded(callback);
  if (source.opcode != Opcode::kPointwise || source.op != PointwiseOp::kCast)
    return YieldedLoad(callback);
  const Statement& load = callback.body[source.operands[0]];
  return load.opcode == Opcode::kLoad && !load.loads_nibbles() ? &load
                                                               : nullptr;
}

Expr OriginOf(const Statement& access) {
  return access.index - SelectTerms(access.index, [](const Expr& term) {
           return term.HasVariable(1) || term.HasVariable(2);
         });
}

}  // namespace ferrite
