// A plan in the form that the core runs.

#ifndef FERRITE_RUNTIME_JIT_CORE_PROGRAM_H_
#define FERRITE_RUNTIME_JIT_CORE_PROGRAM_H_

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/jit/size_assembler.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::jit {

DLDataType ToDLPack(DType type);

// Owns the arrays of a core::Program.
class CoreProgram {
 public:
  // `plan` must outlive the result. `constants` holds the address on `device`
  // of each of its constant buffers, in order.
  static absl::StatusOr<std::unique_ptr<CoreProgram>> Create(
      const Plan& plan, DLDevice device, std::span<void* const> constants);

  CoreProgram(const CoreProgram&) = delete;
  CoreProgram& operator=(const CoreProgram&) = delete;

  const core::Program& get() const { return program_; }

 private:
  CoreProgram(const Plan& plan, DLDevice device,
              std::span<void* const> constants);

  void AddEquations(const Expr& expr, core::SizeEquation source);
  core::Requirement Translate(const Requirement& requirement);
  core::Parameter Translate(const Buffer& buffer);
  core::Launch Translate(const Step& step, const Kernel& kernel);
  core::Launch TranslateCall(const Step& step, const Plan& plan);
  core::Launch TranslateControl(const Step& step, const Plan& plan);
  const char* Keep(std::string text);

  SizeAssembler assembler_;
  std::deque<std::string> texts_;
  std::vector<const char*> size_names_;
  std::vector<core::SizeEquation> equations_;
  std::vector<core::Requirement> requirements_;
  std::vector<core::Parameter> inputs_;
  std::vector<core::Parameter> outputs_;
  std::vector<core::InternalBuffer> internal_buffers_;
  std::deque<std::vector<core::Parameter>> call_tensors_;
  std::vector<core::Call> calls_;
  std::vector<std::vector<core::Slot>> late_slots_;
  std::vector<core::DataSize> data_sizes_;
  std::deque<std::vector<core::Control::Entry>> control_entries_;
  std::deque<std::vector<core::Requirement>> control_requirements_;
  std::vector<core::Control> controls_;
  std::vector<core::Launch> launches_;
  std::vector<const char*> checks_;
  core::Program program_;
};

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_CORE_PROGRAM_H_
