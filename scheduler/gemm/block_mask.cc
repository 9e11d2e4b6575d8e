#include "ferrite/scheduler/gemm/block_mask.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/masks.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

// True if `index` counts along `loop`, perhaps over and over in whole blocks.
bool IsPositionIn(const Expr& index, int loop, int64_t block) {
  const Atom* atom = index.AsAtom();
  const bool repeats = atom != nullptr && atom->kind == Atom::Kind::kMod &&
                       ExactDiv(atom->rhs, block);
  return (repeats ? atom->lhs : index) == Expr::Variable(loop);
}

// The length of the blocks along `loop` within which `index` is the same: 0 if
// it is so all along.
int64_t BlockLength(const Expr& index, int loop) {
  int64_t length = 0;
  for (const Term& term : index.terms()) {
    for (const auto& atom : term.factors) {
      const int64_t block = atom->kind == Atom::Kind::kFloorDiv
                                ? atom->rhs.AsConstant().value_or(0)
                                : 0;
      const int64_t own = atom->is_leaf() ? FromAtom(atom).HasVariable(loop)
                          : block > 0 && IsPositionIn(atom->lhs, loop, block)
                              ? block
                              : std::gcd(BlockLength(atom->lhs, loop),
                                         BlockLength(atom->rhs, loop));
      length = std::gcd(length, own);
    }
  }
  return length;
}

}  // namespace

std::vector<int64_t> BlockLengths(const Nest& nest, int loop) {
  std::vector<int64_t> lengths;
  for (const Instruction& step : nest.body) {
    int64_t length = BlockLength(step.index, loop);
    step.ForEachInput(
        [&](int input) { length = std::gcd(length, lengths[input]); });
    lengths.push_back(length);
  }
  return lengths;
}

void AddBlockMask(AttentionKernel& draft, const Nest& nest,
                  const ScheduleContext& context) {
  NestBuilder builder(nest.loops);
  std::vector<int> copies, shown;
  builder.Append(nest, {}, [&](int, Instruction copy) {
    const bool is_needed = !copy.has_effect() && copy.opcode != Opcode::kAttend;
    return copies.emplace_back(is_needed ? builder.Add(std::move(copy))
                                         : kNone);
  });
  const auto condition = [&](int value, bool hidden) {
    shown.push_back(hidden ? builder.Apply(PointwiseOp::kNot, {value}) : value);
    return value;
  };
  const auto term = [&](int value) {
    // A bias that is computed seldom hides anything, and may take long.
    if (builder[value].opcode != Opcode::kLoad) return;
    const int wide = builder.Cast(value, ComputeType(builder[value].type));
    shown.push_back(
        builder.Apply(PointwiseOp::kNe,
                      {wide, builder.Constant(-HUGE_VAL, builder[wide].type)}));
  };
  VisitMasks(builder, copies[YieldedBy(nest, Role::kScores)],
             {condition, term});

  const Nest all = {nest.loops, builder.body()};
  const std::vector<bool> follows_dot = Follows(
      all, [](const Instruction& step) { return step.opcode == Opcode::kDot; });
  const std::vector<int64_t> rows = BlockLengths(all, kMLoop),
                             keys = BlockLengths(all, kKLoop);
  std::erase_if(
      shown, [&](int value) { return follows_dot[value] || keys[value] == 0; });
  const auto is_fine = [&](int value) {
    return keys[value] % kPanelWidth != 0;
  };
  if (!std::ranges::all_of(shown, is_fine)) std::erase_if(shown, is_fine);
  if (shown.empty()) return;

  int visible = kNone;
  draft.mask_block = {0, 0};
  for (const int value : shown) {
    visible = builder.Both(visible, value);
    draft.mask_block = {std::gcd(draft.mask_block[0], rows[value]),
                        std::gcd(draft.mask_block[1], keys[value])};
  }
  if (draft.mask_block[0] == 0) draft.mask_block[0] = kEndlessRun;
  const int mask = builder.Apply(PointwiseOp::kSelect,
                                 {visible, builder.Constant(0.0, DType::kF32),
                                  builder.Constant(-HUGE_VAL, DType::kF32)});
  builder.Add({.opcode = Opcode::kAttend, .operands = {mask, mask}});
  draft.callbacks.push_back(MakeCallback({nest.loops, builder.body()},
                                         Role::kScores, kPanelWidth, context));
  draft.callbacks.back().role = Role::kMask;
}

}  // namespace ferrite
