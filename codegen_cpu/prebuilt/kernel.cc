#include "ferrite/codegen_cpu/prebuilt/kernel.h"

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <variant>
#include <vector>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/fused_routine.h"
#include "ferrite/codegen_cpu/prebuilt/fused_runner.h"
#include "ferrite/codegen_cpu/prebuilt/machine.h"
#include "ferrite/codegen_cpu/prebuilt/template_call.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/codegen_cpu/support/horizontal_fusion.h"
#include "ferrite/codegen_cpu/support/sort.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"

namespace ferrite::cpu::prebuilt {
namespace {

// From `run(invocation, arena)`.
template <typename Run>
PrebuiltKernel KernelOf(int64_t scratch_bytes, Run run) {
  return {[=, run = std::move(run)](void* const* buffers, const int64_t* sizes,
                                    int64_t first_tile, int64_t end_tile,
                                    void* scratch, int64_t* lookup) {
            Invocation invocation = {buffers, sizes, first_tile, end_tile,
                                     lookup};
            run(invocation, Arena(scratch, scratch_bytes));
            return invocation.fault;
          },
          scratch_bytes};
}

PrebuiltKernel InterpretKind(const FusedKernel& kernel, Isa isa) {
  FusedRoutine fused = TranslateFused(kernel, isa);
  const int64_t bytes = fused.routine.scratch_bytes();
  return KernelOf(bytes, [&kernel, fused = std::move(fused)](
                             Invocation& invocation, Arena arena) {
    RunFused(kernel, fused, invocation, arena);
  });
}

template <std::derived_from<TemplateKernel> Kind>
PrebuiltKernel InterpretKind(const Kind& kernel, Isa isa) {
  TemplateRoutine routine = TranslateTemplate(kernel, isa);
  const int64_t bytes = routine.scratch_bytes();
  return KernelOf(bytes, [&kernel, isa, routine = std::move(routine)](
                             Invocation& invocation, Arena arena) {
    TemplateCall call(routine, invocation, arena);
    RunTemplate(isa, kernel, call);
  });
}

PrebuiltKernel InterpretKind(const SortKernel& kernel, Isa /*isa*/) {
  return KernelOf(0, [&kernel](const Invocation& call, Arena) {
    const Sorter sorter(kernel.tile_words, call.buffers, call.sizes);
    if (kernel.pass == SortKernel::Pass::kSortRuns) {
      sorter.SortRuns(call.first_tile, call.end_tile);
    } else {
      sorter.MergeRuns(call.first_tile, call.end_tile);
    }
  });
}

PrebuiltKernel InterpretKind(const HorizontalFusion& kernel, Isa isa) {
  std::vector<PrebuiltKernel> members;
  int64_t bytes = 0;
  for (const HorizontalFusion::Member& member : kernel.members) {
    members.push_back(InterpretKind(member.kernel, isa));
    bytes = std::max(bytes, members.back().scratch_bytes);
  }
  return {[&kernel, members = std::move(members)](auto... arguments) {
            MemberDealer dealer(kernel.CountRuns(), arguments...);
            for (size_t i = 0; i < members.size(); ++i) {
              const auto& [member, count] = kernel.members[i];
              dealer.Run(members[i].function, count, member.arguments.size(),
                         member.size_count, member.check_count);
            }
            return dealer.fault();
          },
          bytes};
}

// A CPU's plan calls no library.
PrebuiltKernel InterpretKind(const LibraryGemm& /*kernel*/, Isa /*isa*/) {
  std::abort();
}

}  // namespace

PrebuiltKernel Interpret(const Kernel& kernel, Isa isa) {
  return std::visit([&](const auto& kind) { return InterpretKind(kind, isa); },
                    kernel);
}

}  // namespace ferrite::cpu::prebuilt
