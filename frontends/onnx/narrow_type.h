// ONNX's element types that Ferrite lacks. A tensor of one is held in i32 or
// f32, and only a few operators take it.

#ifndef FERRITE_FRONTENDS_ONNX_NARROW_TYPE_H_
#define FERRITE_FRONTENDS_ONNX_NARROW_TYPE_H_

#include <cstdint>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/scalar.h"

namespace ferrite::onnx {

struct NarrowType {
  enum class Kind : uint8_t { kUnsigned, kSigned, kE2M1, kE8M0 };

  // Null unless the type with this number in ONNX is narrow.
  static const NarrowType* Find(int64_t number);

  bool is_integer() const {
    return kind == Kind::kUnsigned || kind == Kind::kSigned;
  }
  DType held_in() const { return is_integer() ? DType::kI32 : DType::kF32; }
  int least() const {
    return kind == Kind::kSigned ? -(1 << bits) / 2 : 0;
  }  // of an integer

  Scalar Decode(int code) const;

  int number;
  Kind kind;
  int bits;
};

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_NARROW_TYPE_H_
