#include "ferrite/scheduler/nest/access_pattern.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

// `index` has no symbols.
std::vector<int64_t> Strides(const Expr& index, int loops) {
  std::vector<int64_t> strides(loops);
  if (!index.overflowed() && IsAffine(index)) {
    for (const Term& term : index.terms()) {
      strides[term.factors[0]->id] = std::abs(term.coefficient);
    }
    return strides;
  }
  std::vector<Expr> point(loops);
  const Expr origin = index.Substitute(point);
  for (int loop = 0; loop < loops; ++loop) {
    point[loop] = 1;
    strides[loop] = std::abs(
        (index.Substitute(point) - origin).AsConstant().value_or(kScattered));
    point[loop] = 0;
  }
  return strides;
}

// Positive if `a` belongs inside `b`, negative if outside.
double VotesForInside(std::span<const AccessPattern> accesses, int a, int b) {
  double votes = 0;
  for (const AccessPattern& access : accesses) {
    const int64_t along_a = access.strides[a];
    const int64_t along_b = access.strides[b];
    if (along_a == 0 || along_b == 0 || along_a == along_b) continue;
    // Computed addresses may well lie closer together than a long stride does.
    if (std::max(along_a, along_b) == kScattered &&
        std::min(along_a, along_b) > 1)
      continue;
    // A scattered write must first read the lines that it changes.
    const double weight = access.bytes * (access.is_store ? 1.5 : 1);
    votes += along_a < along_b ? weight : -weight;
  }
  return votes;
}

}  // namespace

std::vector<AccessPattern> AccessPatterns(const Nest& nest,
                                          const ScheduleContext& context) {
  const std::vector<LoopSet> depends = Dependences(nest);
  std::vector<int64_t> hints;
  for (const Expr& extent : nest.loops.extents)
    hints.push_back(context.Hint(extent));
  std::vector<AccessPattern> accesses;
  for (size_t value = 0; value < nest.body.size(); ++value) {
    const Instruction& instruction = nest.body[value];
    if (!instruction.is_access()) continue;
    const LoopSet scattered =
        instruction.offset == kNone ? 0 : depends[instruction.offset];
    const LoopSet spanned = VariablesOf(instruction.index) | scattered;
    AccessPattern& access = accesses.emplace_back(AccessPattern{
        .value = static_cast<int>(value),
        .is_store = instruction.opcode == Opcode::kStore,
        .element_bytes = ByteSize(instruction.type),
        .bytes = static_cast<double>(ByteSize(instruction.type)),
        .strides =
            Strides(context.AtHints(instruction.index), nest.loops.size())});
    for (int loop = 0; loop < nest.loops.size(); ++loop) {
      if ((spanned & Only(loop)) != 0) access.bytes *= hints[loop];
      if ((scattered & Only(loop)) != 0) access.strides[loop] = kScattered;
    }
  }
  return accesses;
}

// The votes need not be transitive, so this is an insertion sort that carries
// each loop outwards past every loop that belongs inside it.
void SortByStride(std::span<const AccessPattern> accesses,
                  std::span<int> loops) {
  for (size_t i = 1; i < loops.size(); ++i) {
    size_t place = i;
    for (size_t j = i; j-- > 0;) {
      const double votes = VotesForInside(accesses, loops[i], loops[j]);
      if (votes > 0) break;
      if (votes < 0) place = j;
    }
    std::rotate(loops.begin() + place, loops.begin() + i,
                loops.begin() + i + 1);
  }
}

}  // namespace ferrite
