// Reads a graph by making the Builder calls that the header records, so a file
// meets the same checks as any other source of graphs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/mapped_file.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/proto/container.h"
#include "ferrite/ir/proto/expr_proto.h"
#include "ferrite/ir/proto/graph.pb.h"
#include "ferrite/ir/proto/graph_proto.h"
#include "ferrite/ir/proto/serialize.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/verifier.h"

namespace ferrite {
namespace {

using proto::Corrupt;

absl::StatusOr<DType> ReadDType(std::string_view name) {
  if (const std::optional<DType> dtype = DTypeFromName(name)) return *dtype;
  return absl::InvalidArgumentError(
      absl::StrCat("unknown element type '", absl::CEscape(name), "'"));
}

absl::StatusOr<Attribute> ReadTypes(const proto::TensorTypeList& message) {
  std::vector<TensorType> types;
  for (const proto::TensorType& item : message.items()) {
    TensorType& type = types.emplace_back();
    FERRITE_ASSIGN_OR_RETURN(type.dtype, ReadDType(item.dtype()));
    FERRITE_ASSIGN_OR_RETURN(type.shape, FromProto(item.shape()));
  }
  return Attribute(std::move(types));
}

absl::StatusOr<Attribute> ReadCombiner(const proto::ScalarFunction& message) {
  ScalarFunction function{
      .results = {message.results().begin(), message.results().end()}};
  for (const auto& name : message.parameters()) {
    FERRITE_ASSIGN_OR_RETURN(function.parameters.emplace_back(),
                             ReadDType(name));
  }
  for (const proto::ScalarFunction::Step& item : message.steps()) {
    const std::optional<PointwiseOp> op = PointwiseOpFromName(item.op());
    if (!op && !item.op().empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "unknown operation '", absl::CEscape(item.op()), "' in a combiner"));
    }
    FERRITE_ASSIGN_OR_RETURN(const DType type, ReadDType(item.dtype()));
    function.steps.push_back({op,
                              type,
                              {item.operands().begin(), item.operands().end()},
                              item.bits()});
  }
  return Attribute(std::move(function));
}

absl::StatusOr<Attribute> ReadAttribute(const proto::Attribute& message,
                                        proto::ContainerReader& container) {
  switch (message.kind_case()) {
    case proto::Attribute::kSize:
      return FromProto(message.size());
    case proto::Attribute::kReal:
      return Attribute(message.real());
    case proto::Attribute::kFlag:
      return Attribute(message.flag());
    case proto::Attribute::kDtype:
      return ReadDType(message.dtype());
    case proto::Attribute::kList:
      return FromProto(message.list());
    case proto::Attribute::kFunction:
      return Attribute(std::string(message.function()));
    case proto::Attribute::kTypes:
      return ReadTypes(message.types());
    case proto::Attribute::kCombiner:
      return ReadCombiner(message.combiner());
    case proto::Attribute::kGraph: {
      FERRITE_ASSIGN_OR_RETURN(Graph graph,
                               FromProto(message.graph(), container));
      return Attribute(std::make_shared<const Graph>(std::move(graph)));
    }
    case proto::Attribute::KIND_NOT_SET:
      break;
  }
  return Corrupt("an attribute has no value");
}

Value ReadValue(const proto::Value& message) {
  return {message.node(), message.result()};
}

absl::Status ReadInput(const proto::Input& message,
                       proto::ContainerReader& container, Builder& builder) {
  FERRITE_ASSIGN_OR_RETURN(const DType dtype, ReadDType(message.dtype()));
  FERRITE_ASSIGN_OR_RETURN(Shape shape, FromProto(message.shape()));
  FERRITE_ASSIGN_OR_RETURN(Shape strides, FromProto(message.strides()));
  std::shared_ptr<const Tensor> initial;
  if (message.has_initial()) {
    FERRITE_ASSIGN_OR_RETURN(
        Tensor data,
        FromProto(message.initial(), container, "an initial value"));
    initial = std::make_shared<const Tensor>(std::move(data));
  }
  builder.Input(std::string(message.name()), {dtype, std::move(shape)},
                std::move(strides), std::move(initial));
  return absl::OkStatus();
}

