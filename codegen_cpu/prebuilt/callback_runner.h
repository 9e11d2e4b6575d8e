// Interprets the prologues and the epilogue of a template.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_CALLBACK_RUNNER_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_CALLBACK_RUNNER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/machine.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite::cpu::prebuilt {

// What a template hands to a callback, by its Attended, and what it gets back.
inline constexpr int kYielded = kOtherDot + 1;
using Ports = std::array<View, kYielded + 1>;

struct CallbackRoutine {
  int64_t scratch_bytes() const {
    return routine.scratch_bytes() + staging_bytes;
  }

  Callback callback;
  Routine routine;
  std::array<int, kYielded + 1> ports;  // their values, or kNone
  bool has_equal_lines;                 // if it is given nothing
  bool is_constant;                     // it yields its routine's one constant
  // The load of a callback that is direct, or that yields elements as they lie;
  // their stride along a line, and their type; and the bounds that make its
  // mask.
  Place load;
  Slot lane_stride;
  DType loaded_type;
  std::vector<Index> bounds;
  // Memory for what is held, or converted.
  int64_t staging_bytes = 0;
};

// `staged` is how many of the template's operands that memory is for.
CallbackRoutine TranslateCallback(const TemplateKernel& kernel,
                                  const Callback& callback, int64_t staged,
                                  Isa isa);

// Elements that lie evenly, and the bytes from line to line and along a line.
struct Elements {
  const std::byte* data = nullptr;
  int64_t pitch = 0, stride = 0;
};

class CallbackRunner {
 public:
  CallbackRunner(const CallbackRoutine& routine, Invocation& invocation,
                 Arena& arena);

  const Callback& callback() const { return routine_.callback; }
  DType loaded_type() const { return routine_.loaded_type; }
  std::byte* staging() const { return staging_; }
  int64_t staging_bytes() const { return routine_.staging_bytes; }

  // As RunLines in support/callbacks-inl.h. `ports` are at the first point.
  void RunLines(int64_t batch, Run lines, Run lanes, const Ports& ports);

  // What it yields there. The lines may have no padding.
  View Hold(int64_t batch, Run lines, Run lanes);
  // The same, for a reader that takes one at a time.
  Elements HoldElements(int64_t batch, Run lines, Run lanes);

  // For a direct callback: its buffer, and the position of an element in that.
  const std::byte* buffer() const { return machine_.BufferOf(routine_.load); }
  int64_t IndexOf(int64_t batch, int64_t line, int64_t point);
  // The same for at most kMostEntries lines, with Access::kMaskedOff for the
  // padding.
  void FindLines(int64_t batch, Run lines, int64_t point, int64_t* firsts);

 private:
  void MoveTo(int64_t batch, Run lines, int64_t point);
  // Where the elements that a plain load yields lie, from that one on.
  View FindLoaded(int64_t batch, int64_t line, int64_t point);

  const CallbackRoutine& routine_;
  Machine machine_;
  std::byte* staging_;
};

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_CALLBACK_RUNNER_H_
