// Makes a graph of a model, for given values of the inputs that decide its
// shapes.

#ifndef FERRITE_FRONTENDS_ONNX_SPECIALIZE_H_
#define FERRITE_FRONTENDS_ONNX_SPECIALIZE_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {

using InputValues = std::map<std::string, std::shared_ptr<const Tensor>>;

// The inputs that a caller supplies: those without an initializer.
std::vector<Port> FreeInputs(const Model& model);

// An input whose elements have to be known on import becomes a constant, if it
// is among `values`. All the others stay inputs. Precondition: CheckSupport
// passes.
absl::StatusOr<Graph> Specialize(const Model& model, const InputValues& values);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_SPECIALIZE_H_
