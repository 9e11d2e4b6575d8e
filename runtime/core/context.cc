#include "ferrite/runtime/core/context.h"

#include <algorithm>
#include <string_view>

#include "ferrite/runtime/core/arguments.h"
#include "ferrite/runtime/core/dl_tensor.h"

namespace ferrite::core {

Context::Context(const Program& program)
    : program_(program),
      table_(program),
      regions_(program.region_count),
      addresses_(program.inputs.size() + program.outputs.size() +
                 program.internal_buffers.size()),
      functions_(program.calls.size()),
      heirs_(program.inputs.size(), -1),
      output_bytes_(program.outputs.size()) {
  for (const Parameter& output : program.outputs) {
    if (output.overwrites >= 0)
      heirs_[output.overwrites] = std::ssize(outputs_);
    if (output.region >= 0)
      regions_[output.region].buffers.push_back(heirs_.size() +
                                                outputs_.size());
    outputs_.push_back(Describe(output));
  }
  int32_t position = std::ssize(parameter_addresses());
  for (const InternalBuffer& buffer : program.internal_buffers) {
    if (buffer.region >= 0) regions_[buffer.region].buffers.push_back(position);
    ++position;
  }
  assigned_.resize(program.data_sizes.size());
  for (const Call& call : program.calls) passed_.reserve(call.tensors.size());
  written_.reserve(program.outputs.size() + 1);
  for (const Launch& launch : program.launches) {
    gathered_.resize(std::max(gathered_.size(), launch.buffers.size()));
  }
}

DLTensor Context::Describe(const Parameter& parameter) const {
  const auto list = [&](Slot first) {
    return const_cast<int64_t*>(table_.List(first, 0).data());
  };
  return {.device = program_.device,
          .ndim = parameter.rank,
          .dtype = parameter.dtype,
          .shape = list(parameter.shape),
          .strides = list(parameter.strides)};
}

FerriteStatus Context::BindSizes(const FerriteCall& call, FerriteError* error) {
  has_results_ = false;
  if (call.struct_size != sizeof(FerriteCall)) {
    return Failure(FERRITE_INVALID_ARGUMENT, error)
           << "the call does not start from FERRITE_CALL_INIT, or its header "
              "is newer than this library";
  }
  if (call.size_count < 0 || (call.size_count > 0 && call.sizes == nullptr)) {
    return Failure(FERRITE_INVALID_ARGUMENT, error)
           << "the call's sizes are null, or their count is negative";
  }
  const Arguments inputs = Arguments::Inputs(program_, call);
  FERRITE_TRY(inputs.CheckTypes(error));
  FERRITE_TRY(table_.Bind(inputs.tensors(),
                          std::span(call.sizes, call.size_count), error));
  FERRITE_TRY(inputs.CheckShapes(table_, error));
  FERRITE_TRY(inputs.CheckStrides(table_, error));
  return table_.CheckRequirements(error);
}

FerriteStatus Context::Resolve(const FerriteCall& call, FerriteLayout* layout,
                               FerriteError* error) {
  FERRITE_TRY(BindSizes(call, error));
  *layout = Layout();
  return FERRITE_OK;
}

FerriteStatus Context::ResolveSizes(const int64_t* sizes, FerriteLayout* layout,
                                    FerriteError* error) {
  has_results_ = false;
  FERRITE_TRY(table_.BindAll({sizes, program_.size_names.size()}, error));
  *layout = Layout();
  return FERRITE_OK;
}

FerriteStatus Context::Results(FerriteLayout* layout, FerriteError* error) {
  if (!has_results_) {
    return Failure(FERRITE_INVALID_ARGUMENT, error)
           << "there are no results: the context's last use was no successful "
              "run";
  }
  *layout = Layout();
  return FERRITE_OK;
}

FerriteStatus Context::CopyResult(int32_t output, void* to, void* stream,
                                  FerriteError* error) {
  FerriteLayout layout;
  FERRITE_TRY(Results(&layout, error));
  if (output < 0 || output >= std::ssize(outputs_))
    return Failure(FERRITE_INVALID_ARGUMENT, error)
           << "there is no output " << output;
  if (output_bytes_[output] == 0) return FERRITE_OK;
  return Copy(to, outputs_[output].data, output_bytes_[output],
              {.stream = stream}, error);
}

FerriteLayout Context::Layout() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    output_bytes_[i] = table_[program_.outputs[i].bytes];
    outputs_[i].data = has_results_ ? addresses_[heirs_.size() + i] : nullptr;
  }
  return {.outputs = outputs_.data(),
          .output_bytes = output_bytes_.data(),
          .sizes = table_.sizes().data(),
          .workspace_bytes = table_[program_.workspace_bytes]};
}

