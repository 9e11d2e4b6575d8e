#include "ferrite/frontends/onnx/narrow_type.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>

#include "ferrite/frontends/onnx/schema.pb.h"
#include "ferrite/ir/scalar.h"

namespace ferrite::onnx {

const NarrowType* NarrowType::Find(int64_t number) {
  using enum Kind;
  using schema::TensorProto;
  static constexpr NarrowType kTypes[] = {
      {TensorProto::UINT4, kUnsigned, 4},  {TensorProto::INT4, kSigned, 4},
      {TensorProto::UINT2, kUnsigned, 2},  {TensorProto::INT2, kSigned, 2},
      {TensorProto::FLOAT4E2M1, kE2M1, 4}, {TensorProto::FLOAT8E8M0, kE8M0, 8}};
  const auto* found = std::ranges::find(kTypes, number, &NarrowType::number);
  return found == std::end(kTypes) ? nullptr : found;
}

Scalar NarrowType::Decode(int code) const {
  if (is_integer()) return int64_t{(code ^ -least()) + least()};
  if (kind == Kind::kE8M0)
    return code == 255 ? std::nan("") : std::ldexp(1, code - 127);
  constexpr double kMagnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  return code < 8 ? kMagnitudes[code] : -kMagnitudes[code - 8];
}

}  // namespace ferrite::onnx
