#include "ferrite/codegen_cpu/prebuilt/fused_runner.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "ferrite/codegen_cpu/prebuilt/fused_routine.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/machine.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::cpu::prebuilt {
namespace {

class FusedRunner {
 public:
  FusedRunner(const FusedKernel& kernel, const FusedRoutine& fused,
              Invocation& invocation, Arena& arena)
      : kernel_(kernel),
        tiling_(kernel.cpu_tiling()),
        fused_(fused),
        line_loop_(fused.routine.indices.grid().line_loop),
        machine_(fused.routine, invocation, arena),
        indices_(machine_.indices()),
        runs_(kernel.loops.tiled()) {}

  // Neighbouring tiles may become the lines of one block.
  void RunTiles(int64_t first, int64_t end) {
    const int tiled = runs_.size();
    absl::InlinedVector<int64_t, kUsualLoops> counts(tiled), position(tiled);
    int64_t total = 1, rest = first;
    for (int loop = tiled - 1; loop >= 0; --loop) {
      total *= counts[loop] = machine_.Evaluate(fused_.tile_counts[loop]);
      position[loop] = IndexMod(rest, counts[loop]);
      rest = IndexFloorDiv(rest, counts[loop]);
    }
    const bool lines_are_tiles =
        line_loop_ != kNone && line_loop_ < tiled &&
        !tiling_.IsBlocked(line_loop_) &&
        (kernel_.is_row_wise() || counts[tiling_.vector_loop] == 1);
    for (int64_t left = std::min(end, total) - first; left > 0;) {
      StartTile(position);
      int64_t lines = 1;
      if (lines_are_tiles) {
        lines = std::min<int64_t>(
            {most_lines_, left, counts[line_loop_] - position[line_loop_]});
        machine_.SetLines(lines);
      }
      RunTile();
      left -= lines;
      int loop = lines_are_tiles ? line_loop_ : tiled - 1;
      for (position[loop] += lines; loop > 0 && position[loop] == counts[loop];
           ++position[--loop])
        position[loop] = 0;
    }
  }

 private:
  static constexpr int kUsualLoops = 8;

  // Within this tile.
  Run RunOf(int loop) {
    return loop < std::ssize(runs_)
               ? runs_[loop]
               : Run{0, machine_.Evaluate(fused_.extents[loop])};
  }

  void StartTile(std::span<const int64_t> position) {
    for (int loop = 0; loop < std::ssize(runs_); ++loop) {
      const int64_t length = tiling_.TileAlong(loop);
      runs_[loop] = Run::Piece(position[loop] * length, length,
                               indices_[fused_.extents[loop]]);
      indices_.Set(loop, runs_[loop].begin);
      if (loop == tiling_.cross_loop)
        indices_.Set(Grid::kCrossBegin, runs_[loop].begin);
      if (loop == tiling_.depth_loop)
        indices_.Set(Grid::kDepthBegin, runs_[loop].begin);
    }
    const int64_t points = RunOf(tiling_.vector_loop).size();
    most_lines_ = machine_.MostLines(points);
    machine_.SetPoints(
        std::clamp<int64_t>(points, 1, fused_.routine.block_points));
  }

  void RunTile() {
    const std::span<const FusedRoutine::Stage> stages = fused_.stages;
    if (!kernel_.is_row_wise()) {
      // Lanes are independent, so each piece of the tile goes all the way.
      return ForEachPiece([&] {
        Transpose(/*is_inward=*/true);
        RunStages(stages);
        Transpose(/*is_inward=*/false);
      });
    }
    if (!kernel_.loops.has_strip()) return RunStages(stages);
    const int closing = kernel_.stages.back().closes_strip;
    RunStages({&fused_.strip_start, 1});
    ForEachStep(kernel_.loops.parallel - 1,
                [&] { RunStages(stages.first(stages.size() - closing)); });
    RunStages(stages.last(closing));
  }

  void RunStages(std::span<const FusedRoutine::Stage> stages) {
    for (const FusedRoutine::Stage& stage : stages) {
      RunSegment(stage.start);
      RunLoops(stage, 0);
    }
  }

  void RunLoops(const FusedRoutine::Stage& stage, size_t depth) {
    if (depth < stage.loops.size())
      return ForEachStep(stage.loops[depth],
                         [&] { RunLoops(stage, depth + 1); });
    if (!stage.sweeps_lanes) return RunSegment(stage.body);
    RunSegment(stage.group_start);
    ForEachPiece([&] { RunSegment(stage.body); });
    RunSegment(stage.group_end);
  }

  void RunSegment(int segment) {
    if (segment != kNone) machine_.Run(segment);
  }

  template <typename Body>
  void ForEachStep(int loop, const Body& body) {
    const Run run = RunOf(loop);
    const int64_t step = loop == line_loop_ ? most_lines_ : 1;
    for (int64_t i = run.begin; i < run.end; i += step) {
      indices_.Set(loop, i);
      if (loop == line_loop_) machine_.SetLines(std::min(step, run.end - i));
      body();
    }
    if (loop == line_loop_) machine_.SetLines(1);
  }

  // Along the vector loop.
  template <typename Body>
  void ForEachPiece(const Body& body) {
    const Run run = RunOf(tiling_.vector_loop);
    const Routine& routine = fused_.routine;
    for (int64_t i = run.begin, points = 0; i < run.end; i += points) {
      points = std::min<int64_t>(run.end - i, routine.block_points);
      if (fused_.takes_spans && points < tiling_.lanes)
        points = std::min<int64_t>(points, routine.part_lanes);
      indices_.Set(tiling_.vector_loop, i);
      machine_.SetPoints(points);
      body();
    }
  }

  // With a third loop in the tile, it goes plane by plane.
  void Transpose(bool is_inward) {
    for (const FusedRoutine::Transposed& it : fused_.transposed) {
      if (it.is_inward != is_inward) continue;
      const int other = tiling_.OtherCrossed(it.across);
      const Run across = RunOf(it.across);
      const Run planes = other == kNone ? Run{0, 1} : RunOf(other);
      indices_.Set(it.across, across.begin);
      for (int64_t plane = planes.begin; plane < planes.end; ++plane) {
        if (other != kNone) indices_.Set(other, plane);
        const auto corner = [&](const Place& place) {
          return machine_.BufferOf(place) +
                 machine_.Evaluate(place.index.first) * place.bytes;
        };
        it.primitive({.buffer = corner(it.in_buffer),
                      .scratch = corner(it.in_array),
                      .points = indices_.Get(Grid::kPoints),
                      .crosses = across.size(),
                      .pitch = machine_.Evaluate(it.pitch),
                      .scratch_pitch = it.array_pitch});
      }
    }
  }

  const FusedKernel& kernel_;
  const CpuTiling& tiling_;
  const FusedRoutine& fused_;
  const int line_loop_;
  Machine machine_;
  Indices& indices_;
  // What this tile has of each loop that is tiled.
  absl::InlinedVector<Run, kUsualLoops> runs_;
  int most_lines_ = 1;
};

}  // namespace

void RunFused(const FusedKernel& kernel, const FusedRoutine& fused,
              Invocation& invocation, Arena arena) {
  FusedRunner(kernel, fused, invocation, arena)
      .RunTiles(invocation.first_tile, invocation.end_tile);
  // For the stores that went around the caches.
  if (kernel.cpu_tiling().exceeds_cache != 0)
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

}  // namespace ferrite::cpu::prebuilt
