// A model's file without its weights. Protobuf would copy those into strings,
// so they are left where they lie, to be read straight into tensors.

#ifndef FERRITE_FRONTENDS_ONNX_OUTLINE_H_
#define FERRITE_FRONTENDS_ONNX_OUTLINE_H_

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <vector>

namespace ferrite::onnx {

struct FileRange {
  int64_t offset = 0;
  int64_t size = 0;
};

struct Outline {
  // A ModelProto, in which the main graph's initializers have no raw_data.
  std::string message;
  // Where that lies for each of them, if it has any.
  std::vector<std::optional<FileRange>> raw_data;
};

// Nothing if the file is not a whole message. It must allow seeking.
std::optional<Outline> ReadOutline(std::istream& file);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OUTLINE_H_
