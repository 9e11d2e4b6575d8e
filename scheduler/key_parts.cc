#include "ferrite/scheduler/key_parts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/contraction.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_builder.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

// A GPU's tile has this many rows, and takes as many keys at a time.
constexpr int64_t kTile = 64;
constexpr int64_t kLeastKeysInPart = 256;
// The merge is written out for each.
constexpr int64_t kMostParts = 32;
// Fewer do not pay for it.
constexpr int64_t kLeastParts = 3;
constexpr int64_t kBlocksPerCore = 2;

class KeyCutter {
 public:
  KeyCutter(const Nest& nest, int64_t parts, NestProgram& program,
            const Target& target)
      : nest_(nest),
        loops_(nest.loops),
        keys_(loops_.extents[loops_.parallel]),
        parts_(parts),
        type_(nest.body[FindAttend(nest)].type),
        depends_(Dependences(nest)),
        program_(program) {
    const LoopSet parallel = Only(loops_.parallel) - 1;
    LoopSet columns = 0;
    const Roles roles = AssignRoles(nest, target);
    for (const int loop : roles[kColumnLoop]) columns |= Only(loop);
    for (const Attended which : kSummary) {
      spanned_[which] = which == kWeightedMean ? parallel : parallel & ~columns;
      Shape shape = ExtentsOf(loops_, spanned_[which]);
      shape.insert(shape.begin(), parts);
      buffers_[which] = program.AddTemporary({type_, std::move(shape)});
    }
  }

  // Its first loop counts the parts.
  Nest Parts() const {
    const Expr length = kTile * CeilDiv(keys_, kTile * parts_);
    Loops loops = {loops_.extents, loops_.parallel + 1};
    loops.extents[loops_.parallel] = length;
    loops.extents.insert(loops.extents.begin(), parts_);
    std::vector<Expr> variables = LoopVariables(loops.size());
    variables.erase(variables.begin());
    Expr& key = variables[loops_.parallel];
    key += Expr::Variable(0) * length;

    NestBuilder builder(loops);
    const int exists = builder.NonNegative(keys_ - 1 - key);
    builder.Append(nest_, variables, [&](int value, Instruction copy) {
      const bool is_by_key = (depends_[value] & Only(loops_.parallel)) != 0;
      if (copy.has_effect() && !IsSwept(value)) return kNone;
      if (copy.opcode == Opcode::kLoad && is_by_key)
        copy.mask = builder.Both(copy.mask, exists);
      if (copy.opcode == Opcode::kCheck && is_by_key)
        copy.operands[0] = builder.Both(copy.operands[0], exists);
      if (copy.opcode != Opcode::kAttend) return builder.Add(std::move(copy));
      // What was computed from a key that does not exist could be a NaN.
      for (const int i : {0, 1}) {
        const int none = builder.Constant(i == 0 ? -HUGE_VAL : 0.0,
                                          builder[copy.operands[i]].type);
        copy.operands[i] =
            builder.Apply(Op::kSelect, {exists, copy.operands[i], none});
      }
      for (const Attended which : kSummary) {
        copy.bits = which;
        builder.Store(buffers_[which],
                      Address(which, Expr::Variable(0), variables),
                      builder.Add(copy));
      }
      return kNone;
    });
    return std::move(builder).Finish(nest_.nodes);
  }

  Nest Merge() const {
    NestBuilder builder(
        {ExtentsOf(loops_, ~loops_.reduced_set()), loops_.parallel});
    std::vector<Expr> variables = LoopVariables(loops_.parallel);
    variables.resize(loops_.size());
    const std::array<int, 3> whole = MergeSummaries(builder, variables);
    builder.Append(nest_, variables, [&](int value, Instruction copy) {
      if (copy.opcode == Opcode::kAttend) return whole[copy.bits];
      return copy.has_effect() && IsSwept(value) ? kNone
                                                 : builder.Add(std::move(copy));
    });
    return std::move(builder).Finish(nest_.nodes);
  }

