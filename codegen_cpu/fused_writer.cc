#include "ferrite/codegen_cpu/fused_writer.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen_cpu/arguments.h"
#include "ferrite/codegen_cpu/fused_emitter.h"
#include "ferrite/codegen_cpu/placement.h"
#include "ferrite/codegen_cpu/scratch.h"
#include "ferrite/codegen_cpu/traffic.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::cpu {
namespace {

class FusedWriter {
 public:
  FusedWriter(const FusedKernel& kernel, SourceWriter& out)
      : kernel_(kernel),
        tiling_(kernel.cpu_tiling()),
        nests_(PlaceStatements(kernel)),
        prefetches_(ChoosePrefetches(kernel)),
        scratch_(kernel, nests_),
        emit_(kernel, scratch_),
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
      out_.Line(emit_.DeclareArray(value));
    }
  }

  void OpenBlockLoop() {
    const std::vector<Expr> counts = CountBlocks(kernel_.loops, tiling_);
    const auto emit = [&](std::string* text, const Expr& count) {
      *text += emit_.Index(count);
    };
    out_.Line("for (Blocks<", counts.size(), "> block({",
              absl::StrJoin(counts, ", ", emit), "}, first_tile, end_tile);");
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
      for (int value : values) out_.Line(emit_.Line(value, false));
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
                emit_.Index(prefetch.index),
                prefetch.offset == kNone ? "" : absl::StrCat(" + ahead", i),
                ");");
    }
  }

  void WriteTransposes(Opcode opcode) {
    for (const auto& [value, array] : scratch_.arrays()) {
      const Statement& statement = kernel_.body[value];
      if (statement.transposed && statement.opcode == opcode) {
        out_.Line(emit_.Transpose(value));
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
    for (int value : nest.levels.front()) out_.Line(emit_.Line(value, false));
    if (std::ranges::all_of(std::span(nest.levels).subspan(1),
                            &std::vector<int>::empty))
      return;
    const int scalar_loops = nest.loops.size() - 1;
    // A load that has moved out of an empty loop may be of an empty tensor.
    const Expr inner_points = InnerPoints(nest);
    const bool may_be_empty =
        !kernel_.loops.ranges().ProveLess(0, inner_points);
    if (may_be_empty) out_.Open("if (", emit_.Index(inner_points), " > 0)");
    for (int depth = 0; depth < scalar_loops; ++depth) {
      const int loop = nest.loops[depth];
      OpenScalarLoop(loop, Begin(loop), End(loop));
      for (int value : nest.levels[depth + 1]) {
        out_.Line(emit_.Line(value, false));
      }
    }
    StartReductions(kernel_.stages[stage], Scope::kGroup);
    OpenVectorLoop();
    WritePrefetches(stage);
    for (int value : nest.carried) out_.Line(emit_.Restore(value));
    for (int value : nest.levels.back()) {
      out_.Line(emit_.Line(value, true));
      if (IsCarried(value)) out_.Line(emit_.Save(value));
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
    for (int value : values) out_.Line(emit_.StartReduction(value));
    if (for_each_lane) CloseVectorLoop();
  }

  void SaveGroupResults(const Stage& stage) {
    for (const auto& [value, array] : scratch_.arrays()) {
      const Statement& result = kernel_.body[value];
      if (IsGroupResult(result) && stage.begin <= result.operands[0] &&
          result.operands[0] < stage.end) {
        out_.Line(emit_.SaveGroupResult(value));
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
    const int multiple = MultipleOf(kernel_.loops.extents[loop], tiling_.lanes);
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
    return emit_.Index(kernel_.loops.extents[loop]);
  }
  std::string Begin(int loop) const {
    return kernel_.loops.is_reduced(loop) ? "0" : BlockBegin(loop);
  }
  std::string End(int loop) const {
    return kernel_.loops.is_reduced(loop) ? Extent(loop) : BlockEnd(loop);
  }

  const FusedKernel& kernel_;
  const CpuTiling& tiling_;
  const std::vector<StageNest> nests_;
  const std::vector<Prefetch> prefetches_;
  const Scratch scratch_;
  const FusedEmitter emit_;
  SourceWriter& out_;
};

}  // namespace

int64_t WriteBody(const FusedKernel& kernel, SourceWriter& out) {
  FusedWriter writer(kernel, out);
  writer.Write();
  return writer.scratch_bytes();
}

}  // namespace ferrite::cpu
