#include "ferrite/codegen_cpu/generator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen/spelling.h"
#include "ferrite/codegen/symbol.h"
#include "ferrite/codegen_cpu/placement.h"
#include "ferrite/codegen_cpu/scratch.h"
#include "ferrite/codegen_cpu/statement_speller.h"
#include "ferrite/codegen_cpu/template_writer.h"
#include "ferrite/codegen_cpu/traffic.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/cpu_tiling.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/sort_steps.h"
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

void DeclareArguments(const Kernel& kernel, SourceWriter& out) {
  for (int i = 0; i < kernel.arguments.size(); ++i) {
    const Argument& argument = kernel.arguments[i];
    out.Line("auto* const ", BufferName(i), " = static_cast<",
             argument.written ? "" : "const ", "Stored<",
             TypeName(argument.dtype), ">*>(buffers[", i, "]);");
  }
  for (int i = 0; i < kernel.size_count; ++i)
    out.Line("const int64_t ", SizeArgumentName(i), " = sizes[", i, "];");
  out.Line("Faults faults(lookup);");
}

// Writes the body of a fused kernel: a loop over blocks, with a nest for each
// stage inside it.
class KernelWriter {
 public:
  KernelWriter(const Kernel& kernel, SourceWriter& out)
      : kernel_(kernel),
        tiling_(kernel.tiling),
        nests_(PlaceStatements(kernel)),
        prefetches_(ChoosePrefetches(kernel)),
        scratch_(kernel, nests_),
        spell_(kernel, scratch_),
        out_(out) {}

  int64_t scratch_bytes() const { return scratch_.bytes(); }

  void Write() {
    WriteDeclarations();
    OpenBlockLoop();
    if (kernel_.loops.has_strip()) OpenStrip();
    WriteOffsetsAhead();
    WriteTransposes(Opcode::kLoad);
    for (int stage = 0; stage < nests_.size(); ++stage) {
      if (kernel_.stages[stage].closes_strip) out_.Close();
      WriteStage(stage);
    }
    WriteTransposes(Opcode::kStore);
    out_.Close();
    if (std::ranges::any_of(kernel_.body, [&](const Statement& statement) {
          return Streams(kernel_, statement);
        })) {
      out_.Line("FlushStreams();");
    }
    out_.Line("return faults.first();");
  }

 private:
  void WriteDeclarations() {
    out_.Line("constexpr int kParts = ", tiling_.lanes, " / kLanes;");
    DeclareArguments(kernel_, out_);
    out_.Line("auto* const scratch = static_cast<std::byte*>(memory);");
    for (const auto& [value, array] : scratch_.arrays()) {
      out_.Line(spell_.DeclareArray(value));
    }
  }

  void OpenBlockLoop() {
    const std::vector<Expr> counts = CpuBlockCounts(kernel_.loops, tiling_);
    const auto spell = [&](std::string* text, const Expr& count) {
      *text += spell_.Index(count);
    };
    out_.Line("for (Blocks<", counts.size(), "> block({",
              absl::StrJoin(counts, ", ", spell), "}, first_tile, end_tile);");
    out_.Open("     block.Valid(); block.Next())");
    for (int loop = 0; loop < counts.size(); ++loop) {
      if (!tiling_.IsBlocked(loop)) {
        out_.Line("const int64_t ", LoopName(loop), " = block[", loop, "];");
        continue;
      }
      const int64_t size = tiling_.TileAlong(loop);
      // With constant bounds, the compiler knows the length of the tail.
      out_.Line(
          "const int64_t ", BlockBegin(loop), " = ",
          counts[loop] == 1 ? "0" : absl::StrCat("block[", loop, "] * ", size),
          ";");
      out_.Line("const int64_t ", BlockEnd(loop), " = IndexMin(",
                BlockBegin(loop), " + ", size, ", ", Extent(loop), ");");
    }
  }

  // Computes the offsets that prefetches need, by running the statements behind
  // each for a later row.
  void WriteOffsetsAhead() {
    for (int i = 0; i < prefetches_.size(); ++i) {
      const Prefetch& prefetch = prefetches_[i];
      if (prefetch.offset == kNone) continue;
      const std::string row = LoopName(prefetch.loop);
      out_.Open("const int64_t ahead", i, " = [&](int64_t ", row,
                ") FERRITE_LAMBDA");
      std::set<int> values;
      CollectSources(prefetch.offset, values);
      for (int value : values) out_.Line(spell_.Spell(value, false));
      out_.Line("return Scalar(", ValueName(prefetch.offset), ");");
      out_.Close(absl::StrCat("(IndexMin(", row, " + ", prefetch.steps, ", ",
                              Extent(prefetch.loop), " - 1));"));
    }
  }

