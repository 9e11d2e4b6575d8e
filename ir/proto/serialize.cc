#include "ferrite/ir/proto/serialize.h"

#include <cstddef>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/overload.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/proto/container.h"
#include "ferrite/ir/proto/expr_proto.h"
#include "ferrite/ir/proto/graph.pb.h"
#include "ferrite/ir/proto/graph_proto.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {
namespace {

void Write(Value value, proto::Value& message) {
  message.set_node(value.node);
  message.set_result(value.result);
}

void Write(std::span<const TensorType> types, proto::TensorTypeList& message) {
  for (const TensorType& type : types) {
    proto::TensorType& item = *message.add_items();
    item.set_dtype(Name(type.dtype));
    *item.mutable_shape() = ToProto(type.shape);
  }
}

void Write(const ScalarFunction& function, proto::ScalarFunction& message) {
  for (const DType type : function.parameters)
    message.add_parameters(Name(type));
  for (const ScalarFunction::Step& step : function.steps) {
    proto::ScalarFunction::Step& item = *message.add_steps();
    if (step.op) item.set_op(Info(*step.op).name);
    item.set_dtype(Name(step.type));
    item.mutable_operands()->Assign(step.operands.begin(), step.operands.end());
    item.set_bits(step.bits);
  }
  message.mutable_results()->Assign(function.results.begin(),
                                    function.results.end());
}

void Write(const Attribute& attribute, proto::ContainerWriter& container,
           proto::Attribute& message) {
  std::visit(
      absl::Overload{
          [&](const Expr& size) { *message.mutable_size() = ToProto(size); },
          [&](double real) { message.set_real(real); },
          [&](bool flag) { message.set_flag(flag); },
          [&](DType dtype) { message.set_dtype(Name(dtype)); },
          [&](const std::vector<Expr>& list) {
            *message.mutable_list() = ToProto(list);
          },
          [&](const std::string& function) { message.set_function(function); },
          [&](const std::vector<TensorType>& types) {
            Write(types, *message.mutable_types());
          },
          [&](const ScalarFunction& function) {
            Write(function, *message.mutable_combiner());
          },
          [&](const GraphRef& graph) {
            *message.mutable_graph() = ToProto(*graph, container);
          }},
      attribute);
}

void Write(const Node& node, proto::ContainerWriter& container,
           proto::Call& message) {
  message.set_op(node.op);
  for (const Value operand : node.operands) {
    Write(operand, *message.add_operands());
  }
  for (const auto& [key, attribute] : node.attributes) {
    proto::Attribute& entry = *message.add_attributes();
    entry.set_key(key);
    Write(attribute, container, entry);
  }
}

void Write(const GraphInput& input, const TensorType& type,
           proto::Input& message) {
  message.set_name(input.name);
  message.set_dtype(Name(type.dtype));
  *message.mutable_shape() = ToProto(type.shape);
  *message.mutable_strides() = ToProto(input.strides);
}

void Write(const Requirement& requirement, proto::Requirement& message) {
  *message.mutable_expr() = ToProto(requirement.expr);
  message.set_is_equality(requirement.is_equality);
  message.set_reason(requirement.reason);
}

void Write(const GraphOutput& output, proto::Output& message) {
  message.set_name(output.name);
  Write(output.value, *message.mutable_value());
  message.mutable_order()->Assign(output.order.begin(), output.order.end());
  message.set_overwrites(output.overwrites.value_or(-1) + 1);
}

}  // namespace

proto::Constant ToProto(const Tensor& tensor,
                        proto::ContainerWriter& container) {
  proto::Constant message;
  message.set_dtype(Name(tensor.dtype()));
  message.mutable_shape()->Assign(tensor.shape().begin(), tensor.shape().end());
  const proto::BlobLocation blob = container.AddBlob(tensor);
  message.set_file(blob.file);
  message.set_offset(blob.offset);
  message.set_size(blob.size);
  message.set_crc32c(blob.crc32c);
  return message;
}

proto::Graph ToProto(const Graph& graph, proto::ContainerWriter& container) {
  proto::Graph header;
  header.set_name(graph.name);
  for (const std::string& size : graph.sizes) header.add_sizes(size);
  for (const Requirement& requirement : graph.requirements) {
    Write(requirement, *header.add_requirements());
  }
  for (const Node& node : graph.nodes) {
    proto::Node& message = *header.add_nodes();
    for (const std::string& name : node.names) message.add_names(name);
    message.set_origin(node.origin);
    if (node.primitive == Primitive::kConstant) {
      *message.mutable_constant() = ToProto(*node.data, container);
    } else if (node.primitive != Primitive::kInput) {
      Write(node, container, *message.mutable_call());
    }
  }
  for (const GraphInput& input : graph.inputs) {
    proto::Input& message =
        *header.mutable_nodes(input.value.node)->mutable_input();
    Write(input, graph.type(input.value), message);
    if (input.initial)
      *message.mutable_initial() = ToProto(*input.initial, container);
  }
  for (const GraphOutput& output : graph.outputs) {
    Write(output, *header.add_outputs());
  }
  return header;
}

void WriteGraph(const Graph& graph, ByteSink sink) {
  proto::ContainerWriter container;
  const proto::Graph header = ToProto(graph, container);
  container.Write(proto::kGraphFile, header.SerializeAsString(), sink);
}

std::string SerializeGraph(const Graph& graph) {
  return Collect([&](ByteSink sink) { WriteGraph(graph, sink); });
}

}  // namespace ferrite
