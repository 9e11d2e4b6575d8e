// ONNX's test cases. Each is a folder with a model and some calls of it:
//
//   model.onnx
//   test_data_set_0/input_0.pb, input_1.pb, ..., output_0.pb, ...

#ifndef FERRITE_FRONTENDS_ONNX_DATA_SET_H_
#define FERRITE_FRONTENDS_ONNX_DATA_SET_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {

struct DataSet {
  // Inputs that carry shapes, axes and the like have become constants.
  Graph graph;
  std::vector<Tensor> inputs;  // those that remain, with types still unchecked
  std::vector<Tensor> outputs;
};

// The folders of a test case's data sets, in order. Empty for any other path.
std::vector<std::string> ListDataSets(const std::string& folder);

// Reads one of those, with the model beside it. Errors start with `folder`.
absl::StatusOr<DataSet> LoadDataSet(const std::string& folder);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_DATA_SET_H_
