// What can be decided about a model as it is read.

#ifndef FERRITE_FRONTENDS_MODEL_OPTIONS_H_
#define FERRITE_FRONTENDS_MODEL_OPTIONS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {

using InputValues = std::map<std::string, std::shared_ptr<const Tensor>>;

struct ModelOptions {
  // These become constants, and are no longer sizes and inputs of the graph.
  SizeBindings fixed_sizes;
  InputValues fixed_inputs;

  // For ONNX: the shapes of inputs that the graph must accept. Without them,
  // one name is one size, a size is not taken to be 1 where that would matter,
  // and an initializer is a constant. An initializer with an example becomes a
  // last input.
  std::map<std::string, std::vector<int64_t>> examples;
};

// Makes a graph of a model, as often as it is called.
using ModelReader = std::function<absl::StatusOr<Graph>(const ModelOptions&)>;

}  // namespace ferrite

#endif  // FERRITE_FRONTENDS_MODEL_OPTIONS_H_
