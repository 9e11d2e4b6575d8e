// State, and the members of Library that deal with it; see library.h.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "dlpack/dlpack.h"
#include "ferrite/runtime/aot/library.h"
#include "ferrite/runtime/aot/loaded_program.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/core/size_table.h"

namespace ferrite::aot {

State::State(std::shared_ptr<const LoadedProgram> loaded, Status loading,
             std::span<const int64_t> sizes)
    : loaded_(std::move(loaded)),
      code_(loading.code),
      message_(loading.message) {
  if (code_ != FERRITE_OK) return;
  FerriteError error;
  code_ = Allocate(sizes, &error);
  if (code_ == FERRITE_OK) {
    code_ = Reset().code;
  } else {
    message_ = error.message;
  }
}

FerriteStatus State::Allocate(std::span<const int64_t> sizes,
                              FerriteError* error) {
  const core::Program& program = loaded_->program();
  core::SizeTable table(program);
  FERRITE_TRY(table.BindAll(sizes, error));
  for (const core::Parameter& output : program.outputs) {
    if (output.overwrites < 0) continue;
    Part& part = *parts_.emplace_back(std::make_unique<Part>());
    part.input = output.overwrites;
    part.bytes = table[output.bytes];
    for (const core::Slot list : {output.shape, output.strides}) {
      for (const int64_t value : table.List(list, output.rank))
        part.layout.push_back(value);
    }
    FERRITE_TRY(loaded_->Allocate(part.bytes, &part.memory, error));
    part.tensor = {.data = part.memory.get(),
                   .device = program.device,
                   .ndim = output.rank,
                   .dtype = output.dtype,
                   .shape = part.layout.data(),
                   .strides = part.layout.data() + output.rank,
                   .byte_offset = 0};
  }
  return FERRITE_OK;
}

Status State::Reset(void* stream) {
  if (code_ != FERRITE_OK) return status();
  for (const auto& part : parts_) {
    if (part->bytes == 0) continue;
    FerriteError error;
    const FerriteStatus code =
        loaded_->Fill(part->tensor.data, loaded_->InitialValue(part->input),
                      part->bytes, stream, &error);
    if (code == FERRITE_OK) continue;
    message_ = error.message;
    return {code, message_.c_str()};
  }
  return {};
}

const DLTensor* State::Find(std::string_view name) const {
  for (const auto& part : parts_) {
    if (name == loaded_->program().inputs[part->input].name)
      return &part->tensor;
  }
  return nullptr;
}

State Library::MakeState(std::span<const int64_t> sizes) const {
  State state(loaded_, status(), sizes);
  // The first call may use any stream.
  FerriteError error;
  if (state.status().ok()) {
    state.code_ = loaded_->Await(&error);
    if (state.code_ != FERRITE_OK) state.message_ = error.message;
  }
  return state;
}

Status Library::AddState(const State& state, FerriteCall* call) {
  if (!status().ok()) return status();
  if (!state.status().ok()) return state.status();
  const core::Program& program = loaded_->program();
  const std::span inputs = std::span(tensors_).first(program.inputs.size());
  const std::span outputs = std::span(tensors_).last(program.outputs.size());
  for (DLTensor& input : inputs) input.ndim = -1;
  const DLTensor* next = call->outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const int input = program.outputs[i].overwrites;
    if (input < 0) {
      if (call->output_count > 0) outputs[i] = *next++;
      continue;
    }
    const DLTensor* held = state.Find(program.inputs[input].name);
    if (held == nullptr) {
      return Report(core::Failure(FERRITE_INVALID_ARGUMENT, &error_)
                    << "the state has no tensor \""
                    << program.inputs[input].name << "\"");
    }
    inputs[input] = outputs[i] = *held;
  }
  next = call->inputs;
  for (DLTensor& input : inputs) {
    if (input.ndim < 0) input = *next++;
  }
  call->inputs = inputs.data();
  call->input_count = static_cast<int32_t>(inputs.size());
  call->outputs = outputs.data();
  call->output_count = static_cast<int32_t>(outputs.size());
  return {};
}

}  // namespace ferrite::aot
