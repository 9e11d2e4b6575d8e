#include "ferrite/scheduler/nest/nest.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// Combining across lanes takes several rounds, each with a shuffle.
constexpr int kScanRounds = 4;

LoopSet LoopsOf(Scope scope, const Loops& loops) {
  if (scope == Scope::kRow) return loops.reduced_set();
  return Only((scope == Scope::kGroup ? loops.size() : loops.parallel) - 1);
}

std::string Heading(const Nest& nest) {
  if (const auto* sort = std::get_if<SortRows>(&nest.opaque))
    return absl::StrCat("sort ", sort->rows, " rows of ", sort->length,
                        ", keeping ", sort->count);
  if (const auto* call = std::get_if<FunctionCall>(&nest.opaque))
    return absl::StrCat("call \"", absl::Utf8SafeCEscape(call->function), "\"");
  return "loops " + ToString(nest.loops);
}

}  // namespace

Form FormOf(const Nest& nest) {
  for (const Instruction& instruction : nest.body) {
    if (instruction.opcode == Opcode::kDot)
      return instruction.scope == Scope::kGroup ? Form::kAttention
                                                : Form::kGemm;
    if (instruction.opcode == Opcode::kScan) return Form::kScanning;
    if (instruction.scope == Scope::kGroup) return Form::kGrouped;
    if (instruction.scope == Scope::kColumn) return Form::kMixedOrder;
    if (instruction.write == Write::kInOrder) return Form::kOrdered;
  }
  return Form::kPlain;
}

bool Updates(const Nest& nest) {
  return std::ranges::any_of(nest.body, [](const Instruction& instruction) {
    return instruction.write != Write::kFirst;
  });
}

std::vector<Expr> LoopVariables(int count) {
  std::vector<Expr> variables;
  for (int loop = 0; loop < count; ++loop) {
    variables.push_back(Expr::Variable(loop));
  }
  return variables;
}

std::vector<Expr> ExtentsOf(const Loops& loops, LoopSet set) {
  std::vector<Expr> extents;
  for (int loop = 0; loop < loops.size(); ++loop) {
    if ((set & Only(loop)) != 0) extents.push_back(loops.extents[loop]);
  }
  return extents;
}

bool IsAffine(const Expr& index) {
  return std::ranges::all_of(index.terms(), [](const Term& term) {
    int variables = 0;
    for (const auto& factor : term.factors) {
      if (!factor->HasVariables()) continue;
      if (!factor->is_leaf()) return false;
      ++variables;
    }
    return variables <= 1;
  });
}

Expr Coefficient(const Expr& index, int loop) {
  if (!index.HasVariable(loop) && !index.overflowed()) return 0;
  return DivideTerms(index, Expr::Variable(loop)).quotient;
}

std::vector<LoopSet> Dependences(const Nest& nest) {
  const LoopSet all = Only(nest.loops.size()) - 1;
  std::vector<LoopSet> depends;
  depends.reserve(nest.body.size());
  for (const Instruction& instruction : nest.body) {
    LoopSet set = VariablesOf(instruction.index);
    instruction.ForEachInput([&](int input) { set |= depends[input]; });
    if (instruction.spans_all_loops()) {
      set = all;
    } else if (instruction.opcode == Opcode::kResult) {
      set = all & ~LoopsOf(instruction.scope, nest.loops);
    } else if (instruction.opcode == Opcode::kDot ||
               instruction.opcode == Opcode::kAttend) {
      if (instruction.bits != kWeightedMean)
        set = depends[instruction.operands[0]];
      set &= ~LoopsOf(instruction.scope, nest.loops);
    } else if (instruction.opcode == Opcode::kRowSum) {
      set &= ~nest.loops.reduced_set();
    } else if (instruction.opcode == Opcode::kGiven) {
      set = instruction.gives_vector() ? all : all >> 1;
    }
    depends.push_back(set);
  }
  return depends;
}

std::vector<bool> Follows(
    const Nest& nest, absl::FunctionRef<bool(const Instruction&)> is_source) {
  std::vector<bool> follows;
  for (const Instruction& instruction : nest.body) {
    bool found = is_source(instruction);
    instruction.ForEachInput([&](int input) { found |= follows[input]; });
    follows.push_back(found);
  }
  return follows;
}

std::vector<bool> SourcesOf(const Nest& nest, int value) {
  std::vector<bool> sources(nest.body.size());
  sources[value] = true;
  for (; value >= 0; --value) {
    if (sources[value])
      nest.body[value].ForEachInput([&](int input) { sources[input] = true; });
  }
  return sources;
}

std::vector<bool> FollowsColumns(const Nest& nest) {
  return Follows(nest, [](const Instruction& instruction) {
    return instruction.opcode == Opcode::kResult &&
           instruction.scope == Scope::kColumn;
  });
}

std::vector<int> BuffersOf(const Nest& nest, Opcode opcode) {
  std::vector<int> buffers;
  for (const Instruction& instruction : nest.body) {
    if (instruction.opcode == opcode) buffers.push_back(instruction.buffer);
  }
  std::ranges::sort(buffers);
  buffers.erase(std::ranges::unique(buffers).begin(), buffers.end());
  return buffers;
}

int CostOf(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::kConstant:
    case Opcode::kResult:
    case Opcode::kPrefix:
      return 0;
    case Opcode::kScan: {
      int cost = 2 * std::ssize(instruction.operands);
      for (const auto& step : instruction.combine->steps)
        cost += CostOf(AsInstruction(step));
      return kScanRounds * cost;
    }
    case Opcode::kPointwise:
      return Info(instruction.op).cost;
    case Opcode::kReduce:
      if (instruction.combiner == Combiner::kSoftmax) {
        return Info(PointwiseOp::kExp).cost + 4;
      }
      return Info(instruction.combiner).results == 1 ? 1 : 4;
    default:
      return 1;
  }
}

bool HasOverflow(const Nest& nest) {
  return Product(nest.loops.extents).overflowed() ||
         std::ranges::any_of(nest.body, &Expr::overflowed, &Instruction::index);
}

std::string ToString(const Nest& nest) {
  std::string text = Heading(nest) + "\n";
  for (size_t value = 0; value < nest.body.size(); ++value) {
    const Instruction& instruction = nest.body[value];
    absl::StrAppend(
        &text, "  ",
        instruction.has_effect() ? "" : absl::StrCat("v", value, " = "),
        ToString(instruction), "\n");
  }
  return text;
}

}  // namespace ferrite
