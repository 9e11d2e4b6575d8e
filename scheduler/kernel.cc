#include "ferrite/scheduler/kernel.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/instruction.h"

namespace ferrite {
namespace {

std::string Describe(const Tiling& tiling) {
  std::string text = absl::StrCat(tiling.tiles, " tiles, ", tiling.lanes,
                                  " lanes along i", tiling.vector_loop);
  if (tiling.peel) absl::StrAppend(&text, ", peel ", *tiling.peel);
  if (tiling.cross_loop != kNone) {
    absl::StrAppend(&text, ", across i", tiling.cross_loop);
  }
  if (tiling.depth_loop != kNone)
    absl::StrAppend(&text, " and i", tiling.depth_loop);
  const auto add = [&](std::string_view label, int64_t count) {
    if (count != 1) absl::StrAppend(&text, ", ", label, " ", count);
  };
  add("vector tile", tiling.vector_tile);
  add("cross tile", tiling.cross_tile);
  add("depth tile", tiling.depth_tile);
  add("steps", tiling.steps);
  add("parallel threads", tiling.parallel_threads);
  add("reduced threads", tiling.reduced_threads);
  add(tiling.cooperative ? "cooperating blocks" : "cluster blocks",
      tiling.row_blocks);
  if (tiling.lasting_blocks > 0) add("lasting blocks", tiling.lasting_blocks);
  add("resident blocks", tiling.resident_blocks);
  add("teams", tiling.teams);
  if (tiling.stash_bytes > 0) add("stash bytes", tiling.stash_bytes);
  return text;
}

std::string DescribeCacheUse(const Kernel& kernel) {
  const Expr& exceeds = kernel.exceeds_cache;
  if (exceeds == 0) return "";
  return absl::StrCat(", exceeds the cache",
                      exceeds == 1 ? "" : absl::StrCat(" if ", exceeds));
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

std::string Listing(const Kernel& kernel, const Stage& stage) {
  std::string text;
  for (int value = stage.begin; value < stage.end; ++value) {
    const Statement& statement = kernel.body[value];
    absl::StrAppend(
        &text, "  ",
        statement.has_effect() ? "" : absl::StrCat("v", value, " = "),
        ToString(statement), Annotate(statement), "\n");
  }
  return text;
}

}  // namespace

std::string SizeArgumentName(int position) {
  return absl::StrCat("s", position);
}

std::string ToString(const Loops& loops) {
  const std::span<const Expr> extents = loops.extents;
  std::string text = ToString(extents.first(loops.parallel));
  if (loops.has_strip()) {
    absl::StrAppend(&text, " in strips up to ", loops.strip_width, " wide,");
  }
  if (loops.has_reduced()) {
    absl::StrAppend(&text, " reducing ",
                    ToString(extents.subspan(loops.parallel)));
  }
  return text;
}

std::string ToString(const Kernel& kernel) {
  if (kernel.routine == Routine::kSortRuns) return "sorts runs\n";
  if (kernel.routine == Routine::kMergeRuns) return "merges runs\n";
  if (kernel.routine == Routine::kLibraryProduct)
    return absl::StrCat("multiplies ", kernel.arguments[kLeft].dtype, " into ",
                        kernel.arguments[kResult].dtype, " by cuBLASLt\n");
  if (kernel.routine == Routine::kBundle) {
    std::string text = "bundle\n";
    for (const auto& [member, count] : kernel.members)
      absl::StrAppend(&text, count, " of: ", ToString(member));
    return text;
  }
  std::string text = absl::StrCat(
      "loops ", ToString(kernel.loops), ", ", kernel.index_type,
      kernel.may_widen ? " or i64" : "", " indices",
      kernel.persistent ? ", persistent" : "", DescribeCacheUse(kernel), "\n",
      Describe(kernel.tiling), "\n");
  for (const Stage& stage : kernel.stages) {
    text += stage.sweep          ? "sweep\n"
            : stage.closes_strip ? "columns\n"
                                 : "row\n";
    text += Listing(kernel, stage);
  }
  if (kernel.form == Form::kAttention)
    absl::StrAppend(&text, "keys up to ", kernel.key_limit, "\n");
  if (kernel.key_start)
    absl::StrAppend(&text, "no softmax, and keys from ", *kernel.key_start,
                    "\n");

  for (size_t i = 0; i < kernel.slots.size(); ++i) {
    const auto& [code, flipped, direct, map_sizes] = kernel.slots[i];
    absl::StrAppend(
        &text, kSlotNames[i], " ", ToString(code.loops),
        flipped ? ", flipped" : "", direct ? ", direct" : "",
        map_sizes ? ", mapped by sizes " + absl::StrJoin(*map_sizes, " ") : "",
        "\n", Listing(code, code.stages[0]));
  }
  return text;
}

}  // namespace ferrite
