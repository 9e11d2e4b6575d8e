// Imports ONNX models; docs/onnx.md says how they are translated.
//
//   FERRITE_ASSIGN_OR_RETURN(Graph graph, ImportOnnx("model.onnx"));

#ifndef FERRITE_FRONTENDS_ONNX_IMPORT_H_
#define FERRITE_FRONTENDS_ONNX_IMPORT_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/frontends/model_options.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// Weights become constants, and named dimensions become sizes. An error's
// message starts with the path. It is Unimplemented if the model is beyond
// Ferrite, and then lists all the operators that are not supported.
absl::StatusOr<Graph> ImportOnnx(std::string_view path,
                                 const ModelOptions& options = {});

// The same in two steps. The result keeps the files mapped, so they may be
// removed or replaced.
absl::StatusOr<ModelReader> OpenOnnx(std::string_view path);

// The element type of each input, with those that have initializers.
absl::StatusOr<std::map<std::string, DType>> ListOnnxInputs(
    std::string_view path);

}  // namespace ferrite

#endif  // FERRITE_FRONTENDS_ONNX_IMPORT_H_
