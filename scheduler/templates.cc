#include "ferrite/scheduler/templates.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/access_pattern.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/contraction.h"
#include "ferrite/scheduler/gpu_template_tiling.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/key_limit.h"
#include "ferrite/scheduler/key_parts.h"
#include "ferrite/scheduler/library_product.h"
#include "ferrite/scheduler/loop_normalization.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/packing.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/slots.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/template_tiling.h"

namespace ferrite {
namespace {

// An operand that so many tiles would each collect lane by lane is laid out
// first.
constexpr int64_t kMostCollections = 4;

bool IsUniform(const Slot& slot, int value) {
  return value == kNone || !slot.code.body[value].varies;
}

bool IsDirectOnCpu(const Slot& slot, SlotName name,
                   std::span<const Buffer> buffers) {
  const Statement* load = YieldedLoad(slot);
  if (load == nullptr || load->mask != kNone || load->offset != kNone ||
      std::ranges::count(slot.code.body, Opcode::kCheck, &Statement::opcode) >
          0)
    return false;
  if (name == kLeft)
    return IsAffine(load->index - OriginOf(*load)) && !slot.flipped &&
           load->lane_stride == 1;
  const std::vector<Expr>& extents = slot.code.loops.extents;
  const Buffer& buffer = buffers[load->buffer];
  // Whole panels are read, so the last must have been padded.
  return slot.flipped && buffer.kind == Buffer::Kind::kConstant &&
         buffer.type.shape.size() == 4 &&
         buffer.type.shape.back() == kPanelWidth &&
         buffer.type.shape[2] == extents[1] &&
         load->index.constant_term() == 0 &&
         load->index ==
             slot.code.loops.ranges().Simplify(PanelAddress(
                 load->index.HasVariable(0) ? Expr::Variable(0) : 0,
                 Expr::Variable(2), Expr::Variable(1), extents[2], extents[1]));
}

bool IsDirectOnGpu(const Slot& slot) {
  const Statement* load = YieldedLoad(slot);
  return load != nullptr && load->lane_stride == 1 &&
         load->alignment == slot.code.tiling.lanes &&
         IsUniform(slot, load->mask) && IsUniform(slot, load->offset);
}

Kernel Draft(Nest nest, std::span<const Buffer> buffers,
             const ScheduleContext& context) {
  Kernel kernel = {
      .routine = Routine::kTemplate, .loops = nest.loops, .form = FormOf(nest)};
  const bool attends = kernel.form == Form::kAttention;
  if (attends && nest.body[FindAttend(nest)].bits == kWeightedSum) {
    std::tie(kernel.key_start, kernel.key_limit) = FindNonzeroKeys(nest);
  } else if (attends) {
    kernel.key_limit = ExtractKeyLimit(nest);
  }
  const int last = !attends                      ? kResult
                   : FindOtherDot(nest) == kNone ? kScores
                                                 : kOtherKeys;
  for (int i = 0; i <= last; ++i) {
    const auto name = static_cast<SlotName>(i);
    Slot& slot = kernel.slots.emplace_back(MakeSlot(nest, name, context));
    if (name == kScores)
      slot.direct = context.target.device != Device::kCpu &&
                    !kernel.key_start && ScaleOf(slot);
    if (name == kResult || name == kScores) continue;
    slot.direct = context.target.device == Device::kCpu
                      ? !attends && IsDirectOnCpu(slot, name, buffers)
                      : IsDirectOnGpu(slot);
  }
  return kernel;
}

// The depth follows the layout of the operand that costs most to collect.
Nest FlattenProduct(const Nest& nest, std::span<const Buffer> buffers,
                    const ScheduleContext& context) {
  Roles roles = AssignRoles(nest, context.target);
  std::vector<AccessPattern> accesses = AccessPatterns(nest, context);
  std::erase_if(accesses, [&](const AccessPattern& access) {
    return buffers[nest.body[access.value].buffer].kind ==
           Buffer::Kind::kConstant;
  });
  // A masked operand is a convolution's input, which is too large to lay out
  // anew.
  for (AccessPattern& access : accesses) {
    if (nest.body[access.value].mask != kNone &&
        context.target.device != Device::kCpu)
      access.bytes *= 1e6;
  }
  SortByStride(accesses, roles[kDepthLoop]);
  return Flatten(nest, roles);
}

bool HasConstantOperand(const Nest& nest, SlotName name,
                        std::span<const Buffer> buffers,
                        const ScheduleContext& context) {
  return context.target.device == Device::kCpu &&
         IsMadeOfConstants(nest, YieldedBy(nest, name), buffers);
}

bool IsWorthStaging(const Kernel& kernel, SlotName name,
                    const ScheduleContext& context) {
  const Slot& slot = kernel.slots[name];
  const int own = LoopsOfSlot(Form::kProduct, name)[0];
  const int other = kRowLoop + kColumnLoop - own;
  const std::vector<Expr>& extents = kernel.loops.extents;
  const bool is_slow =
      context.target.device == Device::kCpu
          ? IsScattered(slot)
          : !slot.direct && (YieldedLoad(slot) != nullptr || IsScattered(slot));
  return is_slow &&
         context.Hint(extents[own]) <= context.Hint(extents[other]) &&
         context.Hint(extents[other]) >
             kMostCollections * kernel.tiling.TileAlong(other);
}

Nest ChooseSides(const Nest& nest, std::span<const Buffer> buffers,
                 const ScheduleContext& context) {
  Nest plain = FlattenProduct(nest, buffers, context);
  if (HasConstantOperand(plain, kRight, buffers, context)) return plain;
  Nest exchanged = FlattenProduct(Exchanged(nest), buffers, context);
  if (HasConstantOperand(exchanged, kRight, buffers, context)) return exchanged;
  const auto cycles = [&](const Nest& flat) {
    Kernel kernel = DraftTemplate(flat, buffers, context);
    for (const SlotName name : {kLeft, kRight}) {
      kernel.slots[name].direct |= context.target.device != Device::kCpu &&
                                   IsWorthStaging(kernel, name, context);
    }
    const auto [tiling, estimate] = TileTemplate(kernel, context);
    const bool disobeys =
        context.options.product == ForcedProduct::kPipelined &&
        tiling.lasting_blocks == 0;
    return disobeys ? HUGE_VAL : estimate;
  };
  return cycles(exchanged) < cycles(plain) ? exchanged : plain;
}

std::vector<Nest> ArrangeAttention(const Nest& nest, NestProgram& program,
                                   const ScheduleContext& context) {
  const auto flat = [&](const Nest& whole) {
    return Flatten(whole, AssignRoles(whole, context.target));
  };
  const int64_t parts = PartsOfKeys(nest, context);
  if (parts == 1) return {flat(nest)};
  auto [attention, merge] = CutKeys(nest, parts, program, context.target);
  return {flat(attention), NormalizeLoops(std::move(merge), context)};
}

}  // namespace

std::vector<Nest> ArrangeContraction(const Nest& nest, NestProgram& program,
                                     ConstantPacker& packer,
                                     const ScheduleContext& context) {
  if (FormOf(nest) == Form::kAttention)
    return ArrangeAttention(nest, program, context);
  Nest flat = ChooseSides(nest, program.buffers, context);
  if (context.target.device == Device::kCpu) flat = packer.Pack(flat);
  Kernel kernel = DraftTemplate(flat, program.buffers, context);
  const bool by_library = PrefersLibrary(kernel, context);
  std::vector<Nest> nests;
  for (const SlotName name : {kLeft, kRight}) {
    if (by_library ? !SuitsLibrary(kernel, name)
                   : IsWorthStaging(kernel, name, context))
      nests.push_back(
          NormalizeLoops(StageOperand(flat, name, program), context));
  }
  int64_t parts = 1;
  if (!by_library && context.target.device != Device::kCpu) {
    // Staging has changed the slots.
    if (!nests.empty()) kernel = DraftTemplate(flat, program.buffers, context);
    parts = PartsOfDepth(kernel, context);
  }
  std::optional<Nest> rest;
  if (parts > 1 || (by_library && !SuitsLibrary(kernel, kResult)))
    rest = NormalizeLoops(StageSums(flat, parts, program), context);
  nests.push_back(std::move(flat));
  if (rest) nests.push_back(*std::move(rest));
  return nests;
}

std::optional<Expr> RowsThatMayBeFew(const Nest& nest,
                                     std::span<const Buffer> buffers,
                                     const ScheduleContext& context) {
  // Packed constants serve any number of rows, and a variant would need a
  // second copy.
  if (FormOf(nest) != Form::kProduct || !context.options.size_variants ||
      context.options.product != ForcedProduct::kAuto ||
      HasConstantOperand(nest, kLeft, buffers, context) ||
      HasConstantOperand(nest, kRight, buffers, context))
    return std::nullopt;
  const Roles roles = AssignRoles(nest, context.target);
  for (const int role : {kRowLoop, kColumnLoop}) {
    Expr rows = ExtentOf(nest, roles[role]);
    SizeBindings ones;
    rows.ForEachLeaf([&](const Atom& leaf) { ones[leaf.name] = 1; });
    if (!ones.empty() && rows.Evaluate(ones) == 1) return rows;
  }
  return std::nullopt;
}

Kernel DraftTemplate(Nest nest, std::span<const Buffer> buffers,
                     const ScheduleContext& context) {
  Kernel kernel = Draft(std::move(nest), buffers, context);
  kernel.tiling = TileTemplate(kernel, context).tiling;
  return kernel;
}

}  // namespace ferrite
