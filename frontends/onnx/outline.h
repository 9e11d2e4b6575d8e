// A model's file without its weights. Protobuf would copy those into strings,
// so they are left where they lie, for tensors to borrow.

#ifndef FERRITE_FRONTENDS_ONNX_OUTLINE_H_
#define FERRITE_FRONTENDS_ONNX_OUTLINE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ferrite::onnx {

struct Outline {
  // A ModelProto, in which the main graph's initializers have no raw_data.
  std::string message;
  // Where that lies for each of them, if it has any.
  std::vector<std::optional<std::string_view>> raw_data;
};

// Nothing if the file is not a whole message.
std::optional<Outline> ReadOutline(std::string_view file);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OUTLINE_H_
