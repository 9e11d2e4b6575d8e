#include "ferrite/frontends/onnx/testing.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ferrite/frontends/onnx/element_type.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/schema.pb.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "gtest/gtest.h"

namespace ferrite::onnx {
namespace {

template <typename T>
T Expect(absl::StatusOr<T> value) {
  EXPECT_TRUE(value.ok()) << value.status();
  return std::move(value).value();
}

std::vector<std::string> Names(std::string_view list) {
  std::vector<std::string> names;
  if (list.empty()) return names;
  for (const std::string_view name : absl::StrSplit(list, ',')) {
    names.emplace_back(absl::StripAsciiWhitespace(name));
  }
  return names;
}

int Number(DType dtype) {
  int number = 0;
  while (ElementType(number).value_or(DType::kC32) != dtype) ++number;
  return number;
}

void Write(const Tensor& tensor, schema::TensorProto& proto) {
  proto.set_data_type(Number(tensor.dtype()));
  proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
  proto.mutable_raw_data()->assign(
      reinterpret_cast<const char*>(tensor.bytes().data()),
      tensor.bytes().size());
}

void Write(const Port& port, schema::ValueInfoProto& proto) {
  proto.set_name(port.name);
  if (!port.type.ok()) return;
  auto& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(Number(port.type->dtype));
  auto& shape = *type.mutable_shape();
  for (const Expr& extent : port.type->shape) {
    if (extent.is_constant()) {
      shape.add_dim()->set_dim_value(extent.constant_term());
    } else {
      shape.add_dim()->set_dim_param(extent.ToString());
    }
  }
}

void Write(const Step& step, schema::NodeProto& proto) {
  proto.set_domain(step.id.domain);
  proto.set_op_type(step.id.type);
  proto.mutable_input()->Assign(step.inputs.begin(), step.inputs.end());
  proto.mutable_output()->Assign(step.outputs.begin(), step.outputs.end());
  for (const auto& [name, setting] : step.settings) {
    schema::AttributeProto& attribute = *proto.add_attribute();
    attribute.set_name(name);
    if (const auto* integer = std::get_if<int64_t>(&setting)) {
      attribute.set_type(schema::AttributeProto::INT);
      attribute.set_i(*integer);
    } else if (const auto* data = std::get_if<Data>(&setting)) {
      attribute.set_type(schema::AttributeProto::TENSOR);
      Write(***data, *attribute.mutable_t());
    }
  }
}

}  // namespace

Tensor Evaluate(std::string_view expression) {
  const Graph graph =
      Expect(ParseGraph(absl::StrCat("graph g() { return ", expression, " }")));
  return Expect(Interpret(graph, {}))[0];
}

Data MakeData(std::string_view expression) {
  return std::make_shared<const Tensor>(Evaluate(expression));
}

Step MakeStep(std::string_view text, Settings settings) {
  const std::vector<std::string_view> parts =
      absl::StrSplit(text, absl::ByAnyChar("=()"));
  const std::string name(absl::StripAsciiWhitespace(parts[1]));
  const size_t dot = name.rfind('.');
  return {.id = {dot == std::string::npos ? "" : name.substr(0, dot),
                 name.substr(dot + 1)},
          .inputs = Names(parts[2]),
          .outputs = Names(parts[0]),
          .settings = std::move(settings)};
}

Step Let(std::string_view name, std::string_view expression) {
  return MakeStep(absl::StrCat(name, " = Constant()"),
                  {{"value", MakeData(expression)}});
}

Body MakeBody(std::string_view inputs, std::vector<Step> steps,
              const std::vector<std::string>& outputs) {
  Body body = {.name = "model", .steps = std::move(steps)};
  const Graph graph =
      Expect(ParseGraph(absl::StrCat("graph g(", inputs, ") { return 0 }")));
  for (const GraphInput& input : graph.inputs) {
    body.inputs.push_back({input.name, graph.type(input.value)});
  }
  for (const std::string& name : outputs) body.outputs.push_back({name});
  return body;
}

Model MakeModel(int64_t opset, std::string_view inputs, std::vector<Step> steps,
                const std::vector<std::string>& outputs) {
  return {.graph = MakeBody(inputs, std::move(steps), outputs), .opset = opset};
}

std::string Serialize(const Model& model) {
  schema::ModelProto proto;
  proto.add_opset_import()->set_version(model.opset);
  schema::GraphProto& graph = *proto.mutable_graph();
  graph.set_name(model.graph.name);
  for (const Port& port : model.graph.inputs) Write(port, *graph.add_input());
  for (const Port& port : model.graph.outputs) Write(port, *graph.add_output());
  for (const Step& step : model.graph.steps) Write(step, *graph.add_node());
  return proto.SerializeAsString();
}

std::string Serialize(const Tensor& tensor) {
  schema::TensorProto proto;
  Write(tensor, proto);
  return proto.SerializeAsString();
}

}  // namespace ferrite::onnx
