#include "ferrite/runtime/jit.h"

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/dump/recorder.h"
#include "ferrite/runtime/environment.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/runtime/jit/constant_store.h"
#include "ferrite/runtime/jit/core_program.h"
#include "ferrite/runtime/jit/executable.h"
#include "ferrite/runtime/status.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

const Plan& Program::plan() const { return executable_->plan; }

bool Program::was_cached() const { return executable_->kernels->were_cached(); }

int Program::CountPrebuilt() const {
  return executable_->kernels->CountPrebuilt();
}

absl::StatusOr<Program> Compile(const Graph& graph,
                                const CompileOptions& options) {
  auto result = std::make_shared<jit::Executable>();
  FERRITE_ASSIGN_OR_RETURN(result->backend, jit::OpenBackend(options));
  const jit::Backend& backend = *result->backend;
  Target target = backend.target();
  FERRITE_ASSIGN_OR_RETURN(result->plan,
                           Schedule(graph, target, options.schedule));
  FERRITE_RETURN_IF_ERROR(options.interrupt.Check());
  if (!backend.LoadLibraries(result->plan)) {
    target.has_blas = false;
    FERRITE_ASSIGN_OR_RETURN(result->plan,
                             Schedule(graph, target, options.schedule));
  }
  FERRITE_ASSIGN_OR_RETURN(result->constants,
                           jit::PlaceConstants(result->plan, result->backend));
  std::vector<void*> constants;
  for (const jit::Memory& memory : result->constants)
    constants.push_back(memory.get());
  FERRITE_ASSIGN_OR_RETURN(
      result->program,
      jit::CoreProgram::Create(result->plan, backend.device(), constants));
  FERRITE_ASSIGN_OR_RETURN(result->kernels, backend.Compile(result->plan));
  const std::string dump_dir =
      options.dump_dir.value_or(Environment::Read().dump_dir);
  if (!dump_dir.empty()) {
    FERRITE_ASSIGN_OR_RETURN(
        result->kernels, jit::RecordCalls(std::move(result->kernels), backend,
                                          graph, options, dump_dir));
  }
  return Program(std::move(result));
}

absl::StatusOr<Target> DetectTarget(const CompileOptions& options) {
  FERRITE_ASSIGN_OR_RETURN(const auto backend, jit::OpenBackend(options));
  return backend->target();
}

absl::StatusOr<Context> Context::Create(Program program) {
  FERRITE_ASSIGN_OR_RETURN(auto context, program.executable().NewContext());
  // The deleter holds the program, which so outlives the context.
  return Context(std::shared_ptr<core::Context>(
      context.release(),
      [program = std::move(program)](core::Context* core) { delete core; }));
}

absl::StatusOr<FerriteLayout> Context::Resolve(const FerriteCall& call) {
  FerriteLayout layout;
  FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
    return core_->Resolve(call, &layout, error);
  }));
  return layout;
}

absl::Status Context::Run(const FerriteCall& call) {
  return CallCore([&](FerriteError* error) { return core_->Run(call, error); });
}

absl::StatusOr<FerriteLayout> Context::Results() {
  FerriteLayout layout;
  FERRITE_RETURN_IF_ERROR(CallCore(
      [&](FerriteError* error) { return core_->Results(&layout, error); }));
  return layout;
}

absl::Status Context::Synchronize(void* stream) {
  return CallCore(
      [&](FerriteError* error) { return core_->Synchronize(stream, error); });
}

}  // namespace ferrite
