#include "ferrite/frontends/onnx/reader.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ios>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/element_type.h"
#include "ferrite/frontends/onnx/external_data.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/narrow_type.h"
#include "ferrite/frontends/onnx/outline.h"
#include "ferrite/frontends/onnx/schema.pb.h"
#include "ferrite/frontends/onnx/tensor_reader.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

using schema::AttributeProto;
using schema::TensorProto;

absl::Status Malformed(std::string_view kind) {
  return Invalid("the file is not an ONNX ", kind, ", or is truncated");
}

absl::StatusOr<TensorType> ReadType(const schema::TypeProto& proto) {
  if (proto.has_sequence_type()) {
    return Unsupported("a sequence of unknown length is not supported");
  }
  if (proto.has_optional_type())
    return ReadType(proto.optional_type().elem_type());
  if (!proto.has_tensor_type()) {
    return Unsupported("it is not declared as a dense tensor");
  }
  TensorType type;
  const NarrowType* narrow = NarrowType::Find(proto.tensor_type().elem_type());
  FERRITE_ASSIGN_OR_RETURN(
      type.dtype, narrow ? narrow->held_in()
                         : ElementType(proto.tensor_type().elem_type()));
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

Port ReadPort(const schema::ValueInfoProto& proto) {
  return {proto.name(), ReadType(proto.type()),
          NarrowType::Find(proto.type().tensor_type().elem_type()),
          proto.type().has_optional_type()};
}

std::string ReadDomain(const std::string& domain) {
  return domain == "ai.onnx" ? "" : domain;
}

// Where a domain is imported twice, ONNX takes the higher version.
template <typename Proto>
int64_t ReadOpset(const Proto& proto) {
  int64_t version = 0;
  for (const auto& opset : proto.opset_import()) {
    if (ReadDomain(opset.domain()).empty())
      version = std::max(version, opset.version());
  }
  return version;
}

// Frees each tensor of the message once it is read, so that the weights are
// not held twice. Protobuf's parser has bounded the nesting.
class GraphReader {
 public:
  GraphReader(ModelFiles& files, int64_t ir_version)
      : files_(files), ir_version_(ir_version) {}

  // The first fault that concerns the whole model.
  const absl::Status& status() const { return status_; }

  // ONNX stamps even an old model with its newest version, so that alone is no
  // reason to refuse one. A field that would be ignored is.
  template <typename Proto>
  void CheckFields(const Proto& proto) {
    if (ir_version_ <= schema::IR_VERSION || proto.unknown_fields().empty())
      return;
    status_.Update(Unsupported(
        "the model uses fields of ONNX's IR version ", ir_version_,
        ", and the newest that is supported is ", int{schema::IR_VERSION}));
  }

  // `raw_data` is as in an Outline, or empty for a subgraph.
  Body Read(schema::GraphProto& proto,
            std::span<const std::optional<std::string_view>> raw_data = {}) {
    CheckFields(proto);
    Body body = {.name = proto.name()};
    for (const auto& port : proto.input()) {
      body.inputs.push_back(ReadPort(port));
    }
    for (const auto& port : proto.output()) {
      body.outputs.push_back(ReadPort(port));
    }
    std::set<std::string_view> names;
    for (TensorProto& tensor : *proto.mutable_initializer()) {
      if (!names.insert(tensor.name()).second) {
        status_.Update(Invalid("the initializer ", Quote(tensor.name()),
                               " is defined twice"));
      }
      if (std::optional<Packed> packed = TakeAsBytes(tensor))
        body.packed[tensor.name()] = *std::move(packed);
      const size_t i = body.initializers.size();
      const auto raw = i < raw_data.size() ? raw_data[i] : std::nullopt;
      body.initializers.emplace_back(tensor.name(), Read(tensor, raw));
    }
    for (const auto& sparse : proto.sparse_initializer()) {
      body.initializers.emplace_back(
          sparse.values().name(),
          Unsupported("sparse tensors are not supported"));
    }
    for (auto& node : *proto.mutable_node()) body.steps.push_back(Read(node));
    return body;
  }

  Function Read(schema::FunctionProto& proto) {
    CheckFields(proto);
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
  Step Read(schema::NodeProto& proto) {
    CheckFields(proto);
    return {
        .name = proto.name(),
        .id = {ReadDomain(proto.domain()), proto.op_type(), proto.overload()},
        .inputs = {proto.input().begin(), proto.input().end()},
        .outputs = {proto.output().begin(), proto.output().end()},
        .settings = Read(*proto.mutable_attribute())};
  }

  Settings Read(google::protobuf::RepeatedPtrField<AttributeProto>& protos) {
    Settings settings;
    for (AttributeProto& proto : protos) {
      if (!settings.emplace(proto.name(), Read(proto)).second) {
        status_.Update(Invalid("a node has the attribute ", Quote(proto.name()),
                               " twice"));
      }
    }
    return settings;
  }

  Setting Read(AttributeProto& proto) {
    CheckFields(proto);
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

  Data Read(TensorProto& proto, std::optional<std::string_view> raw = {}) {
    CheckFields(proto);
    FERRITE_RETURN_IF_ERROR(status_);
    absl::StatusOr<Tensor> tensor = ReadTensor(proto, files_, raw);
    // To go on would use up what memory is left.
    if (absl::IsResourceExhausted(tensor.status())) status_ = tensor.status();
    FERRITE_RETURN_IF_ERROR(tensor.status());
    std::string().swap(*proto.mutable_raw_data());
    return std::make_shared<const Tensor>(*std::move(tensor));
  }

  ModelFiles& files_;
  int64_t ir_version_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Model> ReadModel(const std::string& path) {
  ModelFiles files(path);
  FERRITE_ASSIGN_OR_RETURN(const auto file, files.Model());
  std::optional<Outline> outline = ReadOutline(file->bytes());
  file->Evict(file->bytes());
  schema::ModelProto proto;
  if (!outline || !proto.ParseFromString(std::exchange(outline->message, {}))) {
    return Malformed("model");
  }
  if (!proto.has_graph()) {
    return Invalid("the file is not an ONNX model: it has no graph");
  }
  if (proto.opset_import().empty()) {
    return Invalid("the model names no opset, so it may be truncated");
  }
  GraphReader reader(files, proto.ir_version());
  reader.CheckFields(proto);
  Model model = {
      .graph = reader.Read(*proto.mutable_graph(), outline->raw_data),
      .opset = ReadOpset(proto)};
  for (schema::FunctionProto& function : *proto.mutable_functions()) {
    const OperatorId id = {ReadDomain(function.domain()), function.name(),
                           function.overload()};
    if (!model.functions.emplace(id, reader.Read(function)).second) {
      return Invalid("the function ", Quote(id.type), " is defined twice");
    }
  }
  FERRITE_RETURN_IF_ERROR(reader.status());
  return model;
}

absl::StatusOr<Tensor> ReadTensorFile(const std::string& path) {
  ModelFiles files(path);
  FERRITE_ASSIGN_OR_RETURN(const auto file, files.Model());
  TensorProto proto;
  if (!proto.ParseFromString(file->bytes())) return Malformed("tensor");
  const std::optional<Packed> packed = TakeAsBytes(proto);
  FERRITE_ASSIGN_OR_RETURN(Tensor tensor, ReadTensor(proto, files));
  if (packed) return Unpack(tensor, *packed);
  return tensor;
}

}  // namespace ferrite::onnx