 private:
  static constexpr std::array kSummary = {kWeightedMean, kGreatestScore,
                                          kTotalWeight};

  bool IsSwept(int value) const {
    return (depends_[value] & loops_.reduced_set()) != 0;
  }

  Expr Address(Attended which, const Expr& part,
               std::span<const Expr> variables) const {
    std::vector<Expr> point = {part};
    for (int loop = 0; loop < loops_.parallel; ++loop) {
      if ((spanned_[which] & Only(loop)) != 0) point.push_back(variables[loop]);
    }
    return Dot(point, program_.buffers[buffers_[which]].strides);
  }

  // A part that sees nothing has NaNs for results. That counts only if all do.
  std::array<int, 3> MergeSummaries(NestBuilder& builder,
                                    std::span<const Expr> variables) const {
    const auto load = [&](Attended which, int64_t part) {
      return builder.Load(type_, buffers_[which],
                          Address(which, part, variables));
    };
    const int zero = builder.Constant(0.0, type_),
              lowest = builder.Constant(-HUGE_VAL, type_);
    const auto if_blind = [&](int greatest, int then, int otherwise) {
      return builder.Apply(
          Op::kSelect,
          {builder.Apply(Op::kEq, {greatest, lowest}), then, otherwise});
    };
    int greatest = lowest, total = zero, sum = zero;
    for (int64_t part = 0; part < parts_; ++part)
      greatest =
          builder.Apply(Op::kMax, {greatest, load(kGreatestScore, part)});
    for (int64_t part = 0; part < parts_; ++part) {
      const int own = load(kGreatestScore, part);
      const int scale =
          builder.Apply(Op::kExp, {builder.Apply(Op::kSub, {own, greatest})});
      const int weight =
          builder.Apply(Op::kMul, {load(kTotalWeight, part), scale});
      total = if_blind(own, total, builder.Apply(Op::kAdd, {total, weight}));
      sum = if_blind(
          own, sum,
          builder.Apply(Op::kFma, {weight, load(kWeightedMean, part), sum}));
    }
    total = if_blind(greatest, builder.Constant(std::nan(""), type_), total);
    const auto if_any = [&](int value) {
      return builder.Apply(Op::kSelect,
                           {builder.NonNegative(keys_ - 1), value, zero});
    };
    return {if_any(builder.Apply(Op::kDiv, {sum, total})), greatest,
            if_any(total)};
  }

  const Nest& nest_;
  const Loops& loops_;
  const Expr keys_;
  const int64_t parts_;
  const DType type_;
  const std::vector<LoopSet> depends_;
  const NestProgram& program_;
  // By Attended: where the parts leave it, and for which loops.
  std::array<int, 3> buffers_ = {};
  std::array<LoopSet, 3> spanned_ = {};
};

}  // namespace

int64_t PartsOfKeys(const Nest& nest, const ScheduleContext& context) {
  if (nest.body[FindAttend(nest)].bits == kWeightedSum) return 1;
  if (context.options.product != ForcedProduct::kAuto)
    return context.options.product == ForcedProduct::kSplit ? kLeastParts : 1;
  const Target& target = context.target;
  if (target.device == Device::kCpu) return 1;
  const Roles roles = AssignRoles(nest, target);
  const auto count = [&](int role) {
    return context.Hint(ExtentOf(nest, roles[role]));
  };
  const double tiles =
      static_cast<double>(count(kBatchLoop)) * DivideUp(count(kRowLoop), kTile);
  const int64_t parts =
      std::min({static_cast<int64_t>(kBlocksPerCore * target.cores / tiles),
                count(kDepthLoop) / kLeastKeysInPart, kMostParts});
  return parts < kLeastParts ? 1 : parts;
}

KeyParts CutKeys(const Nest& nest, int64_t parts, NestProgram& program,
                 const Target& target) {
  const KeyCutter cutter(nest, parts, program, target);
  return {cutter.Parts(), cutter.Merge()};
}

}  // namespace ferrite
