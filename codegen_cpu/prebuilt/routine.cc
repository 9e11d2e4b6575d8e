#include "ferrite/codegen_cpu/prebuilt/routine.h"

#include <array>
#include <cstdint>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/functional/overload.h"
#include "ferrite/codegen_cpu/prebuilt/chain_primitive.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite::cpu::prebuilt {

void ForEachValue(const Operation& operation,
                  absl::FunctionRef<void(int)> visit) {
  const auto visit_all = [&](const auto& values) {
    for (const int value : values) {
      if (value != kNone) visit(value);
    }
  };
  std::visit(
      absl::Overload{[&](const Apply& apply) {
                       visit(apply.result);
                       visit_all(apply.operands);
                     },
                     [&](const Chain& chain) {
                       for (const Link& link : chain.links)
                         if (link.operand != kNone) visit(link.operand);
                     },
                     [](const Locate&) {},
                     [&](const Transfer& it) {
                       visit_all(std::array{it.value, it.offset, it.mask});
                     },
                     [&](const Check& check) {
                       visit(check.failed);
                       visit_all(check.axes);
                     }},
      operation);
}

int64_t Routine::scratch_bytes() const {
  return indices.scratch_bytes() + memory_bytes +
         RoundUp(values.size() * sizeof(View), Arena::kAlignment);
}

}  // namespace ferrite::cpu::prebuilt
