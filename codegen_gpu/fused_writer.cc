#include "ferrite/codegen_gpu/fused_writer.h"

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen_gpu/arguments.h"
#include "ferrite/codegen_gpu/coordinates.h"
#include "ferrite/codegen_gpu/fused_emitter.h"
#include "ferrite/codegen_gpu/layout.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::gpu {
namespace {

using absl::StrCat;

class FusedWriter {
 public:
  FusedWriter(const FusedKernel& kernel, const Layout& layout,
              SourceWriter& out)
      : kernel_(kernel), layout_(layout), emit_(kernel, layout_), out_(out) {}

  void Write() {
    WriteDeclarations();
    if (!layout_.mailboxes.empty()) OpenMailboxes();
    WriteThreadCoordinates(kernel_, out_);
    if (kernel_.loops.has_reduced()) {
      MoveTiles(Opcode::kLoad);
      WriteStages();
    } else {
      WriteInvariants();
      WriteBatch(Whole());
    }
    MoveTiles(Opcode::kStore);
  }

 private:
  Stage Whole() const { return {.end = static_cast<int>(kernel_.body.size())}; }

  std::vector<int> Find(Opcode opcode, const Stage& stage) const {
    std::vector<int> found;
    for (int position = stage.begin; position < stage.end; ++position) {
      if (kernel_.body[position].opcode == opcode) found.push_back(position);
    }
    return found;
  }

  std::vector<int> Reductions(Scope scope, const Stage& stage) const {
    std::vector<int> found = Find(Opcode::kReduce, stage);
    std::erase_if(found, [&](int position) {
      return kernel_.body[position].scope != scope;
    });
    return found;
  }

  void WriteDeclarations() {
    DeclareSizes(kernel_, layout_.aligned, out_);
    out_.Line("constexpr int kSteps = ", kernel_.gpu_tiling().steps, ";");
    if (kernel_.check_count > 0) out_.Line("Faults<true> faults(checks);");
    for (int number = 0; number < layout_.tiles.size(); ++number) {
      out_.Line(emit_.DeclareTile(number));
    }
    for (int number = 0; number < layout_.caches.size(); ++number) {
      out_.Line(emit_.DeclareCache(number));
    }
    if (!kernel_.is_row_wise() && kernel_.gpu_tiling().reduced_threads > 1) {
      out_.Line("FERRITE_SHARED ColumnExchange<",
                kernel_.gpu_tiling().parallel_threads, ", ",
                kernel_.gpu_tiling().reduced_threads, "> exchange;");
    }
  }

  // The wait for the other blocks comes only before the first merge, by which
  // time they have long been ready.
  void OpenMailboxes() {
    const GpuTiling& tiling = kernel_.gpu_tiling();
    for (const auto& [position, place] : layout_.mailboxes) {
      const std::string type =
          StrCat(emit_.CombinerType(position), ", ", tiling.row_blocks);
      if (tiling.cooperative) {
        out_.Line("const GridExchange<", type, ", ", kExchangeSlotBytes,
                  "> mailbox", position, "(",
                  BufferName(kernel_.arguments.size() - 1), ", block / ",
                  tiling.row_blocks, " * ", layout_.mailboxes.size(), " + ",
                  place, ");");
      } else {
        out_.Line("const ClusterExchange<", type, ", ", kMailboxBytes,
                  "> mailbox", position, "(", place, ");");
      }
    }
    if (!tiling.cooperative) out_.Line("ArriveAtCluster();");
  }

  // Fills the tiles that are loaded, or drains those that are stored.
  void MoveTiles(Opcode direction) {
    std::vector<std::string> lines;
    for (int number = 0; number < layout_.tiles.size(); ++number) {
      if (kernel_.body[layout_.tiles[number].access].opcode == direction) {
        lines.push_back(emit_.MoveTile(number));
      }
    }
    if (lines.empty()) return;
    lines.emplace(direction == Opcode::kLoad ? lines.end() : lines.begin(),
                  "Barrier();");
    for (const std::string& line : lines) out_.Line(line);
  }

  // What all steps of a thread have in common, in a pointwise kernel.
  void WriteInvariants() {
    const LoopSet fixed =
        KeepsItsColumns(kernel_) ? Only(kernel_.gpu_tiling().vector_loop) : 0;
    for (int position = 0; position < kernel_.body.size(); ++position) {
      const Statement& statement = kernel_.body[position];
      if ((statement.depends & ~fixed) != 0 || statement.has_effect()) continue;
      out_.Line(emit_.Line(position, statement.depends == 0
                                         ? "WholeLanes<1>{true}"
                                         : "columns"));
      invariants_.insert(position);
    }
  }

