#include "ferrite/codegen_cpu/placement.h"

#include <algorithm>
#include <vector>

#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"

namespace ferrite::cpu {
namespace {

LoopSet Only(int loop) { return LoopSet{1} << loop; }

std::vector<int> StageLoops(const Kernel& kernel, const Stage& stage) {
  const Tiling& tiling = kernel.tiling;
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
std::vector<LoopSet> EnclosingLoops(const Kernel& kernel) {
  constexpr LoopSet kAll = ~LoopSet{0};
  const bool has_groups = kernel.form == Form::kGrouped;
  std::vector<LoopSet> enclosing;
  for (const Statement& statement : kernel.body) {
    LoopSet loops = statement.depends;
    statement.ForEachInput([&](int input) { loops |= enclosing[input]; });
    if (statement.varies) loops |= Only(kernel.tiling.vector_loop);
    // What is done for each group need not be repeated within it.
    const bool per_group =
        has_groups && (loops & Only(kernel.tiling.vector_loop)) == 0;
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

std::vector<StageNest> PlaceStatements(const Kernel& kernel) {
  const std::vector<LoopSet> enclosing = EnclosingLoops(kernel);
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
            (enclosing[input] & Only(kernel.tiling.vector_loop)) &&
            std::ranges::count(nest.carried, input) == 0) {
          nest.carried.push_back(input);
        }
      });
    }
  }
  return nests;
}

}  // namespace ferrite::cpu
