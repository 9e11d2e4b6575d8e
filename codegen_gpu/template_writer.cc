#include "ferrite/codegen_gpu/template_writer.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen/spelling.h"
#include "ferrite/codegen_gpu/fused_kernel.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/codegen_gpu/layout.h"
#include "ferrite/codegen_gpu/statement_speller.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/slots.h"
#include "ferrite/scheduler/template_tiling.h"

namespace ferrite::gpu {
namespace {

using absl::StrCat;

constexpr int kSharedBytesPerCore = 226 << 10;
constexpr int kRegistersPerCore = 64 << 10;
// What a thread needs besides its sums.
constexpr int kSpareRegisters = 60;

void WriteSlot(const Slot& slot, SlotName name, bool aligned,
               SourceWriter& out) {
  const Layout layout(slot.code, aligned);
  const StatementSpeller spell(slot.code, layout);
  const std::vector<Statement>& body = slot.code.body;
  out.Line("const auto ", kSlotNames[name], " = MakeSlot<",
           slot.flipped ? "true" : "false",
           ">([&](Index i0, Index i1, Index i2,");
  out.Open("    auto live",
           name == kResult || name == kScores ? ", const auto& given" : "",
           ")");
  const Statement* copied =
      slot.direct && aligned ? YieldedLoad(slot) : nullptr;
  for (int value = 0; value < body.size(); ++value) {
    if (copied == nullptr ||
        (&body[value] != copied && body[value].opcode != Opcode::kYield))
      out.Line(spell.Line(value, "live"));
  }
  if (copied != nullptr) {
    out.Line(
        "return Source<", TypeName(copied->type),
        IsMultiple(slot.code.loops.extents.back(), slot.code.tiling.lanes)
            ? ", true>{"
            : ", false>{",
        spell.Address(*copied), ", ",
        copied->mask == kNone ? "true" : StrCat(ValueName(copied->mask), "[0]"),
        "};");
  }
  out.Close(");");
}

// How many blocks the compiler should leave registers for.
int ResidentBlocks(const Kernel& kernel, const Entry& entry) {
  const Tiling& tiling = kernel.tiling;
  const int64_t columns =
      tiling.vector_tile +
      (kernel.form == Form::kAttention ? tiling.depth_tile : 0);
  const int64_t registers =
      kSpareRegisters +
      columns / 2 * (ByteSize(OperandTypeOf(kernel)) == 8 ? 2 : 1);
  return std::max<int>(
      1, std::min<int64_t>(kSharedBytesPerCore / entry.shared_bytes,
                           kRegistersPerCore / (registers * entry.threads)));
}

}  // namespace

Entry WriteTemplate(const Kernel& kernel, const std::string& symbol,
                    bool aligned, SourceWriter& out) {
  const Tiling& tiling = kernel.tiling;
  Entry entry = {symbol, tiling.parallel_threads, TemplateSharedBytes(kernel)};
  out.Line("FERRITE_KERNEL(", entry.threads, ", ",
           ResidentBlocks(kernel, entry), ")");
  out.Open(symbol, "(", SpellParameters(kernel), ")");
  DeclareSizes(kernel, aligned, out);
  out.Line("Faults faults(fault);");
  for (int name = 0; name < kernel.slots.size(); ++name)
    WriteSlot(kernel.slots[name], static_cast<SlotName>(name), aligned, out);

  const Ranges ranges = kernel.loops.ranges();
  std::vector<std::string> extents;
  for (int loop = kBatchLoop; loop <= kDepthLoop; ++loop)
    extents.push_back(
        StrCat("Index(", SpellIndex(kernel.loops.extents[loop], ranges), ")"));
  out.Line("const Extents<Index> extents = {", absl::StrJoin(extents, ", "),
           "};");
  const std::string shape = StrCat(
      TypeName(OperandTypeOf(kernel)), ", BlockShape{", tiling.cross_tile, ", ",
      tiling.vector_tile, ", ", tiling.depth_tile, ", ", tiling.steps, "}, ");
  const std::string slots =
      absl::StrJoin(std::span(kSlotNames).first(kernel.slots.size()), ", ");
  if (kernel.form == Form::kProduct) {
    out.Line("ProductTemplate<", shape, "Index>(extents)");
    out.Line("    .Multiply(", slots, ");");
  } else {
    out.Line("const auto limit = [&](Index i0, Index i1) -> Index { return ",
             SpellIndex(kernel.key_limit, ranges), "; };");
    out.Line("AttentionTemplate<", shape, PaddedFeatures(kernel),
             ", Index>(extents, ", kernel.loops.extents[kFeatureLoop], ")");
    out.Line("    .Attend(", slots, ", limit);");
  }
  out.Close();
  return entry;
}

}  // namespace ferrite::gpu
