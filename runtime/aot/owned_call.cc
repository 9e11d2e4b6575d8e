#include "ferrite/runtime/aot/owned_call.h"

#include <algorithm>

#include "ferrite/runtime/core/failure.h"

namespace ferrite::aot {
namespace {

// Fills outputs, so that a kernel which misses an element is not right by luck.
constexpr std::byte kPoison{0xCD};

std::byte* Address(const DLTensor& tensor) {
  return static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
}

}  // namespace

FerriteStatus OwnedCall::Prepare(Library& library,
                                 std::span<const Input> inputs,
                                 std::span<const int64_t> sizes,
                                 int32_t output_count, FerriteError* error) {
  if (device_ == kDLCUDA) FERRITE_TRY(gpu_.Open(0, error));
  for (const Input& input : inputs) {
    inputs_.push_back({.device = {device_, 0},
                       .ndim = static_cast<int32_t>(input.shape.size()),
                       .dtype = input.dtype,
                       .shape = const_cast<int64_t*>(input.shape.data()),
                       .strides = const_cast<int64_t*>(input.strides.data())});
    FERRITE_TRY(Place(input.contents, inputs_.back(), error));
  }
  call_ = {.struct_size = sizeof(FerriteCall),
           .inputs = inputs_.data(),
           .sizes = sizes.data(),
           .input_count = static_cast<int32_t>(inputs_.size()),
           .output_count = output_count,
           .size_count = static_cast<int32_t>(sizes.size())};
  FerriteLayout layout;
  if (const Status status = library.Resolve(call_, &layout); !status.ok()) {
    return core::Failure(status.code, error) << status.message;
  }
  outputs_.assign(layout.outputs, layout.outputs + output_count);
  call_.outputs = outputs_.data();
  for (int i = 0; i < output_count; ++i) {
    if (layout.output_bytes[i] < 0) continue;
    const std::vector<std::byte> poison(layout.output_bytes[i], kPoison);
    FERRITE_TRY(Place(poison, outputs_[i], error));
  }
  return FERRITE_OK;
}

FerriteStatus OwnedCall::Download(const DLTensor& output,
                                  std::span<std::byte> to,
                                  FerriteError* error) const {
  std::byte* const from = Address(output);
  if (device_ == kDLCUDA) {
    return gpu_.Download(to.data(), from, to.size(), error);
  }
  std::copy_n(from, to.size(), to.data());
  return FERRITE_OK;
}

FerriteStatus OwnedCall::Place(std::span<const std::byte> contents,
                               DLTensor& tensor, FerriteError* error) {
  bytes_ += contents.size();
  tensor.byte_offset = misalignment_ * (tensor.dtype.bits / 8ULL);
  const int64_t bytes = tensor.byte_offset + contents.size();
  if (device_ == kDLCUDA) {
    FERRITE_TRY(gpu_.Allocate(bytes, &gpu_memory_.emplace_back(), error));
    tensor.data = gpu_memory_.back().get();
    return gpu_.Upload(Address(tensor), contents.data(), contents.size(),
                       error);
  }
  FERRITE_TRY(host_memory_.emplace_back().Reserve(bytes, error));
  tensor.data = host_memory_.back().data();
  std::ranges::copy(contents, Address(tensor));
  return FERRITE_OK;
}

}  // namespace ferrite::aot
