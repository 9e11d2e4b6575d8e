#include "ferrite/codegen_gpu/generator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen/symbol.h"
#include "ferrite/codegen_gpu/arguments.h"
#include "ferrite/codegen_gpu/fused_writer.h"
#include "ferrite/codegen_gpu/layout.h"
#include "ferrite/codegen_gpu/template_writer.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::gpu {
namespace {

using absl::StrCat;

// The compiler would rather serialise a batch's loads than lose resident blocks
// to registers, but large caches leave room for only a few anyway.
std::string LaunchBounds(const Layout& layout) {
  if (layout.caches.empty() || layout.threads < kGpuMaxBlock / 2)
    return StrCat(layout.threads);
  return StrCat(layout.threads, ", ", kGpuMaxBlock / layout.threads);
}

Entry WriteKernel(const FusedKernel& kernel, const std::string& symbol,
                  bool aligned, SourceWriter& out) {
  const Layout layout(kernel, aligned);
  const GpuTiling& tiling = kernel.gpu_tiling();
  out.Line("FERRITE_KERNEL(", LaunchBounds(layout), ")");
  if (tiling.row_blocks > 1 && !tiling.cooperative)
    out.Line("FERRITE_CLUSTER(", tiling.row_blocks, ")");
  out.Open(symbol, "(", EmitParameters(kernel), ")");
  out.Line("const int block = BlockIndex();");
  WriteFusedBody(kernel, layout, out);
  out.Close();
  return {symbol,
          layout.threads,
          layout.shared_bytes,
          tiling.row_blocks,
          static_cast<int>(kernel.scratch_bytes),
          tiling.cooperative};
}

Entry WriteKernel(const SortKernel& kernel, const std::string& symbol,
                  bool /*aligned*/, SourceWriter& out) {
  const auto threads =
      static_cast<int>(kernel.tile_words / kernel.thread_words);
  out.Line("FERRITE_KERNEL(", threads, ")");
  out.Open(symbol, "(", EmitParameters(kernel), ")");
  if (kernel.is_radix()) {
    out.Line("RadixSorter<", kernel.first_bit, ", ", kernel.digits, ", ",
             kernel.thread_words, ">(b0, b1, b2, size0, size4, size2).",
             SortMethod(kernel), "();");
    out.Close();
    return {symbol, threads};
  }
  out.Line("Sorter<", kernel.tile_words, ", ", kernel.thread_words,
           ">(b0, b1, size0, size1, size2, size3, size4).", SortMethod(kernel),
           "();");
  out.Close();
  return {symbol, threads,
          static_cast<int>((kernel.tile_words + threads) * sizeof(uint64_t))};
}

// The arguments of number `member` of a run of `kernel`, whose buffers,
// sizes and checks start at these positions.
std::string MemberArguments(const FusedKernel& kernel, int buffer, int size,
                            int check) {
  std::string text;
  for (const Argument& argument : kernel.arguments) {
    absl::StrAppend(&text, "all.Buffer<", EmitElement(argument), ">(",
                    kernel.arguments.size(), " * member + ", buffer++, "), ");
  }
  for (int i = 0; i < kernel.size_count; ++i)
    absl::StrAppend(&text, "all.Size(", kernel.size_count, " * member + ",
                    size + i, "), ");
  return StrCat(text, "all.Checks() + ", kernel.check_count, " * member + ",
                check);
}

Entry WriteKernel(const HorizontalFusion& fusion, const std::string& symbol,
                  bool aligned, SourceWriter& out) {
  Entry entry = {symbol};
  std::vector<int> threads;
  const int members = fusion.CountRuns();
  for (const auto& [kernel, count] : fusion.members) {
    const Layout layout(kernel, aligned);
    out.Open("FERRITE_INLINE void ", symbol, "_member", threads.size(),
             "(int block, ", EmitParameters(kernel), ")");
    WriteFusedBody(kernel, layout, out);
    out.Close();
    out.Line();
    threads.push_back(layout.threads);
    entry.threads = std::max(entry.threads, layout.threads);
    entry.shared_bytes = std::max(entry.shared_bytes, layout.shared_bytes);
  }

  out.Line("FERRITE_KERNEL(", entry.threads, ")");
  out.Open(symbol, "(const FERRITE_IN_PLACE Arguments<",
           fusion.arguments.size(), ", ", members, ", ", fusion.size_count,
           "> all)");
  out.Line("const Turn turn = all.FindTurn();");
  int first = 0, buffer = 0, size = members, check = 0;
  for (size_t i = 0; i < fusion.members.size(); ++i) {
    const auto& [kernel, count] = fusion.members[i];
    out.Open("if (const int member = turn.member - ", first, "; member < ",
             count, ")");
    if (threads[i] < entry.threads)
      out.Line("if (ThreadIndex() >= ", threads[i], ") return;");
    out.Line("return ", symbol, "_member", i, "(turn.tile, ",
             MemberArguments(kernel, buffer, size, check), ");");
    out.Close();
    first += count;
    buffer += count * kernel.arguments.size();
    size += count * kernel.size_count;
    check += count * kernel.check_count;
  }
  out.Close();
  return entry;
}

// A GPU's plan has none.
Entry WriteKernel(const WinogradKernel&, const std::string& /*symbol*/,
                  bool /*aligned*/, SourceWriter&) {
  std::abort();
}

// The runtime calls the library, so it has no source.
Entry WriteKernel(const LibraryGemm&, const std::string& /*symbol*/,
                  bool /*aligned*/, SourceWriter&) {
  return {};
}

}  // namespace

Source GenerateSource(const Plan& plan, const SourceOptions& options) {
  std::vector<int> all(plan.kernels.size());
  std::iota(all.begin(), all.end(), 0);
  return GenerateSource(plan, options, all);
}

Source GenerateSource(const Plan& plan, const SourceOptions& options,
                      std::span<const int> kernels) {
  Source source;
  SourceWriter out;
  out.Line("#include \"", kPrelude, "\"");
  std::set<std::string_view> headers;
  for (const int number : kernels) {
    if (const auto header = TemplateHeader(plan.kernels[number]))
      headers.insert(*header);
  }
  for (const std::string_view header : headers)
    out.Line("#include \"", header, "\"");
  out.Line();
  out.Line("namespace ferrite::device {");
  for (const int number : kernels) {
    out.Line();
    const auto write = [&](const auto& kernel) {
      return WriteKernel(kernel, KernelSymbol(plan, number), options.aligned,
                         out);
    };
    source.entries.push_back(std::visit(write, plan.kernels[number]));
  }
  out.Line();
  out.Line("}  // namespace ferrite::device");
  source.text = std::move(out).Finish();
  return source;
}

}  // namespace ferrite::gpu
