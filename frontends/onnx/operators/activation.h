// The activations that recurrent layers and fused operators give by name.

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_ACTIVATION_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_ACTIVATION_H_

#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/tracer.h"

namespace ferrite::onnx {

struct Activation {
  // Takes the parameters that it has from the fronts of the lists, and has
  // defaults for the rest.
  static absl::StatusOr<Activation> Named(std::string_view name,
                                          std::span<const double>& alphas,
                                          std::span<const double>& betas);

  Var operator()(Var x) const { return function(x, alpha, beta); }

  friend bool operator==(const Activation&, const Activation&) = default;

  Var (*function)(Var x, double alpha, double beta);
  double alpha, beta;
};

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_ACTIVATION_H_
