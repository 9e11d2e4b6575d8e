// Walks the steps of a model, with its functions and subgraphs inlined.

#ifndef FERRITE_FRONTENDS_ONNX_TRANSLATOR_H_
#define FERRITE_FRONTENDS_ONNX_TRANSLATOR_H_

#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"

namespace ferrite::onnx {

// Fails with one message that lists every operator of the model that Ferrite
// lacks.
absl::Status CheckSupport(const Model& model);

// Returns the outputs of the main graph, given its inputs. Those that have an
// initializer may be left out. Precondition: CheckSupport passes.
absl::StatusOr<Items> TranslateModel(const Model& model,
                                     const std::map<std::string, Var>& inputs,
                                     Tracer& tracer);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_TRANSLATOR_H_
