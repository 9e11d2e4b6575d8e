#include "ferrite/frontends/onnx/element_type.h"

#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/schema.pb.h"

namespace ferrite::onnx {
namespace {

using schema::TensorProto;

constexpr std::pair<TensorProto::DataType, DType> kElementTypes[] = {
    {TensorProto::BOOL, DType::kBool},
    {TensorProto::INT8, DType::kI8},
    {TensorProto::INT16, DType::kI16},
    {TensorProto::INT32, DType::kI32},
    {TensorProto::INT64, DType::kI64},
    {TensorProto::UINT8, DType::kU8},
    {TensorProto::UINT16, DType::kU16},
    {TensorProto::UINT32, DType::kU32},
    {TensorProto::UINT64, DType::kU64},
    {TensorProto::FLOAT16, DType::kF16},
    {TensorProto::BFLOAT16, DType::kBF16},
    {TensorProto::FLOAT, DType::kF32},
    {TensorProto::DOUBLE, DType::kF64},
    {TensorProto::FLOAT8E4M3FN, DType::kF8E4M3FN},
    {TensorProto::FLOAT8E5M2, DType::kF8E5M2},
    {TensorProto::FLOAT8E4M3FNUZ, DType::kF8E4M3FNUZ},
    {TensorProto::FLOAT8E5M2FNUZ, DType::kF8E5M2FNUZ},
};

}  // namespace

absl::StatusOr<DType> ElementType(int64_t number) {
  for (const auto& [known, dtype] : kElementTypes) {
    if (known == number) return dtype;
  }
  const bool named =
      std::in_range<int>(number) && TensorProto::DataType_IsValid(number);
  return Unsupported("the element type ",
                     named ? TensorProto::DataType_Name(
                                 static_cast<TensorProto::DataType>(number))
                           : absl::StrCat(number),
                     " is not supported");
}

}  // namespace ferrite::onnx
