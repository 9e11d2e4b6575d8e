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
    sizes = owner.plan().size_hints;
    for (size_t i = 0; i < names.size(); ++i) sizes[names[i]] = table[i];
    return absl::OkStatus();
  }

  std::span<const int64_t> Strides(const core::Parameter& parameter) const {
    return table.List(parameter.strides, parameter.rank);
  }

  // Puts a parameter on the device, with the elements of `contents` if any.
  absl::StatusOr<DLTensor> Place(const core::Parameter& parameter,
                                 const Tensor* contents, int misalignment) {
    if (parameter.region >= 0) return DLTensor();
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

  absl::Status Bind() {
    return CallCore(
        [&](FerriteError* error) { return context->Bind(call, error); });
  }

  // These two are for a call that has been bound.
  absl::Status Execute() {
    return CallCore(
        [&](FerriteError* error) { return context->Execute(call, error); });
  }
  absl::Status Advance(int& step) {
    return CallCore(
        [&](FerriteError* error) { return context->Step(call, step, error); });
  }

  void NoteDataSizes() {
    for (const core::DataSize& size : program.data_sizes) {
      if (const int64_t value = context->table()[size.slot]; value >= 0)
        sizes[size.name] = value;
    }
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

  // Reads a tensor from one of Plan::buffers.
  absl::StatusOr<Tensor> Read(int buffer, const TensorType& type,
                              std::span<const Expr> layout) const {
    FERRITE_ASSIGN_OR_RETURN(const Extents shape,
                             EvaluateSizes(type.shape, sizes));
    FERRITE_ASSIGN_OR_RETURN(const Extents strides,
                             EvaluateSizes(layout, sizes));
    return jit::DownloadTensor(backend, context->addresses()[buffer],
                               type.dtype, shape, strides);
  }

  // The trace of the segment that starts at `step`, before that runs.
  absl::StatusOr<Trace> StartTrace(int step) {
    NoteDataSizes();
    const Segment& segment = owner.plan().SegmentOf(step);
    Trace trace = {.sizes = sizes,
                   .results = std::vector<std::vector<Tensor>>(step)};
    for (const GraphInput& input : segment.graph->inputs) {
      FERRITE_ASSIGN_OR_RETURN(
          Tensor tensor, Read(segment.inputs[trace.inputs.size()],
                              segment.graph->type(input.value), input.strides));
      trace.inputs.push_back(std::move(tensor));
    }
    return trace;
  }

  // Adds the results of the step that has just run.
  absl::Status Extend(Trace& trace) const {
    const int position = std::ssize(trace.results);
    const Step& step = owner.plan().steps[position];
    const Segment& segment = owner.plan().SegmentOf(position);
    std::vector<Tensor>& results = trace.results.emplace_back();
    trace.has_ended = position + 1 == segment.end;
    if (!step.RunsAt(sizes)) return absl::OkStatus();
    for (const auto& [value, buffer, strides] : step.results) {
      FERRITE_ASSIGN_OR_RETURN(
          Tensor tensor, Read(buffer, segment.graph->type(value), strides));
      results.push_back(std::move(tensor));
    }
    return absl::OkStatus();
  }

  Program owner;
  const jit::Backend& backend;
  const core::Program& program;
  core::SizeTable table;
  SizeBindings sizes;
  std::vector<int> path;  // once steps have been timed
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
  state_->NoteDataSizes();
  return state_->Synchronize();
}

absl::StatusOr<std::vector<Tensor>> PreparedCall::Outputs() const {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < state_->outputs.size(); ++i) {
    const int position = state_->inputs.size() + i;
    const Buffer& buffer = state_->owner.plan().buffers[position];
    FERRITE_ASSIGN_OR_RETURN(
        Tensor tensor, state_->Read(position, buffer.type, buffer.strides));
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

absl::StatusOr<double> PreparedCall::Time(int repeats) {
  const core::Program& program = state_->program;
  if (repeats < 1 || std::ranges::none_of(program.outputs, IsState))
    return state_->MeanSeconds(repeats, [&] { return state_->Launch(); });
  // Each run starts from the same state, whose copying is not counted.
  const auto turn = [&](int i) {
    return i % 2 == 0 ? state_->Bind() : state_->Execute();
  };
  FERRITE_ASSIGN_OR_RETURN(const auto seconds,
                           state_->backend.Time(2 * repeats, turn));
  FERRITE_RETURN_IF_ERROR(state_->Synchronize());
  double total = 0;
  for (int i = 1; i < 2 * repeats; i += 2) total += seconds[i];
  return total / repeats;
}

absl::StatusOr<std::vector<int>> PreparedCall::FindPath() {
  const core::Program& program = state_->program;
  std::vector<int> path;
  FERRITE_RETURN_IF_ERROR(state_->Bind());
  for (int step = 0; step < std::ssize(program.launches);) {
    path.push_back(step);
    FERRITE_RETURN_IF_ERROR(state_->Advance(step));
  }
  FERRITE_RETURN_IF_ERROR(state_->Synchronize());
  return path;
}

absl::StatusOr<std::vector<double>> PreparedCall::TimeSteps() {
  std::vector<int>& path = state_->path;
  if (path.empty()) {
    FERRITE_ASSIGN_OR_RETURN(path, FindPath());
  }
  FERRITE_RETURN_IF_ERROR(state_->Bind());
  const auto launch = [&](int i) {
    int step = path[i];
    return state_->Advance(step);
  };
  FERRITE_ASSIGN_OR_RETURN(const auto each,
                           state_->backend.Time(path.size(), launch));
  FERRITE_RETURN_IF_ERROR(state_->Synchronize());
  std::vector<double> seconds(state_->program.launches.size());
  for (size_t i = 0; i < path.size(); ++i) seconds[path[i]] += each[i];
  return seconds;
}

absl::StatusOr<double> PreparedCall::TimeStep(int step, int repeats) {
  FERRITE_RETURN_IF_ERROR(state_->Bind());
  for (int next = 0; next != step;) {
    if (next == std::ssize(state_->program.launches))
      return absl::InvalidArgumentError(
          absl::StrCat("the call does not reach kernel ", step));
    FERRITE_RETURN_IF_ERROR(state_->Advance(next));
  }
  return state_->MeanSeconds(repeats, [&] {
    int again = step;
    return state_->Advance(again);
  });
}

absl::Status PreparedCall::TraceSteps(
    absl::FunctionRef<absl::StatusOr<bool>(const Trace&)> goes_on) {
  const Plan& plan = state_->owner.plan();
  FERRITE_RETURN_IF_ERROR(state_->Bind());
  Trace trace = {.has_ended = true};
  bool is_wanted = true;
  for (int next = 0; is_wanted && next < std::ssize(plan.steps);) {
    const int step = next;
    const bool is_control = plan.steps[step].control.has_value();
    if (!is_control && trace.has_ended) {
      FERRITE_ASSIGN_OR_RETURN(trace, state_->StartTrace(step));
      FERRITE_ASSIGN_OR_RETURN(is_wanted, goes_on(trace));
      continue;
    }
    absl::Status status = state_->Advance(next);
    if (status.ok()) status = state_->Synchronize();
    if (absl::IsOutOfRange(status)) {
      if (is_control) trace.results.assign(step, {});
      trace.fault = status.message();
      trace.has_ended = true;
      return goes_on(trace).status();
    }
    FERRITE_RETURN_IF_ERROR(status);
    if (is_control) continue;
    FERRITE_RETURN_IF_ERROR(state_->Extend(trace));
    FERRITE_ASSIGN_OR_RETURN(is_wanted, goes_on(trace));
  }
  return absl::OkStatus();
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
