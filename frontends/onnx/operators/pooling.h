// The pools that have quantised forms too. `x` stands for input 0.

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_POOLING_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_POOLING_H_

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/tracer.h"

namespace ferrite::onnx {

absl::StatusOr<Var> AveragePool(Call& call, Var x);
absl::StatusOr<Var> GlobalAveragePool(Call& call, Var x);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_POOLING_H_
