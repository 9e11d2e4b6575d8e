#include "ferrite/frontends/model_file.h"

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/data_files.h"
#include "ferrite/frontends/onnx/import.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/graph_file.h"

namespace ferrite {
namespace {

bool IsOnnxPath(std::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".onnx");
}

}  // namespace

absl::StatusOr<Graph> LoadModel(std::string_view path) {
  if (!IsModelPath(path)) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, ": the name must end in .fir, .firb or .onnx"));
  }
  return IsOnnxPath(path) ? ImportOnnx(path) : LoadGraph(path);
}

std::set<std::string> DataFilesOf(const std::string& path) {
  return IsOnnxPath(path) ? onnx::ListDataFiles(path) : std::set<std::string>();
}

bool IsModelPath(std::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".fir") ||
         absl::EndsWithIgnoreCase(path, ".firb") || IsOnnxPath(path);
}

}  // namespace ferrite
