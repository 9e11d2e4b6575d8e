#include "ferrite/runtime/prepared_call.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/core/arguments.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/host_memory.h"
#include "ferrite/runtime/core/size_table.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/jit/download.h"
#include "ferrite/runtime/jit/executable.h"
#include "ferrite/runtime/jit/strided_copy.h"
#include "ferrite/runtime/status.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// Fills outputs and the gaps in inputs, so that a kernel which misses an
// element or reads a gap is not right by luck.
constexpr std::byte kPoison{0xCD};

absl::StatusOr<core::HostMemory> PoisonedMemory(int64_t bytes) {
  core::HostMemory memory;
  FERRITE_RETURN_IF_ERROR(CallCore(
      [&](FerriteError* error) { return memory.Reserve(bytes, error); }));
  std::fill_n(memory.data(), bytes, kPoison);
  return memory;
}

absl::StatusOr<std::vector<int64_t>> GivenSizes(
    std::span<const std::string> names, const SizeBindings& bindings) {
  std::vector<int64_t> sizes(names.size(), FERRITE_INFER_SIZE);
  for (const auto& [name, value] : bindings) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      return absl::InvalidArgumentError(
          absl::StrCat("the graph has no size \"", name, "\""));
    }
    if (value < 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("size \"", name, "\" is negative: ", value));
    }
    sizes[found - names.begin()] = value;
  }
  return sizes;
}

bool IsState(const core::Parameter& output) { return output.overwrites >= 0; }

void* Address(const DLTensor& tensor) {
  return static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
}

}  // namespace

struct PreparedCall::State {
  explicit State(const Program& compiled)
      : owner(compiled),
        backend(*compiled.executable().backend),
        program(compiled.executable().program->get()),
        table(program) {}

