#include "ferrite/codegen_cpu/generator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen/symbol.h"
#include "ferrite/codegen_cpu/fused_writer.h"
#include "ferrite/codegen_cpu/template_writer.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::cpu {
namespace {

// Starts the definition of a KernelFunction.
void OpenFunction(std::string_view linkage, const std::string& symbol,
                  SourceWriter& out) {
  out.Line();
  out.Line(linkage, " int32_t ", symbol, "(");
  out.Line("    void* const* buffers, const int64_t* sizes,");
  out.Open(
      "    int64_t first_tile, int64_t end_tile, void* memory, int64_t* "
      "lookup)");
}

using cpu::WriteBody;

// These return the bytes of scratch memory that the kernel needs.

int64_t WriteBody(const SortKernel& kernel, SourceWriter& out) {
  out.Line("Sorter(", kernel.tile_words, ", buffers, sizes).",
           SortMethod(kernel), "(first_tile, end_tile);");
  out.Line("return 0;");
  return 0;
}

template <typename Kind>
int64_t WriteKernel(const Kind& kernel, const std::string& symbol,
                    SourceWriter& out,
                    std::string_view linkage = "FERRITE_KERNEL") {
  OpenFunction(linkage, symbol, out);
  const int64_t scratch_bytes = WriteBody(kernel, out);
  out.Close();
  return scratch_bytes;
}

int64_t WriteKernel(const HorizontalFusion& fusion, const std::string& symbol,
                    SourceWriter& out) {
  const auto member_symbol = [&](size_t i) {
    return absl::StrCat(symbol, "_member", i);
  };
  int64_t scratch_bytes = 0;
  for (size_t i = 0; i < fusion.members.size(); ++i) {
    scratch_bytes = std::max(
        scratch_bytes, WriteKernel(fusion.members[i].kernel, member_symbol(i),
                                   out, "static HWY_NOINLINE"));
  }
  OpenFunction("FERRITE_KERNEL", symbol, out);
  out.Line("MemberDealer fusion(", fusion.CountRuns(),
           ", buffers, sizes, first_tile, end_tile, memory, lookup);");
  for (size_t i = 0; i < fusion.members.size(); ++i) {
    const auto& [member, count] = fusion.members[i];
    out.Line("fusion.Run(", member_symbol(i), ", ", count, ", ",
             member.arguments.size(), ", ", member.size_count, ", ",
             member.check_count, ");");
  }
  out.Line("return fusion.fault();");
  out.Close();
  return scratch_bytes;
}

int64_t WriteAnyKernel(const Kernel& kernel, const std::string& symbol,
                       SourceWriter& out) {
  // A CPU's plan calls no library.
  return std::visit(
      absl::Overload{
          [](const LibraryGemm&) -> int64_t { std::abort(); },
          [&](const auto& kind) { return WriteKernel(kind, symbol, out); }},
      kernel);
}

// A wrong flag makes Highway fall back to a lesser target without a word.
void WriteTargetCheck(const Target& target, SourceWriter& out) {
  out.Line("static_assert(HWY_MAX_BYTES == ", target.vector_bytes,
           ", \"the compiler's flags choose the wrong Highway target\");");
}

}  // namespace

Source GenerateSource(const Plan& plan) {
  Source source;
  std::string definitions;
  for (int position = 0; position < plan.kernels.size(); ++position) {
    KernelSource kernel = GenerateKernel(plan, position);
    definitions += kernel.text;
    source.entry_points.push_back(std::move(kernel.entry_point));
  }
  source.text = TranslationUnit(plan.target, definitions);
  return source;
}

KernelSource GenerateKernel(const Plan& plan, int position) {
  const std::string symbol = KernelSymbol(plan, position);
  SourceWriter out;
  const int64_t scratch_bytes =
      WriteAnyKernel(plan.kernels[position], symbol, out);
  return {std::move(out).Finish(), {symbol, scratch_bytes}};
}

std::string TranslationUnit(const Target& target,
                            std::string_view definitions) {
  SourceWriter head;
  head.Line("#include \"", kPrelude, "\"");
  head.Line();
  WriteTargetCheck(target, head);
  head.Line();
  head.Line("HWY_BEFORE_NAMESPACE();");
  head.Line("namespace ferrite::cpu::HWY_NAMESPACE {");
  return absl::StrCat(std::move(head).Finish(), definitions,
                      "\n}  // namespace ferrite::cpu::HWY_NAMESPACE\n",
                      "HWY_AFTER_NAMESPACE();\n");
}

}  // namespace ferrite::cpu
