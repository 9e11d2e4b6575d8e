#include "ferrite/scheduler/gemm/block_sparsity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/gemm/block_kinds.h"
#include "ferrite/scheduler/gemm/block_mask.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/masks.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

// The loops of a mask.
constexpr int kQueries = 1, kKeys = 2;
// A thread classifies so many blocks at a time.
constexpr int kKindLanes = 8;
// A table pays if the products alone would last so many launches.
constexpr double kLeastLaunches = 8;

// A nest that yields the bool `value`. Empty if that follows from a dot, or is
// the same for all keys.
std::optional<Nest> MaskOf(const NestBuilder& source, int value) {
  const std::vector<Expr>& extents = source.loops().extents;
  NestBuilder builder(
      {{extents[kBatchLoop], extents[kMLoop], extents[kKLoop]}, 3});
  const std::vector<Expr> at = LoopVariables(3);
  int copied = kNone;
  builder.Append({source.loops(), source.body()},
                 std::vector<Expr>{at[0], at[kQueries], 0, at[kKeys], 0},
                 [&](int position, Instruction copy) {
                   if (copy.has_effect() || copy.opcode == Opcode::kDot)
                     return kNone;
                   const int added = builder.Add(std::move(copy));
                   if (position == value) copied = added;
                   return added;
                 });
  if (copied == kNone) return std::nullopt;
  builder.Add(
      {.opcode = Opcode::kYield, .type = DType::kBool, .operands = {copied}});
  Nest mask = std::move(builder).Finish({});
  if ((Dependences(mask).back() & Only(kKeys)) == 0) return std::nullopt;
  return mask;
}

// Takes the conditions that are `wanted` out of the scores. `replace` is given
// their conjunction, and returns a mask to take their place, or kNone. Empty if
// there are none, or if the two sums of a pair have different ones.
std::optional<Nest> SplitScores(
    const Nest& nest, absl::FunctionRef<bool(const Nest& mask)> wanted,
    absl::FunctionRef<int(NestBuilder&, int visible)> replace) {
  NestBuilder builder(nest.loops);
  std::vector<int> taken;
  const auto take = [&](int condition, bool hidden) {
    const int shown = hidden ? builder.Apply(Op::kNot, {condition}) : condition;
    const std::optional<Nest> mask = MaskOf(builder, shown);
    if (!mask || !wanted(*mask)) return condition;
    if (std::ranges::count(taken, shown) == 0) taken.push_back(shown);
    return builder.Constant(!hidden, DType::kBool);
  };
  const auto visit = IsBackToBack(nest) ? VisitZeroingMasks : VisitMasks;
  const double hidden = IsBackToBack(nest) ? 0 : -HUGE_VAL;
  int visible = kNone, replacement = kNone;
  bool splits = true;
  builder.Append(nest, {}, [&](int, Instruction copy) {
    if (copy.opcode != Opcode::kAttend) return builder.Add(std::move(copy));
    taken.clear();
    int& scores = copy.operands[0];
    scores = visit(builder, scores, {take, [](int) {}});
    int own = kNone;
    for (const int shown : taken) own = builder.Both(own, shown);
    splits &=
        own != kNone &&
        (visible == kNone ? MaskOf(builder, own).has_value() : own == visible);
    if (splits && visible == kNone)
      replacement = replace(builder, visible = own);
    if (replacement != kNone)
      scores = builder.Apply(Op::kSelect,
                             {replacement, scores,
                              builder.Constant(hidden, builder[scores].type)});
    return builder.Add(std::move(copy));
  });
  if (!splits) return std::nullopt;
  return std::move(builder).Finish(nest.nodes);
}

// False if the mask is known for blocks, or comes with a table of them.
bool NeedsTable(const Nest& mask) {
  const BlockKinds kinds = ClassifyBlocks(mask);
  return !kinds.is_complete && BuffersOf(kinds.nest, Opcode::kLoad).empty();
}

// Whether a mask shows any of each block, and whether all. Heads that share a
// mask share its table.
class Table {
 public:
  Table(const Nest& mask, NestProgram& program) : mask_(mask) {
    const std::vector<Expr>& extents = mask.loops.extents;
    const LoopSet depends = Dependences(mask).back();
    steps_ = {BlockLengths(mask, kBatchLoop).back(),
              (depends & Only(kQueries)) != 0 ? kMaskBlock : 0, kMaskBlock};
    for (const int loop : {0, 1, 2}) {
      // Without any query, the mask may be of an empty tensor.
      shape_.push_back(steps_[loop] == 0
                           ? Min(extents[loop], 1)
                           : CeilDiv(extents[loop], steps_[loop]));
    }
    for (int& buffer : buffers_)
      buffer = program.AddTemporary({DType::kBool, shape_});
  }

