#include "ferrite/frontends/onnx/data_set.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/model_options.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/reader.h"
#include "ferrite/frontends/onnx/specialize.h"
#include "ferrite/frontends/onnx/translator.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

namespace fs = std::filesystem;

// Reads a file for each of `ports`: input_0.pb and so on.
absl::StatusOr<std::vector<Tensor>> ReadTensors(const fs::path& folder,
                                                std::string_view kind,
                                                const auto& ports) {
  std::vector<Tensor> tensors;
  for (const auto& port : ports) {
    const std::string name = absl::StrCat(kind, "_", tensors.size(), ".pb");
    absl::StatusOr<Tensor> tensor = ReadTensorFile(folder / name);
    if (!tensor.ok())
      return Within(absl::StrCat(kind, " ", Quote(port.name), " in ", name),
                    tensor.status());
    tensors.push_back(*std::move(tensor));
  }
  return tensors;
}

absl::StatusOr<DataSet> Load(const fs::path& folder) {
  const absl::StatusOr<Model> model = ReadModel(folder / ".." / "model.onnx");
  if (absl::IsNotFound(model.status())) {
    return Invalid(
        "a folder must be an ONNX test case, with model.onnx and "
        "test_data_set_0");
  }
  FERRITE_RETURN_IF_ERROR(model.status());
  FERRITE_RETURN_IF_ERROR(CheckSupport(*model));
  const std::vector<Port> ports = FreeInputs(*model);
  for (const Port& port : ports) {
    if (!port.type.ok()) {
      return Within("input " + Quote(port.name), port.type.status());
    }
    if (port.is_optional &&
        !fs::exists(folder /
                    absl::StrCat("input_", &port - ports.data(), ".pb")))
      return Unsupported("an optional input that is left out is not supported");
  }
  FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> inputs,
                           ReadTensors(folder, "input", ports));
  InputValues values;
  ModelOptions options;
  for (size_t i = 0; i < ports.size(); ++i) {
    options.examples[ports[i].name] = inputs[i].shape();
    values[ports[i].name] =
        std::make_shared<const Tensor>(std::move(inputs[i]));
  }

  DataSet data;
  FERRITE_ASSIGN_OR_RETURN(data.graph, Specialize(*model, options, values));
  for (const GraphInput& input : data.graph.inputs) {
    data.inputs.push_back(*values[input.name]);
  }
  FERRITE_ASSIGN_OR_RETURN(data.outputs,
                           ReadTensors(folder, "output", data.graph.outputs));
  return data;
}

}  // namespace

std::vector<std::string> ListDataSets(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with("test_data_set_")) {
      paths.push_back(entry->path());
    }
  }
  std::ranges::sort(paths, {}, [](const std::string& path) {
    return std::pair(path.size(), path);
  });
  return paths;
}

absl::StatusOr<DataSet> LoadDataSet(const std::string& folder) {
  absl::StatusOr<DataSet> data = Load(folder);
  if (!data.ok()) return Within(folder, data.status());
  return data;
}

}  // namespace ferrite::onnx
