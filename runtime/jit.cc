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
#include "ferrite/runtime/jit/core_program.h"
#include "ferrite/runtime/jit/executable.h"
#include "ferrite/runtime/status.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// A CPU can read a constant where it lies. A copy is better aligned, which
// matters for what is read often: what is small, or an operand of a template.
std::vector<bool> ConstantsToUseInPlace(const Plan& plan) {
  constexpr size_t kLeastBytes = 4 << 20;
  std::vector<bool> in_place;
  for (const Buffer& buffer : plan.buffers) {
    in_place.push_back(plan.target.device == Device::kCpu &&
                       buffer.data != nullptr &&
                       buffer.data->bytes().size() >= kLeastBytes);
  }
  for (const Step& step : plan.steps) {
    if (!step.call && As<TemplateKernel>(plan.kernels[step.kernel]) == nullptr)
      continue;
    for (const int buffer : step.buffers) in_place[buffer] = false;
  }
  return in_place;
}

// Moves the plan's constants to the device, and returns the address of each.
// One that is freed leaves its memory to the next.
absl::StatusOr<std::vector<void*>> PlaceConstants(jit::Executable& executable) {
  std::vector<Buffer>& buffers = executable.plan.buffers;
  const std::vector<bool> in_place = ConstantsToUseInPlace(executable.plan);
  std::vector<void*> addresses;
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].kind != Buffer::Kind::kConstant) continue;
    const std::shared_ptr<const Tensor> data = std::move(buffers[i].data);
    const auto bytes = data->bytes();
    jit::Memory memory(data, const_cast<std::byte*>(bytes.data()));
    if (!in_place[i]) {
      FERRITE_ASSIGN_OR_RETURN(memory,
                               executable.backend->Allocate(bytes.size()));
      FERRITE_RETURN_IF_ERROR(
          executable.backend->Upload(memory.get(), bytes.data(), bytes.size()));
    }
    addresses.push_back(memory.get());
    executable.constants.push_back(std::move(memory));
  }
  return addresses;
}

}  // namespace

const Plan& Program::plan() const { return executable_->plan; }

bool Program::was_cached() const { return executable_->kernels->were_cached(); }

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
  FERRITE_ASSIGN_OR_RETURN(const std::vector<void*> constants,
                           PlaceConstants(*result));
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

absl::Status Context::Synchronize(void* stream) {
  return CallCore(
      [&](FerriteError* error) { return core_->Synchronize(stream, error); });
}

}  // namespace ferrite