  // Finds the sizes, as if the tensors were passed as they are.
  absl::Status BindSizes(std::span<const Tensor> tensors,
                         const SizeBindings& bindings) {
    const std::vector<std::string>& names = owner.plan().sizes;
    FERRITE_ASSIGN_OR_RETURN(const auto given, GivenSizes(names, bindings));
    std::vector<DLTensor> views;
    for (const Tensor& tensor : tensors) {
      views.push_back({.device = program.device,
                       .ndim = static_cast<int32_t>(tensor.shape().size()),
                       .dtype = jit::ToDLPack(tensor.dtype()),
                       .shape = const_cast<int64_t*>(tensor.shape().data())});
    }
    const auto arguments = core::Arguments::Inputs(
        program, {.inputs = views.data(),
                  .input_count = static_cast<int32_t>(views.size())});
    FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
      FERRITE_TRY(arguments.CheckTypes(error));
      FERRITE_TRY(table.Bind(views, given, error));
      FERRITE_TRY(arguments.CheckShapes(table, error));
      return table.CheckRequirements(error);
    }));
    for (size_t i = 0; i < names.size(); ++i) sizes[names[i]] = table[i];
    return absl::OkStatus();
  }

  std::span<const int64_t> Strides(const core::Parameter& parameter) const {
    return table.List(parameter.strides, parameter.rank);
  }

  // Puts a parameter on the device, with the elements of `contents` if any.
  absl::StatusOr<DLTensor> Place(const core::Parameter& parameter,
                                 const Tensor* contents, int misalignment) {
    const int64_t bytes = table[parameter.bytes];
    FERRITE_ASSIGN_OR_RETURN(const auto staged, PoisonedMemory(bytes));
    if (contents != nullptr) {
      jit::CopyToStrided(*contents, Strides(parameter), staged.data());
      Tensor read_back = *contents;
      jit::CopyFromStrided(staged.data(), Strides(parameter), read_back);
      if (read_back != *contents) {
        return absl::InvalidArgumentError(
            absl::StrCat("the strides of input \"", parameter.name,
                         "\" put different elements in one place"));
      }
    }
    const uint64_t offset = misalignment * (parameter.dtype.bits / 8ULL);
    FERRITE_ASSIGN_OR_RETURN(memory.emplace_back(),
                             backend.Allocate(offset + bytes));
    const DLTensor tensor = {
        .data = memory.back().get(),
        .device = program.device,
        .ndim = parameter.rank,
        .dtype = parameter.dtype,
        .shape = const_cast<int64_t*>(table.List(parameter.shape, 0).data()),
        .strides = const_cast<int64_t*>(Strides(parameter).data()),
        .byte_offset = offset};
    FERRITE_RETURN_IF_ERROR(
        backend.Upload(Address(tensor), staged.data(), bytes));
    return tensor;
  }

  absl::Status Synchronize() {
    return CallCore([&](FerriteError* error) {
      return context->Synchronize(call.stream, error);
    });
  }

  absl::Status Launch() {
    return CallCore(
        [&](FerriteError* error) { return context->Run(call, error); });
  }

  absl::Status Bind(const FerriteCall& given) {
    return CallCore(
        [&](FerriteError* error) { return context->Bind(given, error); });
  }

  // Launches the steps [first, end) of the call that was last bound.
  absl::Status LaunchSteps(const FerriteCall& bound, int first, int end) {
    return CallCore([&](FerriteError* error) {
      return context->Execute(
          bound, program.launches.subspan(first, end - first), error);
    });
  }

  absl::StatusOr<double> MeanSeconds(int repeats,
                                     absl::FunctionRef<absl::Status()> launch) {
    if (repeats < 1) {
      return absl::InvalidArgumentError("timing needs at least one run");
    }
    const auto launch_all = [&](int) {
      for (int i = 0; i < repeats; ++i) FERRITE_RETURN_IF_ERROR(launch());
      return absl::OkStatus();
    };
    FERRITE_ASSIGN_OR_RETURN(const auto seconds, backend.Time(1, launch_all));
    FERRITE_RETURN_IF_ERROR(Synchronize());
    return seconds[0] / repeats;
  }

  // Reads a step's result, in a call that was given `workspace`.
  absl::StatusOr<Tensor> Read(const Placement& result, void* workspace) const {
    const Plan& plan = owner.plan();
    const Buffer& buffer = plan.buffers[result.buffer];
    const TensorType& type = plan.graph->type(result.value);
    FERRITE_ASSIGN_OR_RETURN(const Extents shape,
                             EvaluateSizes(type.shape, sizes));
    FERRITE_ASSIGN_OR_RETURN(const Extents strides,
                             EvaluateSizes(result.strides, sizes));
    FERRITE_ASSIGN_OR_RETURN(const int64_t offset,
                             EvaluateSize(buffer.offset, sizes));
    void* address = buffer.kind == Buffer::Kind::kOutput
                        ? Address(outputs[result.buffer - inputs.size()])
                        : static_cast<std::byte*>(workspace) + offset;
    return jit::DownloadTensor(backend, address, type.dtype, shape, strides);
  }

  Program owner;
  const jit::Backend& backend;
  const core::Program& program;
  core::SizeTable table;
  SizeBindings sizes;
  std::vector<jit::Memory> memory;
  std::vector<DLTensor> inputs;
  std::vector<DLTensor> outputs;
  std::unique_ptr<core::Context> context;
  FerriteCall call = FERRITE_CALL_INIT;
};

absl::StatusOr<PreparedCall> PreparedCall::Create(
    const Program& program, std::span<const Tensor> inputs,
    const RunOptions& options) {
  if (options.misalignment < 0) {
    return absl::InvalidArgumentError("the misalignment is negative");
  }
  auto state = std::make_unique<State>(program);
  FERRITE_RETURN_IF_ERROR(state->BindSizes(inputs, options.sizes));
  for (size_t i = 0; i < inputs.size(); ++i) {
    FERRITE_ASSIGN_OR_RETURN(state->inputs.emplace_back(),
                             state->Place(state->program.inputs[i], &inputs[i],
                                          options.misalignment));
  }
  for (const core::Parameter& output : state->program.outputs) {
    FERRITE_ASSIGN_OR_RETURN(
        state->outputs.emplace_back(),
        state->Place(output, nullptr, options.misalignment));
  }
  FERRITE_ASSIGN_OR_RETURN(state->context, program.executable().NewContext());
  FerriteCall& call = state->call;
  call.inputs = state->inputs.data();
  call.input_count = state->inputs.size();
  call.outputs = state->outputs.data();
  call.output_count = state->outputs.size();
  call.sizes = state->table.sizes().data();
  call.size_count = state->table.sizes().size();
  call.threads = options.threads;
  call.functions = options.functions.data();
  call.function_count = options.functions.size();
  return PreparedCall(std::move(state));
}

PreparedCall::PreparedCall(std::unique_ptr<State> state)
    : state_(std::move(state)) {}
