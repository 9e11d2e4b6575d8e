// The part of the C API's options that concerns the model.

#ifndef FERRITE_FRONTENDS_C_MODEL_OPTIONS_H_
#define FERRITE_FRONTENDS_C_MODEL_OPTIONS_H_

#include "absl/status/statusor.h"
#include "ferrite/frontends/model_options.h"
#include "ferrite/runtime/c_api.h"

namespace ferrite {

// The result has copies of the tensors.
absl::StatusOr<ModelOptions> ReadModelOptions(
    const FerriteCompileOptions& given);

}  // namespace ferrite

#endif  // FERRITE_FRONTENDS_C_MODEL_OPTIONS_H_