  void WriteStages() {
    if (kernel_.loops.has_strip()) {
      DeclareCombiners(Reductions(Scope::kColumn, Whole()), "[kSteps]");
      OpenStrip(kernel_, out_);
    }
    for (const Stage& stage : kernel_.stages) {
      if (stage.closes_strip) {
        out_.Close();
        out_.Line("constexpr Index batch = 0;");
        WriteBatch(stage);
      } else if (stage.sweep) {
        WriteSweep(stage);
        swept_ = true;
      } else {
        WriteRowStage(stage);
      }
    }
  }

  // All threads of a row compute its values, and the first stores them.
  void WriteRowStage(const Stage& stage) {
    const bool shared = kernel_.gpu_tiling().reduced_threads > 1;
    for (int position = stage.begin; position < stage.end; ++position) {
      const Statement& statement = kernel_.body[position];
      out_.Line(
          emit_.Line(position, statement.opcode == Opcode::kStore && shared
                                   ? "Where(rows, member == 0)"
                                   : "rows"));
    }
  }

  void DeclareCombiners(std::span<const int> positions,
                        std::string_view count = "") {
    for (int position : positions) {
      out_.Line(emit_.CombinerType(position), " ", ValueName(position), count,
                ";");
    }
  }

  void WriteSweep(const Stage& stage) {
    const std::vector<int> reductions = Reductions(Scope::kRow, stage);
    const std::vector<int> groups = Reductions(Scope::kGroup, stage);
    const std::vector<int> scans = Find(Opcode::kScan, stage);
    DeclareCombiners(reductions);
    DeclareCombiners(groups, "[kSteps]");
    DeclareCombiners(scans);
    for (int position : Find(Opcode::kKeep, stage)) {
      out_.Line(emit_.PackedType(position), " ", ValueName(position),
                "[kSteps];");
    }
    const std::string batches = emit_.Index(layout_.batches);
    if (layout_.batches == 1) {
      out_.Open();
      out_.Line("constexpr Index batch = 0;");
    } else {
      out_.Line("FERRITE_NO_UNROLL");
      // The end of the row is the part most likely to be still in a cache.
      if (swept_ && reductions.empty() && scans.empty()) {
        out_.Open("for (Index batch = ", batches, "; batch-- > 0;)");
      } else {
        out_.Open("for (Index batch = 0; batch < ", batches, "; ++batch)");
      }
    }
    WriteBatch(stage);
    out_.Close();
    WriteGroupMerges(groups);
    WriteMerges(reductions);
  }

  void WriteGroupMerges(std::span<const int> groups) {
    for (int position : groups) {
      out_.Line("FERRITE_UNROLL");
      out_.Line("for (auto& group : ", ValueName(position), ") MergeInWarp<",
                kernel_.loops.extents.back().constant_term() /
                    kernel_.gpu_tiling().lanes,
                ">(group);");
    }
  }

  void WriteMerges(std::span<const int> reductions) {
    const int threads = kernel_.gpu_tiling().reduced_threads;
    if (threads == 1 || reductions.empty()) return;
    const bool across_warps = kernel_.is_row_wise() && threads > kGpuWarp;
    // An exchange is free again after the barrier of the strip's next row.
    const bool repeats = kernel_.loops.has_strip();
    const std::string turn =
        repeats ? StrCat("[", LoopName(kernel_.loops.parallel - 1), " % 2]")
                : "";
    for (int position : reductions) {
      const std::string name = ValueName(position);
      if (across_warps) {
        out_.Line("FERRITE_SHARED RowExchange<decltype(", name, "), ",
                  threads / kGpuWarp, "> exchange", position,
                  repeats ? "[2];" : ";");
        out_.Line("exchange", position, turn, ".Publish(", name, ");");
      } else if (kernel_.is_row_wise()) {
        out_.Line("MergeInWarp<", threads, ">(", name, ");");
      } else {
        out_.Line("exchange.Merge(", name, ");");
      }
    }
    if (!across_warps) return;
    out_.Line("Barrier();");
    for (int position : reductions) {
      out_.Line(ValueName(position), " = exchange", position, turn,
                ".Collect();");
    }
    if (kernel_.gpu_tiling().row_blocks > 1)
      WriteMergesAcrossBlocks(reductions);
  }

  void WriteMergesAcrossBlocks(std::span<const int> reductions) {
    if (!kernel_.gpu_tiling().cooperative &&
        reductions[0] == layout_.mailboxes.begin()->first) {
      out_.Line("WaitForCluster();");
    }
    for (int position : reductions) {
      out_.Line("mailbox", position, ".Publish(", ValueName(position), ");");
    }
    for (int position : reductions) {
      out_.Line(ValueName(position), " = mailbox", position, ".Collect();");
    }
  }

