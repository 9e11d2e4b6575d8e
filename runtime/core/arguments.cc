#include "ferrite/runtime/core/arguments.h"

#include "ferrite/runtime/core/dl_tensor.h"

namespace ferrite::core {
namespace {

bool SameType(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

bool IsReachable(DLDevice memory, DLDevice device) {
  if (device.device_type == kDLCPU) {
    return memory.device_type == kDLCPU || memory.device_type == kDLCUDAHost;
  }
  return memory.device_type == kDLCUDAManaged ||
         (memory.device_type == device.device_type &&
          memory.device_id == device.device_id);
}

}  // namespace

Failure Arguments::Reject(int position, FerriteError* error) const {
  return Failure(FERRITE_INVALID_ARGUMENT, error)
         << role_ << " \"" << parameters_[position].name << "\" ";
}

FerriteStatus Arguments::CheckTypes(FerriteError* error) const {
  if (count_ != std::ssize(parameters_)) {
    return Failure(FERRITE_INVALID_ARGUMENT, error)
           << "the program has " << parameters_.size() << " " << role_
           << (parameters_.size() == 1 ? "" : "s") << ", but the call gives "
           << count_;
  }
  for (int i = 0; i < count_; ++i) {
    const DLTensor& tensor = tensors_[i];
    const Parameter& parameter = parameters_[i];
    if (parameter.region >= 0) continue;
    if (!SameType(tensor.dtype, parameter.dtype)) {
      return Reject(i, error) << "has type " << tensor.dtype << ", but must be "
                              << parameter.type;
    }
    if (tensor.ndim != parameter.rank) {
      return Reject(i, error) << "has rank " << tensor.ndim << ", but must be "
                              << parameter.type;
    }
    if (tensor.ndim > 0 && tensor.shape == nullptr) {
      return Reject(i, error) << "has a null shape";
    }
  }
  return FERRITE_OK;
}

FerriteStatus Arguments::CheckShapes(const SizeTable& table,
                                     FerriteError* error) const {
  for (int i = 0; i < count_; ++i) {
    if (parameters_[i].region >= 0) continue;
    const DLTensor& tensor = tensors_[i];
    for (int axis = 0; axis < tensor.ndim; ++axis) {
      const int64_t extent = tensor.shape[axis];
      if (extent < 0 || extent != table[parameters_[i].shape + axis]) {
        return table.WithSizes(Reject(i, error)
                               << "has shape " << ShapeOf(tensor)
                               << ", but must be " << parameters_[i].type);
      }
    }
  }
  return FERRITE_OK;
}

FerriteStatus Arguments::CheckStrides(const SizeTable& table,
                                      FerriteError* error) const {
  for (int i = 0; i < count_; ++i) {
    if (parameters_[i].region >= 0) continue;
    const DLTensor& tensor = tensors_[i];
    const auto strides = table.List(parameters_[i].strides, tensor.ndim);
    for (int axis = 0; axis < tensor.ndim; ++axis) {
      const int64_t stride = StrideOf(tensor, axis);
      if (stride != strides[axis] && StrideMatters(tensor, axis)) {
        return Reject(i, error)
               << "has stride " << stride << " along axis " << axis
               << ", but must have strides " << strides;
      }
    }
  }
  return FERRITE_OK;
}

FerriteStatus Arguments::CheckMemory(const SizeTable& table, DLDevice device,
                                     FerriteError* error) const {
  for (int i = 0; i < count_; ++i) {
    if (parameters_[i].region >= 0) continue;
    const DLTensor& tensor = tensors_[i];
    if (!IsReachable(tensor.device, device)) {
      return Reject(i, error) << "is on " << tensor.device
                              << ", but the program runs on " << device;
    }
    if (table[parameters_[i].bytes] == 0) continue;
    if (tensor.data == nullptr) return Reject(i, error) << "has null data";
    // As in C++, a complex number is aligned like its components.
    const int element_bytes =
        tensor.dtype.bits / (tensor.dtype.code == kDLComplex ? 16 : 8);
    if (needs_alignment_ && (AddressOf(tensor) & (element_bytes - 1)) != 0) {
      return Reject(i, error) << "is not aligned to its elements of "
                              << element_bytes << " bytes";
    }
  }
  return FERRITE_OK;
}

}  // namespace ferrite::core