  void CollectSources(int value, std::set<int>& values) const {
    if (!values.insert(value).second) return;
    kernel_.body[value].ForEachInput(
        [&](int input) { CollectSources(input, values); });
  }

  void WritePrefetches(int stage) {
    for (int i = 0; i < prefetches_.size(); ++i) {
      const Prefetch& prefetch = prefetches_[i];
      if (prefetch.stage != stage) continue;
      out_.Line("Prefetch(at, ", BufferName(prefetch.buffer), ", ",
                spell_.Index(prefetch.index),
                prefetch.offset == kNone ? "" : absl::StrCat(" + ahead", i),
                ");");
    }
  }

  void WriteTransposes(Opcode opcode) {
    for (const auto& [value, array] : scratch_.arrays()) {
      const Statement& statement = kernel_.body[value];
      if (statement.transposed && statement.opcode == opcode) {
        out_.Line(spell_.Transpose(value));
      }
    }
  }

  void OpenStrip() {
    StartReductions({.end = static_cast<int>(kernel_.body.size())},
                    Scope::kColumn);
    const int loop = kernel_.loops.parallel - 1;
    OpenScalarLoop(loop, "0", Extent(loop));
  }

  void WriteStage(int stage) {
    const StageNest& nest = nests_[stage];
    StartReductions(kernel_.stages[stage], Scope::kRow);
    for (int value : nest.levels.front()) out_.Line(spell_.Spell(value, false));
    if (std::ranges::all_of(std::span(nest.levels).subspan(1),
                            &std::vector<int>::empty))
      return;
    const int scalar_loops = nest.loops.size() - 1;
    // A load that has moved out of an empty loop may be of an empty tensor.
    const Expr inner_points = InnerPoints(nest);
    const bool may_be_empty =
        !kernel_.loops.ranges().ProveLess(0, inner_points);
    if (may_be_empty) out_.Open("if (", spell_.Index(inner_points), " > 0)");
    for (int depth = 0; depth < scalar_loops; ++depth) {
      const int loop = nest.loops[depth];
      OpenScalarLoop(loop, Begin(loop), End(loop));
      for (int value : nest.levels[depth + 1]) {
        out_.Line(spell_.Spell(value, false));
      }
    }
    StartReductions(kernel_.stages[stage], Scope::kGroup);
    OpenVectorLoop();
    WritePrefetches(stage);
    for (int value : nest.carried) out_.Line(spell_.Restore(value));
    for (int value : nest.levels.back()) {
      out_.Line(spell_.Spell(value, true));
      if (IsCarried(value)) out_.Line(spell_.Save(value));
    }
    CloseVectorLoop();
    SaveGroupResults(kernel_.stages[stage]);
    for (int depth = 0; depth < scalar_loops; ++depth) out_.Close();
    if (may_be_empty) out_.Close();
  }

  // The points of the reduced loops that lie within the outermost of `nest`.
  Expr InnerPoints(const StageNest& nest) const {
    Expr points = 1;
    for (const int loop : std::span(nest.loops).subspan(1)) {
      if (kernel_.loops.is_reduced(loop)) points *= kernel_.loops.extents[loop];
    }
    return points;
  }

  void StartReductions(const Stage& stage, Scope scope) {
    std::vector<int> values;
    for (int value = stage.begin; value < stage.end; ++value) {
      const Statement& statement = kernel_.body[value];
      if (statement.combines() && statement.scope == scope)
        values.push_back(value);
    }
    if (values.empty()) return;
    const bool for_each_lane = !kernel_.CombinesLanes(kernel_.body[values[0]]);
    if (for_each_lane) OpenVectorLoop();
    for (int value : values) out_.Line(spell_.StartReduction(value));
    if (for_each_lane) CloseVectorLoop();
  }

  void SaveGroupResults(const Stage& stage) {
    for (const auto& [value, array] : scratch_.arrays()) {
      const Statement& result = kernel_.body[value];
      if (IsGroupResult(result) && stage.begin <= result.operands[0] &&
          result.operands[0] < stage.end) {
        out_.Line(spell_.SaveGroupResult(value));
      }
    }
  }

  void OpenScalarLoop(int loop, const std::string& begin,
                      const std::string& end) {
    const std::string i = LoopName(loop);
    out_.Open("for (int64_t ", i, " = ", begin, "; ", i, " < ", end, "; ++", i,
              ")");
  }