  Nest Reduction() const {
    Loops loops = {shape_, 3};
    loops.extents.insert(loops.extents.end(),
                         {std::max<int64_t>(steps_[kQueries], 1), kMaskBlock});
    const std::vector<Expr> at = LoopVariables(loops.size());
    const std::vector<Expr> point = {steps_[0] * at[0],
                                     steps_[1] * at[1] + at[3],
                                     steps_[2] * at[2] + at[4]};
    NestBuilder builder(loops);
    const auto exists_along = [&](int loop) {
      return steps_[loop] == 0 ? kNone
                               : builder.NonNegative(mask_.loops.extents[loop] -
                                                     1 - point[loop]);
    };
    const int exists =
        builder.Both(exists_along(kQueries), exists_along(kKeys));
    builder.Append(mask_, point, [&](int, Instruction copy) {
      if (copy.opcode == Opcode::kLoad)
        copy.mask = builder.Both(copy.mask, exists);
      if (copy.opcode != Opcode::kYield) return builder.Add(std::move(copy));
      for (const bool is_all : {false, true}) {
        const int shown = builder.Apply(
            Op::kSelect,
            {exists, copy.operands[0], builder.Constant(is_all, DType::kBool)});
        builder.Store(
            buffers_[is_all], Dot(LoopVariables(3), DenseStrides(shape_)),
            builder.Result(
                builder.Reduce(is_all ? Combiner::kMin : Combiner::kMax,
                               {shown}),
                0));
      }
      return kNone;
    });
    return std::move(builder).Finish({});
  }

  // The same as `visible`, in a form that is known for most blocks.
  int Consult(NestBuilder& attention, int visible) const {
    std::vector<Expr> block;
    for (const GemmLoop loop : {kBatchLoop, kMLoop, kKLoop}) {
      const int64_t step = steps_[block.size()];
      block.push_back(step == 0 ? 0 : FloorDiv(Expr::Variable(loop), step));
    }
    const Expr index = Dot(block, DenseStrides(shape_));
    const int any = attention.Load(DType::kBool, buffers_[0], index);
    const int all = attention.Load(DType::kBool, buffers_[1], index);
    return attention.Both(any, attention.Apply(Op::kOr, {all, visible}));
  }

 private:
  const Nest& mask_;
  // How much of each loop one entry covers: 0 for all of it.
  std::array<int64_t, 3> steps_;
  Shape shape_;
  std::array<int, 2> buffers_;
};

bool IsLarge(const Nest& nest, const ScheduleContext& context) {
  if (context.options.gemm != ForcedGemm::kAuto) return true;
  const Target& target = context.target;
  const std::vector<Expr>& extents = nest.loops.extents;
  const double products =
      context.Count(Shape{extents[kBatchLoop], extents[kMLoop], extents[kKLoop],
                          extents[kNLoop] + extents[kFeatureLoop]});
  const int bytes = ByteSize(nest.body[YieldedBy(nest, Role::kValues)].type);
  return context.Hint(extents[kMLoop]) >= kMaskBlock &&
         Microseconds({.cycles = CyclesOfMultiplyAdds(products, bytes, target),
                       .launches = 0},
                      target) > kLeastLaunches * target.launch_microseconds;
}

}  // namespace

Pieces TabulateMask(const Nest& nest, NestProgram& program,
                    const ScheduleContext& context) {
  if (FormOf(nest) != Form::kAttention ||
      !context.gemm_rules->classifies_blocks || !IsLarge(nest, context))
    return {};
  Pieces pieces;
  const auto tabulate = [&](NestBuilder& builder, int visible) {
    const Nest mask = *MaskOf(builder, visible);
    const Table table(mask, program);
    pieces.emplace_back(NormalizeLoops(table.Reduction(), context));
    return table.Consult(builder, visible);
  };
  std::optional<Nest> consulting = SplitScores(nest, NeedsTable, tabulate);
  if (!consulting) return {};
  pieces.emplace_back(*std::move(consulting));
  return pieces;
}

std::vector<Callback> ExtractMask(Nest& nest, const ScheduleContext& context) {
  // A few queries, as in decoding, are left to their key bound.
  if (context.Hint(nest.loops.extents[kMLoop]) < kMaskBlock) return {};
  std::vector<Callback> callbacks;
  const auto extract = [&](NestBuilder& builder, int visible) {
    const Nest mask = *MaskOf(builder, visible);
    const int lanes = context.gemm_rules->lanes(
        Role::kVisible, Form::kAttention, DType::kBool, context.target);
    callbacks = {
        Vectorize(mask, {.role = Role::kVisible, .lanes = lanes}, context),
        Vectorize(ClassifyBlocks(mask).nest,
                  {.role = Role::kBlockKinds, .lanes = kKindLanes}, context)};
    return kNone;
  };
  const auto is_known = [](const Nest& mask) { return !NeedsTable(mask); };
  if (!SplitScores(nest, is_known, [](NestBuilder&, int) { return kNone; }))
    return {};
  std::optional<Nest> rest =
      SplitScores(nest, [](const Nest&) { return true; }, extract);
  if (!rest) return {};
  nest = *std::move(rest);
  return callbacks;
}

}  // namespace ferrite