absl::Status ReadConstant(const proto::Constant& message,
                          proto::ContainerReader& container, Builder& builder) {
  FERRITE_ASSIGN_OR_RETURN(Tensor data,
                           FromProto(message, container, "a constant"));
  builder.Constant(std::move(data));
  return absl::OkStatus();
}

absl::Status ReadCall(const proto::Call& message,
                      proto::ContainerReader& container, Builder& builder) {
  std::vector<Operand> operands;
  for (const proto::Value& operand : message.operands()) {
    operands.emplace_back(ReadValue(operand));
  }
  Attributes attributes;
  for (const proto::Attribute& attribute : message.attributes()) {
    FERRITE_ASSIGN_OR_RETURN(attributes[std::string(attribute.key())],
                             ReadAttribute(attribute, container));
  }
  builder.Apply(message.op(), operands, std::move(attributes));
  return absl::OkStatus();
}

absl::Status ReadNode(const proto::Node& message,
                      proto::ContainerReader& container, Builder& builder) {
  switch (message.kind_case()) {
    case proto::Node::kInput:
      return ReadInput(message.input(), container, builder);
    case proto::Node::kConstant:
      return ReadConstant(message.constant(), container, builder);
    case proto::Node::kCall:
      return ReadCall(message.call(), container, builder);
    case proto::Node::KIND_NOT_SET:
      break;
  }
  return Corrupt("a node is empty");
}

}  // namespace

absl::StatusOr<Tensor> FromProto(const proto::Constant& message,
                                 proto::ContainerReader& container,
                                 std::string_view what) {
  FERRITE_ASSIGN_OR_RETURN(const DType dtype, ReadDType(message.dtype()));
  return container.ReadBlob(
      {message.offset(), message.size(), message.crc32c(),
       std::string(message.file())},
      dtype, {message.shape().begin(), message.shape().end()}, what);
}

absl::StatusOr<Graph> FromProto(const proto::Graph& header,
                                proto::ContainerReader& container) {
  Builder builder{std::string(header.name())};
  for (const auto& size : header.sizes()) builder.Size(std::string(size));
  for (const proto::Requirement& message : header.requirements()) {
    FERRITE_ASSIGN_OR_RETURN(Expr expr, FromProto(message.expr()));
    builder.Require({std::move(expr), message.is_equality(),
                     std::string(message.reason())});
  }
  for (int index = 0; index < header.nodes_size(); ++index) {
    const proto::Node& node = header.nodes(index);
    FERRITE_RETURN_IF_ERROR(ReadNode(node, container, builder));
    FERRITE_RETURN_IF_ERROR(builder.status());
    if (std::ssize(builder.graph().nodes) != index + 1) {
      return Corrupt(absl::StrCat("node ", index, " is not in canonical form"));
    }
    for (int result = 0; result < node.names_size(); ++result) {
      builder.SetName({index, result}, std::string(node.names(result)));
    }
    builder.SetOrigin(index, std::string(node.origin()));
  }
  for (const proto::Output& message : header.outputs()) {
    GraphOutput output = {std::string(message.name()),
                          ReadValue(message.value()),
                          {message.order().begin(), message.order().end()}};
    if (message.overwrites() > 0)
      output.overwrites = static_cast<int>(message.overwrites() - 1);
    builder.AddOutput(std::move(output));
  }
  FERRITE_ASSIGN_OR_RETURN(Graph graph, std::move(builder).Build());
  // Builder takes some things on trust, such as origins.
  if (const absl::Status status = Verify(graph); !status.ok())
    return Corrupt(status.message());
  return graph;
}

absl::StatusOr<Graph> DeserializeGraph(std::string_view bytes,
                                       std::shared_ptr<const MappedFile> file) {
  FERRITE_ASSIGN_OR_RETURN(
      proto::ContainerReader container,
      proto::ContainerReader::Open(proto::kGraphFile, bytes, std::move(file)));
  proto::Graph header;
  if (!header.ParseFromString(container.header())) {
    return Corrupt("the header is not a graph");
  }
  return FromProto(header, container);
}

}  // namespace ferrite