  void OpenVectorLoop() {
    const int loop = tiling_.vector_loop;
    int multiple = tiling_.lanes;
    while (!ExactDiv(kernel_.loops.extents[loop], multiple)) multiple /= 2;
    out_.Open("ForEachVector<kParts, ", multiple, ">(", Begin(loop), ", ",
              End(loop), ", [&](int64_t ", LoopName(loop),
              ", auto at) FERRITE_LAMBDA");
  }
  void CloseVectorLoop() { out_.Close(");"); }

  bool IsCarried(int value) const {
    return std::ranges::any_of(nests_, [&](const StageNest& nest) {
      return std::ranges::count(nest.carried, value) > 0;
    });
  }

  std::string Extent(int loop) const {
    return spell_.Index(kernel_.loops.extents[loop]);
  }
  std::string Begin(int loop) const {
    return kernel_.loops.is_reduced(loop) ? "0" : BlockBegin(loop);
  }
  std::string End(int loop) const {
    return kernel_.loops.is_reduced(loop) ? Extent(loop) : BlockEnd(loop);
  }

  const Kernel& kernel_;
  const Tiling& tiling_;
  const std::vector<StageNest> nests_;
  const std::vector<Prefetch> prefetches_;
  const Scratch scratch_;
  const StatementSpeller spell_;
  SourceWriter& out_;
};

// Returns the bytes of scratch that it needs.
int64_t WriteKernel(const Kernel& kernel, std::string_view linkage,
                    const std::string& symbol, SourceWriter& out) {
  const auto member_symbol = [&](size_t i) {
    return absl::StrCat(symbol, "_member", i);
  };
  int64_t scratch_bytes = 0;
  int members = 0;
  for (size_t i = 0; i < kernel.members.size(); ++i) {
    scratch_bytes =
        std::max(scratch_bytes,
                 WriteKernel(kernel.members[i].kernel, "static HWY_NOINLINE",
                             member_symbol(i), out));
    members += kernel.members[i].count;
  }
  OpenFunction(linkage, symbol, out);
  if (kernel.routine == Routine::kFused) {
    KernelWriter writer(kernel, out);
    writer.Write();
    scratch_bytes = writer.scratch_bytes();
  } else if (kernel.routine == Routine::kTemplate) {
    DeclareArguments(kernel, out);
    scratch_bytes = WriteTemplate(kernel, out);
    out.Line("return faults.first();");
  } else if (kernel.routine == Routine::kBundle) {
    out.Line("Bundle bundle(", members,
             ", buffers, sizes, first_tile, end_tile, memory, lookup);");
    for (size_t i = 0; i < kernel.members.size(); ++i) {
      const auto& [member, count] = kernel.members[i];
      out.Line("bundle.Run(", member_symbol(i), ", ", count, ", ",
               member.arguments.size(), ", ", member.size_count, ", ",
               member.check_count, ");");
    }
    out.Line("return bundle.fault();");
  } else {
    out.Line("Sorter<", kCpuSortTile, ">(buffers, sizes).", SortMethod(kernel),
             "(first_tile, end_tile);");
    out.Line("return 0;");
  }
  out.Close();
  return scratch_bytes;
}

// A wrong flag makes Highway fall back to a lesser target without a word.
void WriteTargetCheck(const Target& target, SourceWriter& out) {
  out.Line("static_assert(HWY_MAX_BYTES == ", target.vector_bytes,
           ", \"the compiler's flags choose the wrong Highway target\");");
}

}  // namespace

Source GenerateSource(const Plan& plan) {
  std::vector<int> all(plan.kernels.size());
  std::iota(all.begin(), all.end(), 0);
  return GenerateSource(plan, all);
}

Source GenerateSource(const Plan& plan, std::span<const int> kernels) {
  Source source;
  SourceWriter out;
  out.Line("#include \"", kPrelude, "\"");
  out.Line();
  WriteTargetCheck(plan.target, out);
  out.Line();
  out.Line("HWY_BEFORE_NAMESPACE();");
  out.Line("namespace ferrite::cpu::HWY_NAMESPACE {");
  for (int position : kernels) {
    const std::string symbol = KernelSymbol(plan, position);
    source.entry_points.push_back(
        {symbol,
         WriteKernel(plan.kernels[position], "FERRITE_KERNEL", symbol, out)});
  }
  out.Line();
  out.Line("}  // namespace ferrite::cpu::HWY_NAMESPACE");
  out.Line("HWY_AFTER_NAMESPACE();");
  source.text = std::move(out).Finish();
  return source;
}

}  // namespace ferrite::cpu
