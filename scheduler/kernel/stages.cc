#include "ferrite/scheduler/kernel/stages.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

// A value that takes this many instructions is kept rather than computed again.
constexpr int kWorthKeeping = 8;

// When each instruction can first run.
struct Timing {
  explicit Timing(const Nest& nest)
      : depends(Dependences(nest)), closing(FollowsColumns(nest)) {
    for (size_t value = 0; value < nest.body.size(); ++value) {
      const Instruction& instruction = nest.body[value];
      int latest = 0;
      instruction.ForEachInput(
          [&](int input) { latest = std::max(latest, phase[input]); });
      phase.push_back(latest + (instruction.opcode == Opcode::kResult));
      swept.push_back((depends[value] & nest.loops.reduced_set()) != 0 &&
                      !closing[value]);
      if (swept.back()) sweeps = std::max(sweeps, phase.back() + 1);
    }
  }

  std::vector<LoopSet> depends;
  std::vector<bool> closing;  // runs only once a strip is done
  std::vector<int> phase;     // how many sweeps must have finished
  std::vector<bool> swept;
  int sweeps = 0;
};

class Stager {
 public:
  Stager(const Nest& nest, const KeepPolicy& policy)
      : body_(nest.body),
        policy_(policy),
        timing_(nest),
        computed_(timing_.sweeps, std::vector<bool>(body_.size())),
        recalled_(computed_),
        lives_(body_.size()),
        positions_(body_.size(), kNone),
        keeps_(body_.size(), kNone),
        staged_{{nest.loops, {}, nest.nodes}} {}

  StagedNest Run() && {
    for (int sweep = 0; sweep < timing_.sweeps; ++sweep) {
      for (int value = 0; value < std::ssize(body_); ++value) {
        if (IsGoal(value) && timing_.phase[value] == sweep) Need(value, sweep);
      }
    }
    for (int phase = 0; phase <= timing_.sweeps; ++phase) {
      EmitRow(phase);
      if (phase < timing_.sweeps) EmitSweep(phase);
    }
    for (int value : InEmissionOrder(ClosingWork())) Copy(value);
    CloseStage({.closes_strip = true});
    return std::move(staged_);
  }

 private:
  // The sweeps that first compute a value and last recall it.
  struct Life {
    bool is_kept() const { return last_recall != kNone; }

    int first = kNone;
    int last_recall = kNone;
  };

  struct Recomputation {
    int work = 0;
    int loaded_bytes = 0;
  };

  // What follows the columns, with all else that it needs: nothing that was
  // computed within the strip outlasts it.
  std::vector<bool> ClosingWork() const {
    std::vector<bool> members = timing_.closing;
    for (size_t value = body_.size(); value-- > 0;) {
      if (!members[value] || body_[value].opcode == Opcode::kResult) continue;
      body_[value].ForEachInput([&](int input) { members[input] = true; });
    }
    return members;
  }

  bool IsGoal(int value) const {
    return timing_.swept[value] && (body_[value].has_effect() ||
                                    body_[value].opcode == Opcode::kReduce);
  }

  void Need(int value, int sweep) {
    if (!timing_.swept[value] || computed_[sweep][value]) return;
    Life& life = lives_[value];
    if (life.first != kNone && (life.is_kept() || ShouldKeep(value))) {
      life.last_recall = sweep;
      recalled_[sweep][value] = true;
      return;
    }
    if (life.first == kNone) life.first = sweep;
    computed_[sweep][value] = true;
    if (body_[value].opcode == Opcode::kResult) return;  // of a group
    body_[value].ForEachInput([&](int input) { Need(input, sweep); });
  }

  void Measure(int value, absl::flat_hash_set<int>& seen,
               Recomputation& total) const {
    if (!timing_.swept[value] || lives_[value].is_kept() ||
        body_[value].opcode == Opcode::kResult || !seen.insert(value).second) {
      return;
    }
    const Instruction& instruction = body_[value];
    total.work += CostOf(instruction);
    if (instruction.opcode == Opcode::kLoad) {
      const Reach reach = policy_.reach[value];
      if (reach == Reach::kStrided) total.work += kWorthKeeping;
      if (reach != Reach::kUniform) {
        total.loaded_bytes += ByteSize(instruction.type);
      }
    }
    instruction.ForEachInput([&](int input) { Measure(input, seen, total); });
  }

