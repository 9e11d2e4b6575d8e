#include "ferrite/frontends/onnx/data_files.h"

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "ferrite/frontends/onnx/outline.h"
#include "ferrite/frontends/onnx/schema.pb.h"
#include "ferrite/ir/mapped_file.h"

namespace ferrite::onnx {
namespace {

using Locations = std::set<std::string>;

void Add(const schema::GraphProto& graph, Locations& locations);

void Add(const schema::TensorProto& tensor, Locations& locations) {
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") locations.insert(entry.value());
  }
}

void Add(const schema::SparseTensorProto& tensor, Locations& locations) {
  Add(tensor.values(), locations);
  Add(tensor.indices(), locations);
}

void Add(const schema::AttributeProto& attribute, Locations& locations) {
  Add(attribute.t(), locations);
  Add(attribute.sparse_tensor(), locations);
  Add(attribute.g(), locations);
  for (const auto& tensor : attribute.tensors()) Add(tensor, locations);
  for (const auto& tensor : attribute.sparse_tensors()) Add(tensor, locations);
  for (const auto& graph : attribute.graphs()) Add(graph, locations);
}

void Add(const schema::NodeProto& node, Locations& locations) {
  for (const auto& attribute : node.attribute()) Add(attribute, locations);
}

void Add(const schema::GraphProto& graph, Locations& locations) {
  for (const auto& tensor : graph.initializer()) Add(tensor, locations);
  for (const auto& tensor : graph.sparse_initializer()) Add(tensor, locations);
  for (const auto& node : graph.node()) Add(node, locations);
}

}  // namespace

std::set<std::string> ListDataFiles(const std::string& model_path) {
  const std::filesystem::path model = model_path;
  const auto file = MappedFile::Open(model_path);
  if (!file.ok()) return {};
  const std::optional<Outline> outline = ReadOutline((*file)->bytes());
  schema::ModelProto proto;
  if (!outline || !proto.ParseFromString(outline->message)) return {};

  Locations locations;
  Add(proto.graph(), locations);
  for (const auto& function : proto.functions()) {
    for (const auto& value : function.attribute_proto()) Add(value, locations);
    for (const auto& node : function.node()) Add(node, locations);
  }
  std::set<std::string> files;
  for (const std::string& location : locations)
    files.insert(model.parent_path() / location);
  return files;
}

}  // namespace ferrite::onnx