FerriteStatus Context::Bind(const FerriteCall& call, FerriteError* error) {
  FERRITE_TRY(BindSizes(call, error));
  const Arguments outputs = Arguments::Outputs(program_, call);
  FERRITE_TRY(outputs.CheckTypes(error));
  FERRITE_TRY(outputs.CheckShapes(table_, error));
  FERRITE_TRY(outputs.CheckStrides(table_, error));

  auto address = addresses_.begin();
  for (const Arguments& list : {Arguments::Inputs(program_, call), outputs}) {
    FERRITE_TRY(list.CheckMemory(table_, program_.device, error));
    for (const DLTensor& tensor : list.tensors()) {
      *address++ = reinterpret_cast<void*>(AddressOf(tensor));
    }
  }
  FERRITE_TRY(BindWorkspace(call, error));
  for (const Region& region : regions_) {
    for (const int32_t buffer : region.buffers)
      addresses_[buffer] = region.memory.get();
  }
  FERRITE_TRY(BindFunctions(call, error));
  FERRITE_TRY(CheckOverlap(call, error));
  return CopyState(call, error);
}

FerriteStatus Context::CopyState(const FerriteCall& call, FerriteError* error) {
  for (size_t i = 0; i < heirs_.size(); ++i) {
    if (heirs_[i] < 0) continue;
    void* const to = addresses_[heirs_.size() + heirs_[i]];
    const int64_t bytes = table_[program_.inputs[i].bytes];
    if (to != addresses_[i] && bytes > 0)
      FERRITE_TRY(Copy(to, addresses_[i], bytes, call, error));
  }
  return FERRITE_OK;
}

FerriteStatus Context::BindWorkspace(const FerriteCall& call,
                                     FerriteError* error) {
  const int64_t bytes = table_[program_.workspace_bytes];
  void* workspace = call.workspace;
  if (bytes == 0) {
    workspace = nullptr;
  } else if (workspace == nullptr) {
    FERRITE_TRY(OwnWorkspace(call, bytes, &workspace, error));
  } else if (call.workspace_bytes < bytes) {
    return Failure(FERRITE_INVALID_ARGUMENT, error)
           << "the workspace has " << call.workspace_bytes
           << " bytes, but the call needs " << bytes;
  }
  const auto base = reinterpret_cast<uintptr_t>(workspace);
  if (base % FERRITE_WORKSPACE_ALIGNMENT != 0) {
    return Failure(FERRITE_INVALID_ARGUMENT, error)
           << "the workspace is not aligned to " << FERRITE_WORKSPACE_ALIGNMENT
           << " bytes";
  }
  auto address = addresses_.end() - std::ssize(program_.internal_buffers);
  for (const InternalBuffer& buffer : program_.internal_buffers) {
    *address++ = buffer.constant != nullptr
                     ? buffer.constant
                     : reinterpret_cast<void*>(base + table_[buffer.offset]);
  }
  return FERRITE_OK;
}

