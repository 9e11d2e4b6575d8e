#include "ferrite/frontends/model_file.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/model_options.h"
#include "ferrite/frontends/onnx/data_files.h"
#include "ferrite/frontends/onnx/import.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/graph_file.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/passes/bind_inputs.h"
#include "ferrite/ir/passes/bind_sizes.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {

bool IsOnnxPath(std::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".onnx");
}

absl::StatusOr<Graph> Specialize(Graph graph, const ModelOptions& options) {
  if (!options.fixed_sizes.empty()) {
    FERRITE_ASSIGN_OR_RETURN(graph, BindSizes(graph, options.fixed_sizes));
  }
  std::vector<std::shared_ptr<const Tensor>> values(graph.inputs.size());
  for (const auto& [name, value] : options.fixed_inputs) {
    const auto input = std::ranges::find(graph.inputs, name, &GraphInput::name);
    if (input == graph.inputs.end())
      return Invalid("the graph has no input '", absl::Utf8SafeCEscape(name),
                     "'");
    values[input - graph.inputs.begin()] = value;
  }
  return BindInputs(std::move(graph), values);
}

absl::StatusOr<std::map<std::string, DType>> ListInputs(std::string_view path) {
  if (IsOnnxPath(path)) return ListOnnxInputs(path);
  FERRITE_ASSIGN_OR_RETURN(const Graph graph, LoadModel(path));
  std::map<std::string, DType> inputs;
  for (const GraphInput& input : graph.inputs)
    inputs[input.name] = graph.type(input.value).dtype;
  return inputs;
}

absl::StatusOr<Graph> LoadModel(std::string_view path,
                                const ModelOptions& options) {
  if (!IsModelPath(path)) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, ": the name must end in .fir, .firb or .onnx"));
  }
  if (IsOnnxPath(path)) return ImportOnnx(path, options);
  FERRITE_ASSIGN_OR_RETURN(Graph whole, LoadGraph(path));
  absl::StatusOr<Graph> graph = Specialize(std::move(whole), options);
  if (!graph.ok()) return Invalid(path, ": ", graph.status().message());
  return graph;
}

std::set<std::string> DataFilesOf(const std::string& path) {
  return IsOnnxPath(path) ? onnx::ListDataFiles(path) : std::set<std::string>();
}

bool IsModelPath(std::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".fir") ||
         absl::EndsWithIgnoreCase(path, ".firb") || IsOnnxPath(path);
}

}  // namespace ferrite
