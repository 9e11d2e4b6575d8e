// Reads a graph from any kind of file that holds a model.

#ifndef FERRITE_FRONTENDS_MODEL_FILE_H_
#define FERRITE_FRONTENDS_MODEL_FILE_H_

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/frontends/model_options.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// The extension chooses the reader: .fir, .firb or .onnx. The result is valid,
// and an error's message starts with the path.
absl::StatusOr<Graph> LoadModel(std::string_view path,
                                const ModelOptions& options = {});

// Fixes the sizes and inputs of a graph that is not read from ONNX.
absl::StatusOr<Graph> Specialize(Graph graph, const ModelOptions& options);

// The element type of each input that `options` may name.
absl::StatusOr<std::map<std::string, DType>> ListInputs(std::string_view path);

bool IsOnnxPath(std::string_view path);

// The other files in which the model at `path` keeps tensors.
std::set<std::string> DataFilesOf(const std::string& path);

// True if `path` has one of those extensions.
bool IsModelPath(std::string_view path);

}  // namespace ferrite

#endif  // FERRITE_FRONTENDS_MODEL_FILE_H_
