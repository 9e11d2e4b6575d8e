// Finds the files in which a model keeps tensors, without reading those.

#ifndef FERRITE_FRONTENDS_ONNX_DATA_FILES_H_
#define FERRITE_FRONTENDS_ONNX_DATA_FILES_H_

#include <set>
#include <string>

namespace ferrite::onnx {

// Empty if the model cannot be read, which whoever loads it will report.
std::set<std::string> ListDataFiles(const std::string& model_path);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_DATA_FILES_H_
