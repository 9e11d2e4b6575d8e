#include "ferrite/frontends/c/model_options.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/model_options.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/c_api.h"
#include "ferrite/runtime/core/dl_tensor.h"
#include "ferrite/runtime/jit/core_program.h"
#include "ferrite/runtime/jit/strided_copy.h"

namespace ferrite {
namespace {

template <typename Named>
absl::StatusOr<std::span<const Named>> ListOf(const Named* items,
                                              int32_t count) {
  const std::span list(items, items == nullptr ? 0 : std::max(count, 0));
  if (std::ssize(list) == count &&
      std::ranges::count(list, nullptr, &Named::name) == 0)
    return list;
  return Invalid(
      "a list of fixed sizes, inputs or examples is null, or has a null name");
}

absl::StatusOr<std::vector<int64_t>> ShapeOf(const FerriteNamedTensor& named) {
  const DLTensor& tensor = named.tensor;
  const std::span extents(
      tensor.shape, tensor.shape == nullptr ? 0 : std::max(tensor.ndim, 0));
  if (std::ssize(extents) != tensor.ndim ||
      std::ranges::any_of(extents, [](int64_t extent) { return extent < 0; }))
    return Invalid("the tensor for '", named.name, "' has no valid shape");
  return std::vector(extents.begin(), extents.end());
}

absl::StatusOr<Tensor> Copy(const FerriteNamedTensor& named) {
  const DLTensor& given = named.tensor;
  const auto* dtype = std::ranges::find_if(kAllDTypes, [&](DType type) {
    const DLDataType own = jit::ToDLPack(type);
    return own.code == given.dtype.code && own.bits == given.dtype.bits &&
           given.dtype.lanes == 1;
  });
  if (dtype == std::end(kAllDTypes) || given.device.device_type != kDLCPU)
    return Invalid(
        "the tensor for '", named.name,
        "' must be in the host's memory, and of one of Ferrite's types");
  FERRITE_ASSIGN_OR_RETURN(std::vector<int64_t> shape, ShapeOf(named));
  FERRITE_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Zeros(*dtype, std::move(shape)));
  if (tensor.size() == 0) return tensor;
  if (given.data == nullptr)
    return Invalid("the tensor for '", named.name, "' has null data");
  std::vector<int64_t> strides;
  for (int axis = 0; axis < given.ndim; ++axis)
    strides.push_back(core::StrideOf(given, axis));
  jit::CopyFromStrided(
      static_cast<const std::byte*>(given.data) + given.byte_offset, strides,
      tensor);
  return tensor;
}

}  // namespace

absl::StatusOr<ModelOptions> ReadModelOptions(
    const FerriteCompileOptions& given) {
  ModelOptions options;
  FERRITE_ASSIGN_OR_RETURN(const auto sizes,
                           ListOf(given.fixed_sizes, given.fixed_size_count));
  for (const auto& [name, value] : sizes) {
    if (value < 0) return Invalid("size '", name, "' is negative: ", value);
    options.fixed_sizes[name] = value;
  }
  FERRITE_ASSIGN_OR_RETURN(const auto inputs,
                           ListOf(given.fixed_inputs, given.fixed_input_count));
  for (const FerriteNamedTensor& input : inputs) {
    FERRITE_ASSIGN_OR_RETURN(Tensor value, Copy(input));
    options.fixed_inputs[input.name] =
        std::make_shared<const Tensor>(std::move(value));
  }
  FERRITE_ASSIGN_OR_RETURN(const auto examples,
                           ListOf(given.examples, given.example_count));
  for (const FerriteNamedTensor& example : examples) {
    FERRITE_ASSIGN_OR_RETURN(options.examples[example.name], ShapeOf(example));
  }
  return options;
}

}  // namespace ferrite
