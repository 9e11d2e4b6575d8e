#include "ferrite/codegen_cpu/placement.h"

#include <algorithm>
#include <array>
#include <vector>

#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::cpu {
namespace {

std::vector<int> StageLoops(const FusedKernel& kernel, const Stage& stage) {
  const CpuTiling& tiling = kernel.cpu_tiling();
  std::vector<int> loops;
  if (stage.sweep || stage.closes_strip) {
    for (int i = kernel.loops.parallel; i < kernel.loops.size(); ++i) {
      loops.push_back(i);
    }
  } else if (!kernel.loops.has_reduced() && tiling.cross_loop != kNone) {
    if (tiling.depth_loop != kNone) loops.push_back(tiling.depth_loop);
    loops.push_back(tiling.cross_loop);
  }
  if (!kernel.is_row_wise()) loops.push_back(tiling.vector_loop);
  return loops;
}

// The loops that each statement must be inside of, if its stage has them.
std::vector<LoopSet> EnclosingLoops(const Code& code, int vector_loop,
                                    bool has_groups) {
  constexpr LoopSet kAll = ~LoopSet{0};
  std::vector<LoopSet> enclosing;
  for (const Statement& statement : code.body) {
    LoopSet loops = statement.depends;
    statement.ForEachInput([&](int input) { loops |= enclosing[input]; });
    if (statement.varies) loops |= Only(vector_loop);
    // What is done for each group need not be repeated within it.
    const bool per_group = has_groups && (loops & Only(vector_loop)) == 0;
    if ((statement.has_effect() && !per_group) || statement.spans_all_loops()) {
      loops = kAll;
    } else if (statement.opcode == Opcode::kResult) {
      loops = statement.depends;
    }
    enclosing.push_back(loops);
  }
  return enclosing;
}

// True if `user` takes values, rather than names a reduction or a kKeep.
bool ReadsValues(const Statement& user) {
  return user.opcode != Opcode::kResult && user.opcode != Opcode::kRecall;
}

}  // namespace

std::vector<StageNest> PlaceStatements(const FusedKernel& kernel) {
  const std::vector<LoopSet> enclosing = EnclosingLoops(
      kernel, kernel.tiling().vector_loop, kernel.form == Form::kGrouped);
  std::vector<StageNest> nests;
  for (const Stage& stage : kernel.stages) {
    StageNest& nest = nests.emplace_back();
    nest.loops = StageLoops(kernel, stage);
    nest.levels.resize(nest.loops.size() + 1);
    for (int value = stage.begin; value < stage.end; ++value) {
      auto depth = nest.loops.size();
      while (depth > 0 && !(enclosing[value] & Only(nest.loops[depth - 1]))) {
        --depth;
      }
      nest.levels[depth].push_back(value);
      if (!ReadsValues(kernel.body[value])) continue;
      kernel.body[value].ForEachInput([&](int input) {
        if (input < stage.begin && !kernel.is_row_wise() &&
            (enclosing[input] & Only(kernel.cpu_tiling().vector_loop)) &&
            std::ranges::count(nest.carried, input) == 0) {
          nest.carried.push_back(input);
        }
      });
    }
  }
  return nests;
}

std::array<std::vector<int>, 2> PlaceStatements(const Callback& callback) {
  const std::vector<LoopSet> enclosing =
      EnclosingLoops(callback, Callback::kVectorLoop, /*has_groups=*/false);
  std::array<std::vector<int>, 2> levels;
  for (int value = 0; value < std::ssize(enclosing); ++value)
    levels[(enclosing[value] & Only(Callback::kVectorLoop)) != 0].push_back(
        value);
  return levels;
}

}  // namespace ferrite::cpu
