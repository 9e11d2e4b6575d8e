#include "ferrite/frontends/onnx/import.h"

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/reader.h"
#include "ferrite/frontends/onnx/specialize.h"
#include "ferrite/frontends/onnx/translator.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

absl::StatusOr<Graph> Import(const std::string& path) {
  FERRITE_ASSIGN_OR_RETURN(const onnx::Model model, onnx::ReadModel(path));
  FERRITE_RETURN_IF_ERROR(onnx::CheckSupport(model));
  return onnx::Specialize(model, {});
}

}  // namespace

absl::StatusOr<Graph> ImportOnnx(std::string_view path) {
  absl::StatusOr<Graph> graph = Import(std::string(path));
  if (!graph.ok()) return onnx::Within(path, graph.status());
  return graph;
}

}  // namespace ferrite
