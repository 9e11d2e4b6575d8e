// Makes a graph of a model, for given values of the inputs that decide its
// shapes.

#ifndef FERRITE_FRONTENDS_ONNX_SPECIALIZE_H_
#define FERRITE_FRONTENDS_ONNX_SPECIALIZE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/model_options.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/ir/graph.h"

namespace ferrite::onnx {

// The inputs that a caller supplies: those without an initializer.
std::vector<Port> FreeInputs(const Model& model);

// An input whose elements have to be known on import becomes a constant, if it
// is among `values`. Precondition: CheckSupport passes.
absl::StatusOr<Graph> Specialize(const Model& model, ModelOptions options,
                                 const InputValues& values = {});

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_SPECIALIZE_H_
