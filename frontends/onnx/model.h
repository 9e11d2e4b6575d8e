// An ONNX model as plain data, with its tensors read. Only the readers see the
// schema.
//
// A tensor or a type that Ferrite cannot represent is held as its error, which
// matters only if the model uses it.

#ifndef FERRITE_FRONTENDS_ONNX_MODEL_H_
#define FERRITE_FRONTENDS_ONNX_MODEL_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/narrow_type.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {

struct Body;

using Data = absl::StatusOr<std::shared_ptr<const Tensor>>;

// Within a function, stands for the caller's attribute of this name.
struct Reference {
  std::string name;
};

// The first alternative is for kinds that no supported operator takes.
using Setting = std::variant<std::monostate, int64_t, double, std::string,
                             std::vector<int64_t>, std::vector<double>,
                             std::vector<std::string>, Data,
                             std::shared_ptr<const Body>, Reference>;
// What ONNX calls attributes, as distinct from those of Ferrite's operators.
using Settings = std::map<std::string, Setting, std::less<>>;

// Names an operator or a function. ONNX's own domain is the empty one.
struct OperatorId {
  friend auto operator<=>(const OperatorId&, const OperatorId&) = default;

  std::string domain, type, overload;
};

// What ONNX calls a node. An input or output that is left out has no name.
struct Step {
  std::string name;
  OperatorId id;
  std::vector<std::string> inputs, outputs;
  Settings settings;
};

// An extent is a constant, a symbol, or kUnnamedExtent.
inline constexpr int64_t kUnnamedExtent = -1;

struct Port {
  std::string name;
  absl::StatusOr<TensorType> type =
      absl::InvalidArgumentError("it has no type");
  const NarrowType* narrow = nullptr;
  bool is_optional = false;
};

// A tensor of a narrow type, whose Data is its bytes in a row.
struct Packed {
  const NarrowType* type = nullptr;
  std::vector<int64_t> shape;
};

// The main graph, a branch, a loop's body or a function's.
struct Body {
  std::string name;
  std::vector<Port> inputs, outputs;
  std::vector<std::pair<std::string, Data>> initializers;
  std::vector<Step> steps;
  std::map<std::string, Packed, std::less<>> packed;  // among the initializers
};

struct Function {
  Body body;
  Settings defaults;
  int64_t opset = 0;
};

struct Model {
  Body graph;
  std::map<OperatorId, Function> functions;
  int64_t opset = 0;  // of ONNX's own domain, or 0 if that is not imported
};

// A model's text in quotes, made safe to print.
inline std::string Quote(std::string_view text) {
  return absl::StrCat("'", absl::Utf8SafeCEscape(text), "'");
}

// Puts `where` before the message of an error.
inline absl::Status Within(std::string_view where, const absl::Status& status) {
  return {status.code(), absl::StrCat(where, ": ", status.message())};
}

// The error for what is valid ONNX, but beyond Ferrite.
template <typename... Parts>
absl::Status Unsupported(const Parts&... parts) {
  return absl::UnimplementedError(absl::StrCat(parts...));
}

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_MODEL_H_