PreparedCall::PreparedCall(PreparedCall&&) noexcept = default;
PreparedCall& PreparedCall::operator=(PreparedCall&&) noexcept = default;
PreparedCall::~PreparedCall() = default;

const SizeBindings& PreparedCall::sizes() const { return state_->sizes; }

absl::Status PreparedCall::Run() {
  FERRITE_RETURN_IF_ERROR(state_->Launch());
  return state_->Synchronize();
}

absl::StatusOr<std::vector<Tensor>> PreparedCall::Outputs() const {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < state_->outputs.size(); ++i) {
    const core::Parameter& parameter = state_->program.outputs[i];
    const Buffer& buffer =
        state_->owner.plan().buffers[state_->inputs.size() + i];
    FERRITE_ASSIGN_OR_RETURN(
        Tensor tensor,
        jit::DownloadTensor(state_->backend, Address(state_->outputs[i]),
                            buffer.type.dtype,
                            state_->table.List(parameter.shape, parameter.rank),
                            state_->Strides(parameter)));
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

absl::StatusOr<double> PreparedCall::Time(int repeats) {
  const FerriteCall& call = state_->call;
  const core::Program& program = state_->program;
  if (repeats < 1 || std::ranges::none_of(program.outputs, IsState))
    return state_->MeanSeconds(repeats, [&] { return state_->Launch(); });
  // Each run starts from the same state, whose copying is not counted.
  const auto turn = [&](int i) {
    return i % 2 == 0 ? state_->Bind(call)
                      : state_->LaunchSteps(call, 0, program.launches.size());
  };
  FERRITE_ASSIGN_OR_RETURN(const auto seconds,
                           state_->backend.Time(2 * repeats, turn));
  FERRITE_RETURN_IF_ERROR(state_->Synchronize());
  double total = 0;
  for (int i = 1; i < 2 * repeats; i += 2) total += seconds[i];
  return total / repeats;
}

absl::StatusOr<std::vector<double>> PreparedCall::TimeSteps() {
  const FerriteCall& call = state_->call;
  FERRITE_RETURN_IF_ERROR(state_->Bind(call));
  const auto launch = [&](int step) {
    return state_->LaunchSteps(call, step, step + 1);
  };
  FERRITE_ASSIGN_OR_RETURN(
      auto seconds,
      state_->backend.Time(state_->program.launches.size(), launch));
  FERRITE_RETURN_IF_ERROR(state_->Synchronize());
  return seconds;
}

absl::StatusOr<double> PreparedCall::TimeStep(int step, int repeats) {
  const FerriteCall& call = state_->call;
  FERRITE_RETURN_IF_ERROR(state_->Bind(call));
  FERRITE_RETURN_IF_ERROR(state_->LaunchSteps(call, 0, step));
  return state_->MeanSeconds(
      repeats, [&] { return state_->LaunchSteps(call, step, step + 1); });
}

absl::StatusOr<Trace> PreparedCall::TraceSteps(int count) {
  FerriteCall call = state_->call;
  call.workspace_bytes = state_->table[state_->program.workspace_bytes];
  FERRITE_ASSIGN_OR_RETURN(const jit::Memory workspace,
                           state_->backend.Allocate(call.workspace_bytes));
  call.workspace = workspace.get();
  FERRITE_RETURN_IF_ERROR(state_->Bind(call));
  Trace trace;
  for (int i = 0; i < count; ++i) {
    const Step& step = state_->owner.plan().steps[i];
    absl::Status status = state_->LaunchSteps(call, i, i + 1);
    if (status.ok()) status = state_->Synchronize();
    if (absl::IsOutOfRange(status)) {
      trace.fault = status.message();
      break;
    }
    FERRITE_RETURN_IF_ERROR(status);
    std::vector<Tensor>& results = trace.results.emplace_back();
    if (!step.RunsAt(state_->sizes)) continue;
    for (const Placement& result : step.results) {
      FERRITE_ASSIGN_OR_RETURN(Tensor tensor,
                               state_->Read(result, call.workspace));
      results.push_back(std::move(tensor));
    }
  }
  return trace;
}

absl::StatusOr<std::vector<Tensor>> RunOnTensors(const Program& program,
                                                 std::span<const Tensor> inputs,
                                                 const RunOptions& options) {
  FERRITE_ASSIGN_OR_RETURN(PreparedCall call,
                           PreparedCall::Create(program, inputs, options));
  FERRITE_RETURN_IF_ERROR(call.Run());
  return call.Outputs();
}

}  // namespace ferrite
