#include "ferrite/frontends/onnx/import.h"

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/frontends/model_options.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/reader.h"
#include "ferrite/frontends/onnx/specialize.h"
#include "ferrite/frontends/onnx/translator.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {

absl::StatusOr<ModelReader> OpenOnnx(std::string_view path) {
  absl::StatusOr<onnx::Model> model = onnx::ReadModel(std::string(path));
  const absl::Status status =
      model.ok() ? onnx::CheckSupport(*model) : model.status();
  if (!status.ok()) return onnx::Within(path, status);
  return [path = std::string(path),
          model = std::make_shared<const onnx::Model>(*std::move(model))](
             const ModelOptions& options) {
    absl::StatusOr<Graph> graph = onnx::Specialize(*model, options);
    if (!graph.ok()) graph = onnx::Within(path, graph.status());
    return graph;
  };
}

absl::StatusOr<Graph> ImportOnnx(std::string_view path,
                                 const ModelOptions& options) {
  FERRITE_ASSIGN_OR_RETURN(const ModelReader read, OpenOnnx(path));
  return read(options);
}

absl::StatusOr<std::map<std::string, DType>> ListOnnxInputs(
    std::string_view path) {
  const absl::StatusOr<onnx::Model> model = onnx::ReadModel(std::string(path));
  if (!model.ok()) return onnx::Within(path, model.status());
  std::map<std::string, DType> inputs;
  for (const onnx::Port& port : model->graph.inputs) {
    if (port.type.ok()) inputs[port.name] = port.type->dtype;
  }
  return inputs;
}

}  // namespace ferrite
