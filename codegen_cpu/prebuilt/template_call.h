// What a template that was built ahead needs for one call: its sizes, its
// memory, and its callbacks.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_TEMPLATE_CALL_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_TEMPLATE_CALL_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/callback_runner.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/machine.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite::cpu::prebuilt {

struct TemplateRoutine {
  int64_t scratch_bytes() const;

  IndexProgram indices;
  // The shape, and then the sizes that are the kind's own.
  std::vector<Slot> sizes;
  std::vector<CallbackRoutine> callbacks;
  int64_t template_bytes = 0;
};

// Each lists its own sizes.
// The rows of a tile.
TemplateRoutine TranslateTemplate(const GemmKernel& kernel, Isa isa);
TemplateRoutine TranslateTemplate(const ThinGemm& kernel, Isa isa);
// The stretches of a tile.
TemplateRoutine TranslateTemplate(const DepthwiseKernel& kernel, Isa isa);
// The patches of a tile, the images and their height.
TemplateRoutine TranslateTemplate(const WinogradKernel& kernel, Isa isa);
// The limit of the keys.
TemplateRoutine TranslateTemplate(const AttentionKernel& kernel, Isa isa);
// The start of the keys, and their limit.
TemplateRoutine TranslateTemplate(const BackToBackGemm& kernel, Isa isa);

class TemplateCall {
 public:
  TemplateCall(const TemplateRoutine& routine, Invocation& invocation,
               Arena arena);

  int64_t first_tile() const { return invocation_.first_tile; }
  int64_t end_tile() const { return invocation_.end_tile; }
  int64_t Extent(GemmLoop loop) const { return indices_[routine_.sizes[loop]]; }
  // One of the kind's own sizes, for a row.
  int64_t Size(int number, int64_t batch = 0, int64_t row = 0);
  // What is left for the template.
  Arena arena() const { return arena_; }
  // Null if the kernel has no such callback.
  CallbackRunner* operator[](Role role) const {
    return runners_[static_cast<int>(role)];
  }

 private:
  const TemplateRoutine& routine_;
  const Invocation& invocation_;
  Arena arena_;
  Indices indices_;
  std::array<CallbackRunner*, static_cast<int>(Role::kEpilogue) + 1> runners_ =
      {};
};

// These are the templates of the support library, for each instruction set.
void RunTemplate(Isa isa, const GemmKernel& kernel, TemplateCall& call);
void RunTemplate(Isa isa, const ThinGemm& kernel, TemplateCall& call);
void RunTemplate(Isa isa, const DepthwiseKernel& kernel, TemplateCall& call);
void RunTemplate(Isa isa, const WinogradKernel& kernel, TemplateCall& call);
void RunTemplate(Isa isa, const AttentionKernel& kernel, TemplateCall& call);
void RunTemplate(Isa isa, const BackToBackGemm& kernel, TemplateCall& call);

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_TEMPLATE_CALL_H_
