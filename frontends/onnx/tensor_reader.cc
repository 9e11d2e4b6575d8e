#include "ferrite/frontends/onnx/tensor_reader.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "ferrite/frontends/onnx/element_type.h"
#include "ferrite/frontends/onnx/external_data.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/narrow_type.h"
#include "ferrite/frontends/onnx/schema.pb.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

using schema::TensorProto;

absl::StatusOr<ExternalData> ReadLocation(const TensorProto& proto) {
  ExternalData data;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") data.location = entry.value();
    if (entry.key() != "offset" && entry.key() != "length") continue;
    int64_t& number =
        entry.key() == "offset" ? data.offset : data.length.emplace();
    if (!absl::SimpleAtoi(entry.value(), &number) || number < 0) {
      return Invalid("its external data has the ", entry.key(), " ",
                     Quote(entry.value()));
    }
  }
  return data;
}

// Elements that are listed one by one, each in the low bytes of an entry.
struct Entries {
  template <typename T>
  explicit Entries(const google::protobuf::RepeatedField<T>& field)
      : bytes(std::as_bytes(std::span(field.data(), field.size()))),
        width(sizeof(T)) {}
  Entries(std::string_view raw, DType dtype)
      : bytes(std::as_bytes(std::span(raw))), width(ByteSize(dtype)) {}

  std::span<const std::byte> bytes;
  int width;
};

Entries EntriesOf(const TensorProto& proto, DType dtype) {
  if (proto.has_raw_data()) return {proto.raw_data(), dtype};
  switch (dtype) {
    case DType::kF32:
      return Entries(proto.float_data());
    case DType::kF64:
      return Entries(proto.double_data());
    case DType::kI64:
      return Entries(proto.int64_data());
    case DType::kU32:
    case DType::kU64:
      return Entries(proto.uint64_data());
    default:
      return Entries(proto.int32_data());
  }
}

absl::Status CheckCount(DType dtype, const std::vector<int64_t>& shape,
                        int64_t bytes, int width) {
  const TensorType type = {dtype, {shape.begin(), shape.end()}};
  if (Product(type.shape) * width == bytes) return absl::OkStatus();
  return Invalid("it is declared as ", ToString(type), ", but holds ",
                 bytes / width, " elements");
}

}  // namespace

absl::StatusOr<Tensor> Unpack(const Tensor& bytes, const Packed& packed) {
  const int bits = packed.type->bits;
  FERRITE_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Zeros(packed.type->held_in(), packed.shape));
  for (int64_t i = 0; i < tensor.size(); ++i)
    tensor.Set(
        i, packed.type->Decode((bytes.GetBits(i * bits / 8) >> (i * bits % 8)) &
                               ((1 << bits) - 1)));
  return tensor;
}

std::optional<Packed> TakeAsBytes(TensorProto& proto) {
  const NarrowType* type = NarrowType::Find(proto.data_type());
  if (type == nullptr) return std::nullopt;
  const Shape shape(proto.dims().begin(), proto.dims().end());
  const bool is_valid =
      std::ranges::none_of(proto.dims(), [](int64_t n) { return n < 0; });
  const int64_t bytes =
      CeilDiv(Product(shape), 8 / type->bits).AsConstant().value_or(-1);
  Packed packed = {type, {proto.dims().begin(), proto.dims().end()}};
  proto.set_data_type(TensorProto::UINT8);
  proto.clear_dims();
  proto.add_dims(is_valid ? bytes : -1);
  return packed;
}

absl::StatusOr<Tensor> ReadTensor(const TensorProto& proto, ModelFiles& files,
                                  std::optional<std::string_view> raw) {
  FERRITE_ASSIGN_OR_RETURN(const DType dtype, ElementType(proto.data_type()));
  if (proto.has_segment()) {
    return Unsupported("segments of tensors are not supported");
  }
  const std::vector<int64_t> shape(proto.dims().begin(), proto.dims().end());
  if (proto.data_location() == TensorProto::EXTERNAL) {
    FERRITE_ASSIGN_OR_RETURN(const ExternalData data, ReadLocation(proto));
    absl::StatusOr<Tensor> tensor = files.Read(data, dtype, shape);
    if (!tensor.ok()) {
      return Within("external data " + Quote(data.location), tensor.status());
    }
    return tensor;
  }
  if (raw) {
    FERRITE_RETURN_IF_ERROR(
        CheckCount(dtype, shape, raw->size(), ByteSize(dtype)));
    FERRITE_ASSIGN_OR_RETURN(const auto file, files.Model());
    return Tensor::Borrow(dtype, shape, *raw, file);
  }
  const Entries entries = EntriesOf(proto, dtype);
  FERRITE_RETURN_IF_ERROR(
      CheckCount(dtype, shape, entries.bytes.size(), entries.width));
  FERRITE_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Zeros(dtype, shape));
  const int width = ByteSize(dtype);
  if (entries.width == width) {
    std::ranges::copy(entries.bytes, tensor.mutable_bytes().begin());
    return tensor;
  }
  for (int64_t i = 0; i < tensor.size(); ++i) {
    std::memcpy(&tensor.mutable_bytes()[i * width],
                &entries.bytes[i * entries.width], width);
  }
  return tensor;
}

}  // namespace ferrite::onnx
