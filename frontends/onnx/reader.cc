#include "ferrite/frontends/onnx/reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/external_data.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/schema.pb.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

using schema::AttributeProto;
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

absl::Status Parse(const std::string& path, std::string_view kind,
                   google::protobuf::MessageLite& message) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot read");
  const bool parsed = message.ParseFromFileDescriptor(file);
  close(file);
  if (parsed) return absl::OkStatus();
  return Invalid("the file is not an ONNX ", kind, ", or is truncated");
}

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

absl::StatusOr<Tensor> ReadTensor(const TensorProto& proto,
                                  const std::string& path) {
  FERRITE_ASSIGN_OR_RETURN(const DType dtype, ElementType(proto.data_type()));
  if (proto.has_segment()) {
    return Unsupported("segments of tensors are not supported");
  }
  const std::vector<int64_t> shape(proto.dims().begin(), proto.dims().end());
  if (proto.data_location() == TensorProto::EXTERNAL) {
    FERRITE_ASSIGN_OR_RETURN(const ExternalData data, ReadLocation(proto));
    absl::StatusOr<Tensor> tensor = ReadExternalData(path, data, dtype, shape);
    if (!tensor.ok()) {
      return Within("external data " + Quote(data.location), tensor.status());
    }
    return tensor;
  }
  const Entries entries = EntriesOf(proto, dtype);
  const TensorType type = {dtype, {shape.begin(), shape.end()}};
  if (Product(type.shape) * entries.width != std::ssize(entries.bytes)) {
    return Invalid("it is declared as ", ToString(type), ", but holds ",
                   entries.bytes.size() / entries.width, " elements");
  }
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

absl::StatusOr<TensorType> ReadType(const schema::TypeProto& proto) {
  if (proto.has_sequence_type()) {
    return Unsupported("sequences are not supported");
  }
  if (proto.has_optional_type()) {
    return Unsupported("optional values are not supported");
  }
  if (!proto.has_tensor_type()) {
    return Unsupported("it is not declared as a dense tensor");
  }
  TensorType type;
  FERRITE_ASSIGN_OR_RETURN(type.dtype,
                           ElementType(proto.tensor_type().elem_type()));
  if (!proto.tensor_type().has_shape()) {
    return Unsupported("its rank is not declared");
  }
  for (const auto& dim : proto.tensor_type().shape().dim()) {
    // Exporters also write an unknown extent as -1 or "?".
    if (dim.has_dim_value()) {
      type.shape.emplace_back(std::max(dim.dim_value(), kUnnamedExtent));
    } else if (dim.dim_param().empty() || dim.dim_param() == "?") {
      type.shape.emplace_back(kUnnamedExtent);
    } else {
      type.shape.push_back(Expr::Symbol(dim.dim_param()));
    }
  }
  return type;
}

std::string ReadDomain(const std::string& domain) {
  return domain == "ai.onnx" ? "" : domain;
}

template <typename Proto>
int64_t ReadOpset(const Proto& proto) {
  for (const auto& opset : proto.opset_import()) {
    if (ReadDomain(opset.domain()).empty()) return opset.version();
  }
  return 0;
}

// Frees each tensor of the message once it is read, so that the weights are
// not held twice. Protobuf's parser has bounded the nesting.
class GraphReader {
 public:
  explicit GraphReader(const std::string& path) : path_(path) {}

  Body Read(schema::GraphProto& proto) const {
    Body body = {.name = proto.name()};
    for (const auto& port : proto.input()) {
      body.inputs.push_back({port.name(), ReadType(port.type())});
    }
    for (const auto& port : proto.output()) {
      body.outputs.push_back({port.name(), ReadType(port.type())});
    }
    for (TensorProto& tensor : *proto.mutable_initializer()) {
      body.initializers.emplace_back(tensor.name(), Read(tensor));
    }
    for (const auto& sparse : proto.sparse_initializer()) {
      body.initializers.emplace_back(
          sparse.values().name(),
          Unsupported("sparse tensors are not supported"));
    }
    for (auto& node : *proto.mutable_node()) body.steps.push_back(Read(node));
    return body;
  }

  Function Read(schema::FunctionProto& proto) const {
    Function function = {.defaults = Read(*proto.mutable_attribute_proto()),
                         .opset = ReadOpset(proto)};
    Body& body = function.body;
    for (const std::string& name : proto.input()) body.inputs.push_back({name});
    for (const std::string& name : proto.output()) {
      body.outputs.push_back({name});
    }
    for (auto& node : *proto.mutable_node()) body.steps.push_back(Read(node));
    return function;
  }

 private:
  Step Read(schema::NodeProto& proto) const {
    return {
        .name = proto.name(),
        .id = {ReadDomain(proto.domain()), proto.op_type(), proto.overload()},
        .inputs = {proto.input().begin(), proto.input().end()},
        .outputs = {proto.output().begin(), proto.output().end()},
        .settings = Read(*proto.mutable_attribute())};
  }

  Settings Read(
      google::protobuf::RepeatedPtrField<AttributeProto>& protos) const {
    Settings settings;
    for (AttributeProto& proto : protos) settings[proto.name()] = Read(proto);
    return settings;
  }

  Setting Read(AttributeProto& proto) const {
    if (!proto.ref_attr_name().empty()) return Reference{proto.ref_attr_name()};
    switch (proto.type()) {
      case AttributeProto::INT:
        return proto.i();
      case AttributeProto::FLOAT:
        return double{proto.f()};
      case AttributeProto::STRING:
        return proto.s();
      case AttributeProto::INTS:
        return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
      case AttributeProto::FLOATS:
        return std::vector<double>(proto.floats().begin(),
                                   proto.floats().end());
      case AttributeProto::STRINGS:
        return std::vector<std::string>(proto.strings().begin(),
                                        proto.strings().end());
      case AttributeProto::TENSOR:
        return Read(*proto.mutable_t());
      case AttributeProto::GRAPH:
        return std::make_shared<const Body>(Read(*proto.mutable_g()));
      default:
        return std::monostate();
    }
  }

  Data Read(TensorProto& proto) const {
    FERRITE_ASSIGN_OR_RETURN(Tensor tensor, ReadTensor(proto, path_));
    std::string().swap(*proto.mutable_raw_data());
    return std::make_shared<const Tensor>(std::move(tensor));
  }

  const std::string& path_;
};

}  // namespace

absl::StatusOr<Model> ReadModel(const std::string& path) {
  schema::ModelProto proto;
  FERRITE_RETURN_IF_ERROR(Parse(path, "model", proto));
  if (!proto.has_graph()) {
    return Invalid("the file is not an ONNX model: it has no graph");
  }
  if (proto.opset_import().empty()) {
    return Invalid("the model names no opset, so it may be truncated");
  }
  const GraphReader reader(path);
  Model model = {.graph = reader.Read(*proto.mutable_graph()),
                 .opset = ReadOpset(proto)};
  for (schema::FunctionProto& function : *proto.mutable_functions()) {
    const OperatorId id = {ReadDomain(function.domain()), function.name(),
                           function.overload()};
    if (!model.functions.emplace(id, reader.Read(function)).second) {
      return Invalid("the function ", Quote(id.type), " is defined twice");
    }
  }
  return model;
}

absl::StatusOr<Tensor> ReadTensorFile(const std::string& path) {
  TensorProto proto;
  FERRITE_RETURN_IF_ERROR(Parse(path, "tensor", proto));
  return ReadTensor(proto, path);
}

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
