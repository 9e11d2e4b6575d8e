#include "ferrite/runtime/core/failure.h"

#include <charconv>
#include <cstdint>
#include <iterator>
#include <string_view>

namespace ferrite::core {
namespace {

// What comes before the number of bits in a type's name.
std::string_view TypePrefix(uint8_t code) {
  switch (code) {
    case kDLInt:
      return "i";
    case kDLUInt:
      return "u";
    case kDLFloat:
      return "f";
    case kDLBfloat:
      return "bf";
    case kDLComplex:
      return "c";
    case kDLFloat8_e4m3fn:
    case kDLFloat8_e5m2:
    case kDLFloat8_e4m3fnuz:
    case kDLFloat8_e5m2fnuz:
      return "f";
    default:
      return "";
  }
}

std::string_view TypeSuffix(uint8_t code) {
  switch (code) {
    case kDLFloat8_e4m3fn:
      return "e4m3fn";
    case kDLFloat8_e5m2:
      return "e5m2";
    case kDLFloat8_e4m3fnuz:
      return "e4m3fnuz";
    case kDLFloat8_e5m2fnuz:
      return "e5m2fnuz";
    default:
      return "";
  }
}

}  // namespace

Failure::Failure(FerriteStatus status, FerriteError* error)
    : status_(status), error_(error) {
  *this << "";
}

Failure& Failure::operator<<(std::string_view text) {
  if (error_ == nullptr) return *this;
  const size_t room = sizeof(error_->message) - 1 - length_;
  length_ += text.copy(error_->message + length_, room);
  error_->message[length_] = '\0';
  return *this;
}

Failure& Failure::Append(int64_t number) {
  char digits[20];
  const char* end = std::to_chars(digits, std::end(digits), number).ptr;
  return *this << std::string_view(digits, end);
}

Failure& Failure::operator<<(std::span<const int64_t> list) {
  *this << "[";
  for (size_t i = 0; i < list.size(); ++i) {
    *this << (i == 0 ? "" : ", ") << list[i];
  }
  return *this << "]";
}

Failure& Failure::operator<<(DLDataType dtype) {
  const std::string_view prefix = TypePrefix(dtype.code);
  if (!prefix.empty()) {
    *this << prefix << dtype.bits << TypeSuffix(dtype.code);
  } else if (dtype.code == kDLBool && dtype.bits == 8) {
    *this << "bool";
  } else {
    *this << "DLPack code " << dtype.code << " of " << dtype.bits << " bits";
  }
  return dtype.lanes == 1 ? *this : *this << " in " << dtype.lanes << " lanes";
}

Failure& Failure::operator<<(DLDevice device) {
  if (device.device_type == kDLCPU) return *this << "cpu";
  if (device.device_type == kDLCUDA) {
    return *this << "cuda:" << device.device_id;
  }
  return *this << "DLPack device type " << int{device.device_type};
}

}  // namespace ferrite::core
