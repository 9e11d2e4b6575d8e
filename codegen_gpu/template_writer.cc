#include "ferrite/codegen_gpu/template_writer.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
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
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/gpu_template_tiling.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/slots.h"

namespace ferrite::gpu {
namespace {

using absl::StrCat;

constexpr int kSharedBytesPerCore = 226 << 10;
constexpr int kRegistersPerCore = 64 << 10;
// What a thread needs besides its sums.
constexpr int kSpareRegisters = 60;
constexpr int kSpareRegistersWithoutCores = 90;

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

void WriteMappedSlot(const Slot& slot, SlotName name, int map,
                     SourceWriter& out) {
  const Expr origin = OriginOf(*YieldedLoad(slot));
  out.Line("const auto ", kSlotNames[name], " = MakeMappedSlot<",
           slot.flipped ? "true" : "false", ">(map", map,
           ", [&](Index i0) -> Index { return ",
           SpellIndex(origin, slot.code.loops.ranges()), "; });");
}

// The lines of a slot's tile that one block fetches.
int BoxLines(const Kernel& kernel, SlotName name) {
  const int loop = LoopsOfSlot(kernel.form, name)[kernel.slots[name].flipped];
  const int64_t lines = loop == kFeatureLoop ? PaddedFeatures(kernel)
                                             : kernel.tiling.TileAlong(loop);
  return lines / (name == kRight ? kernel.tiling.row_blocks : 1);
}

// Such as "ProductTemplate<F32, BlockShape{64, 64, 32, 6}, Index>".
std::string TemplateType(const Kernel& kernel) {
  const Tiling& tiling = kernel.tiling;
  const int blocks = tiling.lasting_blocks;
  const std::string shape =
      StrCat("<", TypeName(OperandTypeOf(kernel)), ", BlockShape{",
             tiling.cross_tile, ", ", tiling.vector_tile, ", ",
             tiling.depth_tile, ", ", tiling.steps, "}, ");
  if (kernel.key_start)
    return StrCat("PipelinedChain", shape, PaddedFeatures(kernel), ", ",
                  QueryStages(kernel, tiling), ", ", blocks, ", Index>");
  if (kernel.form == Form::kAttention) {
    return blocks == 0
               ? StrCat("AttentionTemplate", shape, PaddedFeatures(kernel),
                        ", Index>")
               : StrCat("PipelinedAttention", shape, PaddedFeatures(kernel),
                        ", ", QueryStages(kernel, tiling), ", ", blocks,
                        ", Index>");
  }
  return blocks == 0
             ? StrCat("ProductTemplate", shape, "Index>")
             : StrCat("PipelinedProduct", shape, "PipelineShape{", tiling.teams,
                      ", ", tiling.row_blocks, ", ", blocks, "}, Index>");
}

// How many blocks the compiler should leave registers for.
int ResidentBlocks(const Kernel& kernel, const Entry& entry) {
  const Tiling& tiling = kernel.tiling;
  if (tiling.lasting_blocks > 0) return 1;
  const int64_t columns =
      tiling.vector_tile +
      (kernel.form == Form::kAttention ? tiling.depth_tile : 0);
  const int64_t registers =
      (ByteSize(OperandTypeOf(kernel)) == 2 ? kSpareRegisters
                                            : kSpareRegistersWithoutCores) +
      columns / 2 * (ByteSize(OperandTypeOf(kernel)) == 8 ? 2 : 1);
  return std::max<int>(
      1, std::min<int64_t>(kSharedBytesPerCore / entry.shared_bytes,
                           kRegistersPerCore / (registers * entry.threads)));
}

}  // namespace

std::string_view TemplateHeader(const Kernel& kernel) {
  const bool is_pipelined = kernel.tiling.lasting_blocks > 0;
  if (kernel.key_start) return "ferrite/codegen_gpu/device/pipelined_chain.h";
  if (kernel.form == Form::kProduct) {
    return is_pipelined ? "ferrite/codegen_gpu/device/pipelined_product.h"
                        : "ferrite/codegen_gpu/device/product.h";
  }
  return is_pipelined ? "ferrite/codegen_gpu/device/pipelined_attention.h"
                      : "ferrite/codegen_gpu/device/attention.h";
}

Entry WriteTemplate(const Kernel& kernel, const std::string& symbol,
                    bool aligned, SourceWriter& out) {
  const Tiling& tiling = kernel.tiling;
  Entry entry = {symbol, tiling.parallel_threads,
                 TemplateSharedBytes(kernel, tiling), tiling.row_blocks};
  std::string parameters = SpellParameters(kernel);
  for (int name = 0; aligned && name < kernel.slots.size(); ++name) {
    const Slot& slot = kernel.slots[name];
    if (!slot.map_sizes) continue;
    absl::StrAppend(&parameters, ", const FERRITE_IN_PLACE TensorMap map",
                    entry.maps.size());
    entry.maps.push_back({YieldedLoad(slot)->buffer, *slot.map_sizes,
                          BoxLines(kernel, static_cast<SlotName>(name))});
  }
  out.Line("FERRITE_KERNEL(", entry.threads, ", ",
           ResidentBlocks(kernel, entry), ")");
  if (tiling.row_blocks > 1)
    out.Line("FERRITE_CLUSTER(", tiling.row_blocks, ")");
  out.Open(symbol, "(", parameters, ")");
  DeclareSizes(kernel, aligned, out);
  out.Line("Faults faults(fault);");
  for (int i = 0, map = 0; i < kernel.slots.size(); ++i) {
    const Slot& slot = kernel.slots[i];
    const auto name = static_cast<SlotName>(i);
    if (aligned && slot.map_sizes) {
      WriteMappedSlot(slot, name, map++, out);
    } else if (name == kScores && slot.direct) {
      out.Line("const ScaledScores scores = {FromBits<F32>(0x",
               absl::Hex(ScaleOf(slot).value_or(0)), "u)};");
    } else {
      WriteSlot(slot, name, aligned, out);
    }
  }

  const Ranges ranges = kernel.loops.ranges();
  std::vector<std::string> extents;
  for (int loop = kBatchLoop; loop <= kDepthLoop; ++loop)
    extents.push_back(
        StrCat("Index(", SpellIndex(kernel.loops.extents[loop], ranges), ")"));
  out.Line("const Extents<Index> extents = {", absl::StrJoin(extents, ", "),
           "};");
  const std::string slots =
      absl::StrJoin(std::span(kSlotNames).first(kernel.slots.size()), ", ");
  if (kernel.form == Form::kProduct) {
    out.Line(TemplateType(kernel), "(extents)");
    out.Line("    .Multiply(", slots, ");");
  } else {
    out.Line("const auto limit = [&](Index i0, Index i1) -> Index { return ",
             SpellIndex(kernel.key_limit, ranges), "; };");
    if (kernel.key_start) {
      out.Line("const auto start = [&](Index i0, Index i1) -> Index { return ",
               SpellIndex(*kernel.key_start, ranges), "; };");
    }
    out.Line(TemplateType(kernel), "(extents, ",
             kernel.loops.extents[kFeatureLoop], ")");
    out.Line(kernel.key_start ? "    .Multiply(start, limit, "
                              : "    .Attend(limit, ",
             slots, ");");
  }
  out.Close();
  return entry;
}

}  // namespace ferrite::gpu
