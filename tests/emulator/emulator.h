// Runs generated CUDA source on the CPU, so that tests can check it without a
// GPU. The source is compiled by the host's C++ compiler, with machine.h in
// place of the GPU's own instructions. A misaligned access, or one just outside
// a buffer, crashes the test.

#ifndef FERRITE_TESTS_EMULATOR_EMULATOR_H_
#define FERRITE_TESTS_EMULATOR_EMULATOR_H_

#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/codegen_gpu/host/thread.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::gpu::emulator {

class Program {
 public:
  // Finds its compiler as the JIT does.
  static absl::StatusOr<Program> Compile(Plan plan,
                                         const SourceOptions& options = {});

  // Takes and returns row-major tensors; `sizes` binds every size. A fault
  // gives kOutOfRange. If the program was compiled for aligned buffers, each
  // starts at a fence; otherwise each ends at one.
  absl::StatusOr<std::vector<Tensor>> Run(std::span<const Tensor> inputs,
                                          SizeBindings sizes) const;

 private:
  Program(Plan plan, bool aligned)
      : plan_(std::move(plan)), aligned_(aligned) {}

  Plan plan_;
  bool aligned_;
  std::vector<Entry> entries_;
  std::vector<EntryPoint> kernels_;  // in a library that stays loaded
};

}  // namespace ferrite::gpu::emulator

#endif  // FERRITE_TESTS_EMULATOR_EMULATOR_H_
