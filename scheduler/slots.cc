#include "ferrite/scheduler/slots.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/contraction.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_builder.h"
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/vectorization.h"

namespace ferrite {
namespace {

// What fetching or storing lane by lane adds to a vector's cost.
constexpr int kScatteredCost = 24;
// A GPU's thread holds this many neighbouring scores or results of attention.
constexpr int kFragmentLanes = 2;

// The type in which a template takes operands of `type`.
DType OperandType(DType type, Device device) {
  if (device == Device::kCpu || !IsFloat(type)) return AccumulatorType(type);
  // Tensor cores take these, which hold every float of 8 bits too.
  return ByteSize(type) == 1 ? DType::kBF16 : type;
}

int LanesOf(const Nest& nest, SlotName name, const Target& target) {
  if (target.device == Device::kCpu) return kPanelWidth;
  if (FormOf(nest) == Form::kAttention && (name == kResult || name == kScores))
    return kFragmentLanes;
  return target.vector_bytes /
         ByteSize(OperandType(nest.body[YieldedBy(nest, kLeft)].type,
                              target.device));
}

// The slot that has an effect which depends on these loops, and perhaps on a
// dot.
SlotName OwnerOf(const Nest& nest, LoopSet depends, bool follows_dot) {
  if ((depends & nest.loops.reduced_set()) == 0) return kResult;
  if (follows_dot) return kScores;
  for (const SlotName name : {kLeft, kRight, kKeys}) {
    const auto [first, second] = LoopsOfSlot(FormOf(nest), name);
    if ((depends & ~(Only(kBatchLoop) | Only(first) | Only(second))) == 0)
      return name;
  }
  return kScores;
}

Nest SlotNest(const Nest& nest, SlotName name, bool flipped, Device device) {
  auto [first, second] = LoopsOfSlot(FormOf(nest), name);
  if (flipped) std::swap(first, second);
  const std::vector<Expr>& extents = nest.loops.extents;
  NestBuilder builder(
      {{extents[kBatchLoop], extents[first], extents[second]}, 3});
  std::vector<Expr> variables(extents.size());
  variables[kBatchLoop] = Expr::Variable(0);
  variables[first] = Expr::Variable(1);
  variables[second] = Expr::Variable(2);

  const std::vector<LoopSet> depends = Dependences(nest);
  const std::vector<bool> follows_dot =
      Follows(nest, [](const Instruction& instruction) {
        return instruction.opcode == Opcode::kDot;
      });
  const int other_dot = FindOtherDot(nest);
  std::vector<int> copies;
  builder.Append(nest, variables, [&](int position, Instruction copy) {
    if (copy.opcode == Opcode::kDot || copy.opcode == Opcode::kAttend)
      copy = {.opcode = Opcode::kGiven,
              .type = copy.type,
              .bits = position == other_dot ? uint64_t{kOtherDot} : copy.bits};
    const bool is_foreign =
        copy.has_effect() &&
        OwnerOf(nest, depends[position], follows_dot[position]) != name;
    return copies.emplace_back(is_foreign ? kNone
                                          : builder.Add(std::move(copy)));
  });
  if (name != kResult) {
    int value = copies[YieldedBy(nest, name)];
    const DType type = builder[value].type;
    if (const DType wanted = OperandType(type, device); wanted != type)
      value = builder.Cast(builder.Cast(value, AccumulatorType(type)), wanted);
    builder.Add({.opcode = Opcode::kYield,
                 .type = builder[value].type,
                 .operands = {value}});
  }
  return std::move(builder).Finish({});
}

// An irregular address is computed in 32 bits if every access stays within
// them.
DType OffsetType(const Nest& nest) {
  std::vector<Expr> extents = nest.loops.extents;
  extents.back() += kPanelWidth;
  const Ranges ranges(std::move(extents));
  const bool fits =
      std::ranges::all_of(nest.body, [&](const Instruction& instruction) {
        const std::optional<Expr> most = ranges.MaxMagnitude(instruction.index);
        return most && most->is_constant() &&
               most->constant_term() < std::numeric_limits<int32_t>::max();
      });
  return fits ? DType::kI32 : DType::kI64;
}

int CountScattered(const Slot& slot) {
  const std::vector<Statement>& body = slot.code.body;
  return std::ranges::count_if(body, [&](const Statement& access) {
    const bool is_indirect =
        access.offset != kNone && body[access.offset].varies;
    return access.is_access() && (is_indirect || (access.lane_stride != 0 &&
                                                  access.lane_stride != 1));
  });
}

Slot Oriented(const Nest& whole, SlotName name, bool flipped,
              const Target& target) {
  const Tiling tiling = {.vector_loop = 2,
                         .lanes = LanesOf(whole, name, target)};
  Nest nest = SlotNest(whole, name, flipped, target.device);
  nest = ExpandIrregularIndices(nest, tiling, OffsetType(nest));
  const int size = nest.body.size();
  return {{.loops = nest.loops,
           .tiling = tiling,
           .body = AnalyzeLanes(nest, tiling, std::vector<Reach>(size)),
           .stages = {{.end = size}}},
          flipped};
}

}  // namespace

std::array<int, 2> LoopsOfSlot(Form form, SlotName name) {
  switch (name) {
    case kLeft:
    case kOtherLeft:
      return {kRowLoop, form == Form::kAttention ? kFeatureLoop : kDepthLoop};
    case kRight:
      return {kColumnLoop, kDepthLoop};
    case kResult:
      return {kRowLoop, kColumnLoop};
    case kKeys:
    case kOtherKeys:
      return {kDepthLoop, kFeatureLoop};
    case kScores:
      break;
  }
  return {kRowLoop, kDepthLoop};
}

int YieldedBy(const Nest& nest, SlotName name) {
  if (FormOf(nest) == Form::kAttention && (name == kScores || name == kRight))
    return nest.body[FindAttend(nest)].operands[name == kRight];
  if (name >= kOtherLeft)
    return nest.body[FindOtherDot(nest)].operands[name == kOtherKeys];
  return nest.body[FindDot(nest)].operands[name != kLeft];
}

Slot MakeSlot(const Nest& nest, SlotName name, const ScheduleContext& context) {
  Slot plain = Oriented(nest, name, /*flipped=*/false, context.target);
  if (FormOf(nest) == Form::kAttention && (name == kResult || name == kScores))
    return plain;
  Slot flipped = Oriented(nest, name, /*flipped=*/true, context.target);
  // Lanes that a short loop leaves idle are paid for all the same.
  const auto cost = [&](const Slot& slot) {
    const int64_t extent = context.Hint(slot.code.loops.extents.back());
    return (1.0 + CostOf(slot)) * RoundUp(extent, slot.code.tiling.lanes) /
           extent;
  };
  return cost(flipped) < cost(plain) ? flipped : plain;
}

bool IsScattered(const Slot& slot) { return CountScattered(slot) > 0; }

int CostOf(const Slot& slot) {
  int cost = kScatteredCost * CountScattered(slot);
  for (const Statement& statement : slot.code.body)
    cost += statement.varies
                ? CostOf(static_cast<const Instruction&>(statement))
                : 0;
  return cost;
}

const Statement* YieldedLoad(const Slot& slot) {
  const std::vector<Statement>& body = slot.code.body;
  if (body.back().opcode != Opcode::kYield) return nullptr;
  const Statement& source = body[body.back().operands[0]];
  return source.opcode == Opcode::kLoad ? &source : nullptr;
}

std::optional<uint32_t> ScaleOf(const Slot& scores) {
  const std::vector<Statement>& body = scores.code.body;
  const Statement& yielded = body[body.back().operands[0]];
  if (yielded.type != DType::kF32) return std::nullopt;
  if (body.size() == 2 && yielded.opcode == Opcode::kGiven)
    return std::bit_cast<uint32_t>(1.0F);
  const auto factor =
      std::ranges::find(body, Opcode::kConstant, &Statement::opcode);
  if (body.size() != 4 || factor == body.end() ||
      yielded.opcode != Opcode::kPointwise || yielded.op != PointwiseOp::kMul ||
      std::ranges::count(body, Opcode::kGiven, &Statement::opcode) != 1)
    return std::nullopt;
  // A greater one could make a score overflow.
  const auto scale = std::bit_cast<float>(static_cast<uint32_t>(factor->bits));
  return scale >= 0x1p-20F && scale <= 1 ? std::optional<uint32_t>(factor->bits)
                                         : std::nullopt;
}

Expr OriginOf(const Statement& access) {
  return access.index - SelectTerms(access.index, [](const Expr& term) {
           return term.HasVariable(1) || term.HasVariable(2);
         });
}

Expr PitchOf(const Statement& access) {
  return Coefficient(access.index - OriginOf(access), 1);
}

bool IsMatrix(const Slot& slot, const Statement& access) {
  const Expr within = access.index - OriginOf(access);
  return access.mask == kNone && access.offset == kNone &&
         access.lane_stride == 1 && IsAffine(within) &&
         !within.HasVariable(0) && PitchOf(access) != 0 &&
         Ranges().ProveNonNegative(PitchOf(access)) &&
         std::ranges::count(slot.code.body, Opcode::kCheck,
                            &Statement::opcode) == 0;
}

std::optional<Expr> MappedPitch(const Slot& slot) {
  const Statement* load = slot.direct ? YieldedLoad(slot) : nullptr;
  return load != nullptr && IsMatrix(slot, *load)
             ? std::optional(PitchOf(*load))
             : std::nullopt;
}

}  // namespace ferrite