FerriteStatus Context::BindFunctions(const FerriteCall& call,
                                     FerriteError* error) {
  const std::span given(call.functions, call.functions == nullptr
                                            ? 0
                                            : std::max(call.function_count, 0));
  for (size_t i = 0; i < functions_.size(); ++i) {
    const std::string_view name = program_.calls[i].function;
    const auto found = std::ranges::find_if(given, [&](const auto& function) {
      return function.name != nullptr && function.run != nullptr &&
             function.name == name;
    });
    if (found == given.end()) {
      return Failure(FERRITE_NOT_FOUND, error)
             << "the graph calls the function \"" << name
             << "\", which the call does not supply";
    }
    functions_[i] = &*found;
  }
  return FERRITE_OK;
}

FerriteStatus Context::CallFunction(const Launch& launch,
                                    const FerriteCall& call,
                                    FerriteError* error) {
  const auto& [name, tensors, input_count] = program_.calls[launch.kernel];
  passed_.clear();
  for (void* address : Gather(launch)) {
    passed_.push_back(Describe(tensors[passed_.size()]));
    passed_.back().data = address;
  }
  const FerriteFunctionArguments arguments = {
      .struct_size = sizeof(arguments),
      .inputs = passed_.data(),
      .outputs = passed_.data() + input_count,
      .input_count = input_count,
      .output_count = static_cast<int32_t>(tensors.size()) - input_count,
      .stream = call.stream};
  FerriteError cause;
  cause.message[0] = '\0';
  const FerriteFunction& function = *functions_[launch.kernel];
  const FerriteStatus status = function.run(function.state, &arguments, &cause);
  if (status == FERRITE_OK) return FERRITE_OK;
  cause.message[sizeof(cause.message) - 1] = '\0';
  return Failure(status, error)
         << "the function \"" << name << "\" failed"
         << (cause.message[0] == '\0' ? "" : ": ") << cause.message;
}

// Sorts what is written, so that programs with hundreds of tensors do not pay
// for comparing every pair.
FerriteStatus Context::CheckOverlap(const FerriteCall& call,
                                    FerriteError* error) {
  const auto extent = [&](const char* role, const Parameter& parameter,
                          const DLTensor& tensor) -> Extent {
    const uintptr_t begin = AddressOf(tensor);
    return {begin, begin + table_[parameter.bytes], role, parameter.name};
  };
  const auto reject = [&](const Extent& a, const Extent& b) -> FerriteStatus {
    Failure failure(FERRITE_INVALID_ARGUMENT, error);
    for (const Extent* side : {&a, &b}) {
      failure << (side == &a ? "" : " overlaps ") << side->role;
      if (side->name != nullptr) failure << " \"" << side->name << "\"";
    }
    return failure;
  };
  const auto add_written = [&](const Extent& written) {
    if (written.begin != written.end) written_.push_back(written);
  };

  written_.clear();
  for (size_t i = 0; i < program_.outputs.size(); ++i) {
    if (program_.outputs[i].region < 0)
      add_written(extent("output", program_.outputs[i], call.outputs[i]));
  }
  if (const auto begin = reinterpret_cast<uintptr_t>(call.workspace)) {
    add_written(
        {begin, begin + table_[program_.workspace_bytes], "the workspace"});
  }
  std::ranges::sort(written_, {}, &Extent::begin);
  for (size_t i = 1; i < written_.size(); ++i) {
    if (written_[i].begin < written_[i - 1].end) {
      return reject(written_[i], written_[i - 1]);
    }
  }
  for (size_t i = 0; i < program_.inputs.size(); ++i) {
    const Extent read = extent("input", program_.inputs[i], call.inputs[i]);
    if (heirs_[i] >= 0 && AddressOf(call.outputs[heirs_[i]]) == read.begin)
      continue;
    const auto next =
        std::ranges::upper_bound(written_, read.begin, {}, &Extent::end);
    if (read.begin != read.end && next != written_.end() &&
        next->begin < read.end) {
      return reject(*next, read);
    }
  }
  return FERRITE_OK;
}

std::span<void*> Context::Gather(const Launch& launch) {
  for (size_t i = 0; i < launch.buffers.size(); ++i) {
    gathered_[i] = addresses_[launch.buffers[i]];
  }
  return {gathered_.data(), launch.buffers.size()};
}

}  // namespace ferrite::core
