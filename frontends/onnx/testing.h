// Small models for tests, with types and tensors in Ferrite's text form.
//
//   Model model = MakeModel(17, "x: f32[n, 4]", {MakeStep("y = Relu(x)")},
//   {"y"});

#ifndef FERRITE_FRONTENDS_ONNX_TESTING_H_
#define FERRITE_FRONTENDS_ONNX_TESTING_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ferrite/frontends/onnx/model.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {

using Ints = std::vector<int64_t>;

// The value of an expression, such as "f32[2] {1, 2}".
Tensor Evaluate(std::string_view expression);
Data MakeData(std::string_view expression);

// From text such as "y, z = com.example.Op(a, , c)".
Step MakeStep(std::string_view text, Settings settings = {});

// A step that gives `name` the value of `expression`.
Step Let(std::string_view name, std::string_view expression);

// `inputs` is a list of parameters, such as "x: f32[n], y: f32[]".
Body MakeBody(std::string_view inputs, std::vector<Step> steps,
              const std::vector<std::string>& outputs);
Model MakeModel(int64_t opset, std::string_view inputs, std::vector<Step> steps,
                const std::vector<std::string>& outputs);

// The contents of a file. A model's functions and initializers, and attributes
// other than integers and tensors, are left out.
std::string Serialize(const Model& model);
std::string Serialize(const Tensor& tensor);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_TESTING_H_