  // A batch goes over its steps twice. The first pass only issues loads, so
  // that all are in flight before the second waits for any.
  void WriteBatch(const Stage& stage) {
    const std::set<int> early = EarlyLoads(stage);
    if (!early.empty()) WriteEarlyLoads(stage, early);
    if (!kernel_.loops.has_reduced()) MoveTiles(Opcode::kLoad);

    std::set<int> roots;
    for (Opcode opcode :
         {Opcode::kStore, Opcode::kCheck, Opcode::kReduce, Opcode::kKeep}) {
      for (int position : Find(opcode, stage)) roots.insert(position);
    }
    // A load may serve only to address another, and still have to be cached.
    for (const SharedCache& cache : layout_.caches) {
      if (cache.load >= stage.begin && cache.load < stage.end)
        roots.insert(cache.load);
    }
    std::set<int> needed = InputsOf(stage, roots, /*opaque=*/early);
    needed.merge(roots);
    OpenSteps();
    // A scan along a row needs all of its threads, live or not.
    const bool all_take_part =
        kernel_.is_row_wise() && !Find(Opcode::kScan, stage).empty();
    if (!all_take_part) out_.Line("if (!live.any()) continue;");
    for (int position : needed) {
      if (all_take_part && kernel_.body[position].opcode == Opcode::kReduce)
        out_.Line("if (live.any())");
      WriteInBatch(position, early);
      if (const auto line = emit_.FillCache(position)) out_.Line(*line);
    }
    out_.Close();
  }

  void WriteEarlyLoads(const Stage& stage, const std::set<int>& early) {
    for (int position : early) {
      out_.Line(emit_.LoadedType(position), " early", position, "[kSteps];");
    }
    const std::set<int> inputs = InputsOf(stage, early, /*opaque=*/{});
    OpenSteps();
    for (int position = stage.begin; position < stage.end; ++position) {
      if (early.contains(position)) {
        out_.Line("early", position, "[step] = ", emit_.Load(position, "live"),
                  ";");
      }
      if (inputs.contains(position)) WriteInBatch(position, early);
    }
    out_.Close();
  }

  void OpenSteps() {
    out_.Line("FERRITE_UNROLL");
    out_.Open("for (int step = 0; step < kSteps; ++step)");
    WriteStepCoordinates(kernel_, out_);
  }

  void WriteInBatch(int position, const std::set<int>& early) {
    if (early.contains(position)) {
      out_.Line("const auto ", ValueName(position), " = Unpack(early", position,
                "[step]);");
    } else {
      out_.Line(emit_.Line(position, "live"));
    }
  }

  // The loads of `stage` that are worth issuing early, and can be.
  std::set<int> EarlyLoads(const Stage& stage) const {
    std::set<int> early;
    std::set<int> late;  // values that come from on-chip memory
    for (int position = stage.begin; position < stage.end; ++position) {
      if (invariants_.contains(position)) continue;
      const Statement& statement = kernel_.body[position];
      bool waits = statement.opcode == Opcode::kRecall ||
                   statement.opcode == Opcode::kScan ||
                   layout_.tile_of.contains(position);
      statement.ForEachInput([&](int input) { waits |= late.contains(input); });
      // What all rows read is in the first-level cache, and must not take
      // registers from a row that is kept in them.
      const bool cached =
          swept_ && kernel_.persistent() &&
          (statement.depends & ~kernel_.loops.reduced_set()) == 0;
      if (waits) {
        late.insert(position);
      } else if (statement.opcode == Opcode::kLoad && !cached) {
        early.insert(position);
      }
    }
    return early;
  }

  // The statements of `stage` whose values `users` need, directly or through
  // statements that are not `opaque`.
  std::set<int> InputsOf(const Stage& stage, const std::set<int>& users,
                         const std::set<int>& opaque) const {
    std::set<int> inputs;
    for (int position = stage.end - 1; position >= stage.begin; --position) {
      if (!users.contains(position) && !inputs.contains(position)) continue;
      if (opaque.contains(position)) continue;
      kernel_.body[position].ForEachInput([&](int input) {
        if (input >= stage.begin && !invariants_.contains(input)) {
          inputs.insert(input);
        }
      });
    }
    return inputs;
  }

  const FusedKernel& kernel_;
  const Layout& layout_;
  const FusedEmitter emit_;
  SourceWriter& out_;
  std::set<int> invariants_;  // written before the batch
  bool swept_ = false;        // a sweep has been written
};

}  // namespace

void WriteFusedBody(const FusedKernel& kernel, const Layout& layout,
                    SourceWriter& out) {
  FusedWriter(kernel, layout, out).Write();
}

}  // namespace ferrite::gpu
