#include "ferrite/scheduler/nest/nest_program.h"

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

int NestProgram::AddTemporary(TensorType type, std::span<const int> order) {
  std::vector<Expr> strides = DenseStrides(type.shape, order);
  buffers.push_back({.type = std::move(type), .strides = std::move(strides)});
  return static_cast<int>(buffers.size()) - 1;
}

int NestProgram::AddConstant(std::shared_ptr<const Tensor> data) {
  const int buffer = AddTemporary(data->type());
  buffers[buffer].kind = Buffer::Kind::kConstant;
  buffers[buffer].data = std::move(data);
  return buffer;
}

int NestProgram::AddSort(int words, const Expr& count, KeyBits key, int node) {
  const Shape shape = buffers[words].type.shape;
  const int sorted = AddTemporary({DType::kU64, shape});
  nests.push_back(
      {.body = {{.opcode = Opcode::kLoad, .type = DType::kU64, .buffer = words},
                {.opcode = Opcode::kStore,
                 .type = DType::kU64,
                 .buffer = sorted}},
       .nodes = {node},
       .opaque = SortRows{Product(std::span(shape).first(shape.size() - 1)),
                          shape.back(), count, key}});
  return sorted;
}

std::string ToString(std::span<const Buffer> buffers) {
  std::string text;
  for (size_t id = 0; id < buffers.size(); ++id) {
    const Buffer& buffer = buffers[id];
    absl::StrAppend(&text, "b", id, ": ",
                    kBufferKindNames[static_cast<int>(buffer.kind)], " ",
                    ToString(buffer.type));
    if (buffer.strides != DenseStrides(buffer.type.shape))
      absl::StrAppend(&text, " strides ", ToString(buffer.strides));
    text += "\n";
  }
  return text;
}

std::string ToString(const NestProgram& program) {
  std::string text = ToString(program.buffers);
  for (const Nest& nest : program.nests) text += ToString(nest);
  return text;
}

}  // namespace ferrite
