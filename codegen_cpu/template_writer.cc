#include "ferrite/codegen_cpu/template_writer.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen/spelling.h"
#include "ferrite/codegen_cpu/placement.h"
#include "ferrite/codegen_cpu/scratch.h"
#include "ferrite/codegen_cpu/statement_speller.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/slots.h"

namespace ferrite::cpu {
namespace {

using absl::StrCat;

// Each of a template's arrays is a product of two of its tile's extents, none
// of which is padded by more than this.
constexpr int64_t kPadding = 64;

void WriteDirect(const Slot& slot, std::string_view name, SourceWriter& out) {
  const Statement& load = *YieldedLoad(slot);
  out.Open("const Direct ", name, "{", BufferName(load.buffer),
           ", [&](int64_t i0, int64_t i1, int64_t i2)");
  out.Line("return ", SpellIndex(load.index, slot.code.loops.ranges()), ";");
  out.Close("};");
}

// If `is_ragged`, runs may end anywhere.
void WriteComputed(const Slot& slot, std::string_view name, bool is_ragged,
                   SourceWriter& out) {
  const Kernel& code = slot.code;
  const std::vector<StageNest> nests = PlaceStatements(code);
  const Scratch scratch(code, nests);
  const StatementSpeller spell(code, scratch);
  out.Line("const auto ", name, " = Computed<", slot.flipped ? "true" : "false",
           ">([&](int64_t i0, int64_t i1,");
  out.Open("    int64_t begin, int64_t end, auto port) FERRITE_LAMBDA");
  for (const int value : nests[0].levels[0])
    out.Line(spell.Spell(value, false));
  int multiple = is_ragged ? 1 : kPanelWidth;
  while (!ExactDiv(code.loops.extents.back(), multiple)) multiple /= 2;
  out.Open("ForEachVector<kPanel / kLanes, ", multiple,
           ">(begin, end, [&](int64_t i2, auto at) FERRITE_LAMBDA");
  for (const int value : nests[0].levels[1]) out.Line(spell.Spell(value, true));
  out.Close(");");
  out.Close(");");
}

// True if `value` is an integer of 8 bits, perhaps less a zero point.
bool IsQuantized(const Slot& slot, int value, bool may_subtract = true) {
  const Statement& statement = slot.code.body[value];
  if (!IsInteger(statement.type)) return false;
  if (ByteSize(statement.type) == 1) return true;
  if (statement.opcode == Opcode::kConstant) return statement.bits < 256;
  // A negative number would not stay small in an unsigned type.
  if (statement.opcode != Opcode::kPointwise ||
      !IsSignedInteger(statement.type))
    return false;
  const std::vector<int>& operands = statement.operands;
  if (statement.op == PointwiseOp::kCast)
    return IsQuantized(slot, operands[0], may_subtract);
  if (statement.op == PointwiseOp::kSelect)
    return IsQuantized(slot, operands[1], may_subtract) &&
           IsQuantized(slot, operands[2], may_subtract);
  return may_subtract && statement.op == PointwiseOp::kSub &&
         IsQuantized(slot, operands[0], false) &&
         IsQuantized(slot, operands[1], false);
}

bool CanPair(const Kernel& kernel) {
  const auto fits = [&](SlotName name) {
    const Slot& slot = kernel.slots[name];
    return IsQuantized(slot, slot.code.body.back().operands[0]);
  };
  return OperandTypeOf(kernel) == DType::kI32 && fits(kLeft) && fits(kRight);
}

int64_t ScratchBytes(const Kernel& kernel, DType type) {
  const int64_t rows = kernel.tiling.cross_tile + kPadding;
  const int64_t depth = kernel.tiling.depth_tile + kPadding;
  int64_t across = kernel.tiling.vector_tile + kPadding;
  if (kernel.form == Form::kAttention)
    across += kernel.loops.extents[kFeatureLoop].constant_term() + kPadding;
  return (rows + depth) * across * ByteSize(type) +
         kPadding * depth * ByteSize(type);
}

}  // namespace

int64_t WriteTemplate(const Kernel& kernel, SourceWriter& out) {
  std::vector<std::string_view> names;
  for (const Slot& slot : kernel.slots) {
    names.push_back(kSlotNames[names.size()]);
    const int lane_loop = LoopsOfSlot(
        kernel.form, static_cast<SlotName>(names.size() - 1))[!slot.flipped];
    const bool is_limited =
        kernel.form == Form::kAttention &&
        kernel.key_limit != kernel.loops.extents[kDepthLoop];
    if (slot.direct) {
      WriteDirect(slot, names.back(), out);
    } else {
      WriteComputed(slot, names.back(), is_limited && lane_loop == kDepthLoop,
                    out);
    }
  }
  const Tiling& tiling = kernel.tiling;
  const DType type = OperandTypeOf(kernel);
  const int64_t bytes = ScratchBytes(kernel, type);
  const std::string shape =
      StrCat(TypeName(type), ", TileShape{", tiling.cross_tile, ", ",
             tiling.vector_tile, ", ", tiling.depth_tile, "}, ");
  const std::string start =
      StrCat(bytes, CanPair(kernel) ? ", true" : "", ">({",
             absl::StrJoin(SpellTemplateExtents(kernel), ", "), "}, memory)");
  const std::string arguments =
      StrCat("first_tile, end_tile, ", absl::StrJoin(names, ", "));
  if (kernel.form == Form::kProduct) {
    out.Line("ProductTemplate<", shape, start);
    out.Line("    .Multiply(", arguments, ");");
  } else {
    out.Line(SpellKeyFunction(kernel, "limit", kernel.key_limit, "int64_t"));
    out.Line("AttentionTemplate<", shape, kernel.loops.extents[kFeatureLoop],
             ", ", start);
    out.Line("    .Attend(", arguments, ", limit);");
  }
  return bytes;
}

}  // namespace ferrite::cpu
