#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/signature.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite {
namespace {

// Appends a count, unless it is the usual one.
void Add(std::string& text, std::string_view label, int64_t count,
         int64_t usual = 1) {
  if (count != usual) absl::StrAppend(&text, ", ", label, " ", count);
}

std::string Describe(const Tiling& tiling) {
  std::string text = absl::StrCat(tiling.lanes, " lanes ", ToString(tiling));
  if (tiling.peel) absl::StrAppend(&text, ", peel ", *tiling.peel);
  Add(text, "vector tile", tiling.vector_tile);
  Add(text, "cross tile", tiling.cross_tile);
  Add(text, "depth tile", tiling.depth_tile);
  return text;
}

std::string Describe(const CpuTiling& tiling) {
  std::string text = Describe(static_cast<const Tiling&>(tiling));
  const Expr& exceeds = tiling.exceeds_cache;
  if (exceeds != 0) text += ", exceeds the cache";
  if (!exceeds.is_constant()) absl::StrAppend(&text, " if ", exceeds);
  return text;
}

std::string Describe(const GpuTiling& tiling) {
  std::string text = Describe(static_cast<const Tiling&>(tiling));
  Add(text, "steps", tiling.steps);
  Add(text, "parallel threads", tiling.parallel_threads);
  Add(text, "reduced threads", tiling.reduced_threads);
  Add(text, tiling.cooperative ? "cooperating blocks" : "cluster blocks",
      tiling.row_blocks);
  Add(text, "cached bytes", tiling.cached_bytes, 0);
  return text;
}

std::string Describe(const GemmTile& tile) {
  return absl::StrCat("each ", tile.m, " by ", tile.n, " by ", tile.k);
}

std::string Describe(const CpuGemmTiling& tiling) {
  std::string text = Describe(tiling.tile);
  if (tiling.rows) absl::StrAppend(&text, ", rows ", *tiling.rows);
  Add(text, "few queries", tiling.few_queries, 0);
  return text;
}

std::string Describe(const GpuGemmTiling& tiling) {
  std::string text = Describe(tiling.tile);
  Add(text, "stages", tiling.stages);
  Add(text, "threads", tiling.threads);
  Add(text, "resident blocks", tiling.resident_blocks);
  if (const std::optional<Pipeline>& pipeline = tiling.pipeline) {
    Add(text, "persistent blocks", pipeline->blocks, 0);
    Add(text, "cluster blocks", pipeline->cluster_blocks);
    Add(text, "query stages", pipeline->query_stages);
    if (pipeline->ping_pong) text += ", ping-pong";
  }
  return text;
}

std::string DescribeIndices(const KernelSignature& kernel) {
  return absl::StrCat(kernel.index_type, kernel.may_widen ? " or i64" : "",
                      " indices");
}

std::string DescribeTiles(const auto& kernel) {
  const auto describe = [](const auto& tiling) { return Describe(tiling); };
  return absl::StrCat(kernel.tiles, " tiles, ",
                      std::visit(describe, kernel.target_tiling), "\n");
}

// What the tiling adds to an instruction, apart from what follows from the
// rest of the listing.
std::string Annotate(const Statement& statement) {
  std::vector<std::string> notes;
  if (statement.lane_stride != 0) {
    notes.push_back(absl::StrCat("stride ", statement.lane_stride));
  }
  if (statement.alignment > 1) {
    notes.push_back(absl::StrCat("aligned ", statement.alignment));
  }
  if (statement.transposed) {
    notes.push_back(
        absl::StrCat("transposed, pitch aligned ", statement.pitch_alignment));
  }
  if (statement.chunk > 0)
    notes.push_back(absl::StrCat("at ", statement.phase, " in chunks of ",
                                 statement.chunk));
  if (statement.readable)
    notes.push_back(absl::StrCat("within ", *statement.readable));
  if (!statement.interleaved.empty())
    notes.push_back(absl::StrCat("interleaving ",
                                 absl::StrJoin(statement.interleaved, " ")));
  if (statement.ascending) notes.emplace_back("ascending");
  return notes.empty() ? "" : absl::StrCat("  # ", absl::StrJoin(notes, ", "));
}

std::string List(const Code& code, int begin, int end) {
  std::string text;
  for (int value = begin; value < end; ++value) {
    const Statement& statement = code.body[value];
    absl::StrAppend(
        &text, "  ",
        statement.has_effect() ? "" : absl::StrCat("v", value, " = "),
        ToString(statement), Annotate(statement), "\n");
  }
  return text;
}

std::string List(const Callback& callback) {
  const auto& tma = callback.tma_sizes;
  return absl::StrCat(
      Name(callback.role), " ", ToString(callback.loops),
      callback.transposed ? ", transposed" : "",
      callback.direct ? ", direct" : "",
      callback.run > 0 ? absl::StrCat(" in runs of ", callback.run) : "",
      callback.dequantization ? ", dequantized" : "",
      callback.same_as ? absl::StrCat(", same as ", Name(*callback.same_as))
                       : "",
      tma ? ", by TMA with sizes " + absl::StrJoin(*tma, " ") : "", "\n",
      List(callback, 0, std::ssize(callback.body)));
}

// `more` is what the kind adds to the first line.
std::string ListTemplate(std::string_view kind, const TemplateKernel& kernel,
                         std::string_view more = "") {
  std::string text =
      absl::StrCat(kind, " ", ToString(kernel.shape.extents()), more, ", ",
                   DescribeIndices(kernel), "\n", DescribeTiles(kernel));
  for (const Callback& callback : kernel.callbacks) text += List(callback);
  return text;
}

std::string List(const FusedKernel& kernel) { return ToString(kernel); }

std::string List(const GemmKernel& kernel) {
  std::string more;
  Add(more, "K packed by", kernel.k_pack);
  if (kernel.is_tf32) more += ", in TF32";
  if (kernel.has_small_weights) more += ", small weights";
  return ListTemplate("GEMM", kernel, more);
}

std::string List(const ThinGemm& kernel) {
  return ListTemplate("thin GEMM", kernel);
}

std::string List(const DepthwiseKernel& kernel) {
  std::string more;
  Add(more, "taps", kernel.window.taps);
  Add(more, "stride", kernel.window.stride);
  Add(more, "dilation", kernel.window.dilation);
  Add(more, "groups of", kernel.group);
  absl::StrAppend(&more, ", stretches ", kernel.stretches);
  return ListTemplate("depthwise convolution", kernel, more);
}

std::string List(const WinogradKernel& kernel) {
  return ListTemplate(
      "Winograd convolution", kernel,
      absl::StrCat(", ", kernel.images, " images of ", kernel.height,
                   " lines, in patches of ", kernel.patch_side));
}

std::string List(const AttentionKernel& kernel) {
  return ListTemplate(
      "attention", kernel,
      absl::StrCat(
          ", ", kernel.features, " features, keys up to ", kernel.key_limit,
          kernel.Has(Role::kMask) ? ", masked in blocks of " +
                                        absl::StrJoin(kernel.mask_block, " by ")
                                  : ""));
}

std::string List(const BackToBackGemm& kernel) {
  return ListTemplate(
      "back-to-back GEMM", kernel,
      absl::StrCat(", ", kernel.features, " features, keys from ",
                   kernel.key_start, " up to ", kernel.key_limit));
}

std::string List(const LibraryGemm& kernel) {
  return absl::StrCat("multiplies ", kernel.operand_type(), " into ",
                      kernel.result_type(), " by cuBLASLt\n");
}

std::string List(const SortKernel& kernel) {
  std::string text(Name(kernel.pass));
  if (kernel.is_radix())
    absl::StrAppend(&text, ", of ", kernel.digits, " from bit ",
                    kernel.first_bit);
  return text + "\n";
}

std::string DescribePersistence(const FusedKernel& kernel) {
  if (!kernel.persistent()) return "";
  const auto row =
      std::span(kernel.loops.extents).subspan(kernel.loops.parallel);
  if (std::ranges::all_of(row, &Expr::is_constant)) return ", persistent";
  return absl::StrCat(", persistent up to [",
                      absl::StrJoin(kernel.longest_row, ", "), "]");
}

std::string List(const HorizontalFusion& kernel) {
  std::string text = "horizontal fusion\n";
  for (const auto& [member, count] : kernel.members)
    absl::StrAppend(&text, count, " of: ", ToString(member));
  return text;
}

}  // namespace

std::string ToString(const FusedKernel& kernel) {
  std::string text = absl::StrCat(
      "loops ", ToString(kernel.loops), ", ", DescribeIndices(kernel),
      DescribePersistence(kernel), "\n", DescribeTiles(kernel));
  for (const Stage& stage : kernel.stages) {
    text += stage.sweep          ? "sweep\n"
            : stage.closes_strip ? "columns\n"
                                 : "row\n";
    text += List(kernel, stage.begin, stage.end);
  }
  return text;
}

std::string ToString(const Kernel& kernel) {
  return std::visit([](const auto& kind) { return List(kind); }, kernel);
}

std::string_view Name(SortKernel::Pass pass) {
  constexpr std::string_view kNames[] = {
      "sorting runs", "merging runs", "clearing digit counts",
      "counting digits", "sorting by a digit"};
  return kNames[static_cast<int>(pass)];
}

}  // namespace ferrite
