#include "ferrite/scheduler/nest/loop_normalization.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

// Leaves room in a LoopSet for the loops that splitting a reduction adds.
constexpr int kMaxLoops = 40;

// The loops from this one on may not be cut, moved or joined.
int FirstPinned(const Nest& nest) {
  const Form form = FormOf(nest);
  if (form == Form::kAttention) return nest.loops.parallel;
  return nest.loops.size() - (form != Form::kPlain && form != Form::kGemm);
}

// `nest` with `loop` replaced by loops of `extents`, in row-major order.
Nest ReplaceLoop(const Nest& nest, int loop, const std::vector<Expr>& extents) {
  const int added = static_cast<int>(extents.size()) - 1;
  Loops loops = nest.loops;
  if (!loops.is_reduced(loop)) loops.parallel += added;
  loops.extents.insert(loops.extents.erase(loops.extents.begin() + loop),
                       extents.begin(), extents.end());
  std::vector<Expr> variables = LoopVariables(nest.loops.size());
  for (int later = loop + 1; later < nest.loops.size(); ++later) {
    variables[later] = Expr::Variable(later + added);
  }
  variables[loop] = 0;
  for (int part = 0; part <= added; ++part) {
    variables[loop] =
        (variables[loop] * extents[part]) + Expr::Variable(loop + part);
  }
  return Remap(nest, std::move(loops), variables);
}

Nest DropUnitLoops(Nest nest) {
  for (int loop = nest.loops.size(); loop-- > 0;) {
    // A reduction needs a loop to reduce.
    const bool is_only_reduced = nest.loops.reduced_set() == Only(loop);
    if (nest.loops.extents[loop] == 1 && !is_only_reduced &&
        (loop < FirstPinned(nest) || FormOf(nest) != Form::kAttention)) {
      nest = ReplaceLoop(nest, loop, {});
    }
  }
  return nest;
}

struct Cut {
  friend bool operator==(const Cut&, const Cut&) = default;

  int loop;
  Expr inner_extent;
};

// Counts the divisions and remainders of variables in `index`, and proposes the
// cuts that might remove them: `k*i // d` asks for a cut of i at d / gcd(k, d).
int FindDivisions(const Expr& index, std::vector<Cut>& cuts) {
  int count = 0;
  for (const Term& term : index.terms()) {
    for (const auto& atom : term.factors) {
      if (atom->is_leaf() || !atom->HasVariables()) continue;
      count += FindDivisions(atom->lhs, cuts) + FindDivisions(atom->rhs, cuts);
      if (atom->kind != Atom::Kind::kFloorDiv &&
          atom->kind != Atom::Kind::kMod) {
        continue;
      }
      ++count;
      for (const Term& part : atom->lhs.terms()) {
        const auto [variables, sizes] = Factor(part);
        const Atom* variable = variables.AsAtom();
        const std::optional<Expr> inner =
            ExactDiv(atom->rhs, CommonFactor(sizes, atom->rhs));
        if (variable == nullptr || !variable->is_leaf() || !inner) continue;
        const Cut cut{variable->id, *inner};
        if (std::ranges::find(cuts, cut) == cuts.end()) cuts.push_back(cut);
      }
    }
  }
  return count;
}

int FindDivisions(const Nest& nest, std::vector<Cut>& cuts) {
  int count = 0;
  for (const Instruction& instruction : nest.body) {
    count += FindDivisions(instruction.index, cuts);
  }
  return count;
}

std::optional<Nest> CutOneLoop(const Nest& nest) {
  std::vector<Cut> cuts;
  const int divisions = FindDivisions(nest, cuts);
  for (const auto& [loop, inner] : cuts) {
    const std::optional<Expr> outer = ExactDiv(nest.loops.extents[loop], inner);
    if (!outer || *outer == 1 || inner == 1 || loop >= FirstPinned(nest))
      continue;
    Nest cut = ReplaceLoop(nest, loop, {*outer, inner});
    std::vector<Cut> further;
    if (!HasOverflow(cut) && FindDivisions(cut, further) < divisions) {
      return cut;
    }
  }
  return std::nullopt;
}

Nest SortLoops(const Nest& nest, const ScheduleContext& context) {
  const std::vector<AccessPattern> accesses = AccessPatterns(nest, context);
  std::vector<int> order(nest.loops.size());
  std::iota(order.begin(), order.end(), 0);
  SortByStride(accesses, std::span(order).first(nest.loops.parallel));
  SortByStride(
      accesses,
      std::span(order).first(FirstPinned(nest)).subspan(nest.loops.parallel));
  return ReorderLoops(nest, order);
}

Nest JoinLoops(Nest nest) {
  for (int outer = FirstPinned(nest) - 1; outer-- > 0;) {
    const auto joins = [&](const Instruction& instruction) {
      return CanJoin(nest.loops, outer, instruction.index);
    };
    if (outer + 1 == nest.loops.parallel ||
        !std::ranges::all_of(nest.body, joins))
      continue;
    nest.loops.extents[outer + 1] *= nest.loops.extents[outer];
    nest = ReplaceLoop(nest, outer, {});
  }
  return nest;
}

}  // namespace

bool CanJoin(const Loops& loops, int outer, const Expr& index) {
  const int inner = outer + 1;
  if ((VariablesOf(index) & (Only(outer) | Only(inner))) == 0) return true;
  std::vector<Expr> moved = LoopVariables(loops.size());
  moved[inner] += moved[outer] * loops.extents[inner];
  moved[outer] = 0;
  return index.Substitute(moved) == index;
}

Nest ReorderLoops(const Nest& nest, std::span<const int> order) {
  if (std::ranges::is_sorted(order)) return nest;
  Loops loops = nest.loops;
  std::vector<Expr> variables(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    loops.extents[i] = nest.loops.extents[order[i]];
    variables[order[i]] = Expr::Variable(static_cast<int>(i));
  }
  return Remap(nest, std::move(loops), variables);
}

Nest CutLoop(const Nest& nest, int loop, int64_t inner) {
  const Expr outer = FloorDiv(nest.loops.extents[loop], inner);
  return outer == 1 ? nest : ReplaceLoop(nest, loop, {outer, inner});
}

Nest NormalizeLoops(Nest nest, const ScheduleContext& context) {
  if (FormOf(nest) == Form::kMixedOrder) return nest;
  // Joining first lets a cut fall where no original axis ended.
  nest = JoinLoops(DropUnitLoops(std::move(nest)));
  while (nest.loops.size() < kMaxLoops) {
    std::optional<Nest> cut = CutOneLoop(nest);
    if (!cut) break;
    nest = *std::move(cut);
  }
  return JoinLoops(SortLoops(nest, context));
}

}  // namespace ferrite