  // Where loads are kept, a value stands in for them if it is no larger.
  bool ShouldKeep(int value) const {
    if (!policy_.enabled || body_[value].opcode == Opcode::kScan ||
        (timing_.depends[value] & Only(policy_.vector_loop)) == 0) {
      return false;
    }
    absl::flat_hash_set<int> seen;
    Recomputation again;
    Measure(value, seen, again);
    return again.work >= kWorthKeeping ||
           (policy_.keep_loads &&
            again.loaded_bytes >= ByteSize(body_[value].type));
  }

  int Push(Instruction instruction) {
    staged_.nest.body.push_back(std::move(instruction));
    return static_cast<int>(staged_.nest.body.size()) - 1;
  }

  void Copy(int value) {
    Instruction copy = body_[value];
    copy.UpdateInputs([&](int input) { return positions_[input]; });
    positions_[value] = Push(std::move(copy));
  }

  // Results open a stage. Effects close it, so that every load precedes every
  // store.
  std::vector<int> InEmissionOrder(const std::vector<bool>& members) const {
    std::vector<int> values;
    for (int value = 0; value < std::ssize(body_); ++value) {
      if (members[value]) values.push_back(value);
    }
    std::ranges::stable_sort(values, {}, [&](int value) {
      if (body_[value].opcode == Opcode::kResult) return 0;
      return body_[value].has_effect() ? 2 : 1;
    });
    return values;
  }

  void CloseStage(Stage stage) {
    stage.begin = staged_.stages.empty() ? 0 : staged_.stages.back().end;
    stage.end = static_cast<int>(staged_.nest.body.size());
    if (stage.begin < stage.end) staged_.stages.push_back(stage);
  }

  void EmitRow(int phase) {
    std::vector<bool> members(body_.size());
    for (size_t value = 0; value < body_.size(); ++value) {
      members[value] = !timing_.swept[value] && !timing_.closing[value] &&
                       timing_.phase[value] == phase;
    }
    for (int value : InEmissionOrder(members)) Copy(value);
    CloseStage({.sweep = false});
  }

  void EmitSweep(int sweep) {
    int kept_bytes = 0;
    for (int value = 0; value < std::ssize(body_); ++value) {
      const DType type = body_[value].type;
      const Life& life = lives_[value];
      if (life.first <= sweep && sweep < life.last_recall) {
        kept_bytes += ByteSize(type);
      }
      if (recalled_[sweep][value] && !computed_[sweep][value]) {
        positions_[value] = Push({.opcode = Opcode::kRecall,
                                  .type = type,
                                  .operands = {keeps_[value]}});
      }
    }
    for (int value : InEmissionOrder(computed_[sweep])) {
      Copy(value);
      if (lives_[value].is_kept() && lives_[value].first == sweep) {
        keeps_[value] = Push({.opcode = Opcode::kKeep,
                              .type = body_[value].type,
                              .operands = {positions_[value]}});
      }
    }
    staged_.kept_bytes = std::max(staged_.kept_bytes, kept_bytes);
    CloseStage({.sweep = true});
  }

  const std::vector<Instruction>& body_;
  const KeepPolicy& policy_;
  const Timing timing_;
  // For each sweep and value.
  std::vector<std::vector<bool>> computed_;
  std::vector<std::vector<bool>> recalled_;
  std::vector<Life> lives_;
  // For each value, where it was last emitted and where it is kept.
  std::vector<int> positions_;
  std::vector<int> keeps_;
  StagedNest staged_;
};

}  // namespace

StagedNest FormStages(const Nest& nest, const KeepPolicy& policy) {
  return Stager(nest, policy).Run();
}

std::vector<int> SweepsNeeded(const Nest& nest) {
  Timing timing(nest);
  for (size_t value = 0; value < nest.body.size(); ++value) {
    timing.phase[value] += timing.swept[value];
  }
  return std::move(timing.phase);
}

int CountSweeps(const Nest& nest) { return Timing(nest).sweeps; }

}  // namespace ferrite
