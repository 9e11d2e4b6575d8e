#include "ferrite/scheduler/lower/buffer_assignment.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

Space SpaceOf(const Shape& shape, const std::vector<int>& reduced) {
  Space space{.coordinates = std::vector<Expr>(shape.size())};
  for (bool take_reduced : {false, true}) {
    space.loops.parallel = space.loops.size();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (std::ranges::binary_search(reduced, axis) != take_reduced) continue;
      space.coordinates[axis] = Expr::Variable(space.loops.size());
      space.loops.extents.push_back(shape[axis]);
    }
  }
  return space;
}

BufferAssignment::BufferAssignment(NestProgram& program,
                                   const ScheduleContext& context)
    : program_(program), context_(context), padding_(*program.graph, context) {
  const Graph& graph = *program.graph;
  for (const GraphInput& input : graph.inputs) {
    assigned_[input.value] = static_cast<int>(program_.buffers.size());
    program_.buffers.push_back({Buffer::Kind::kInput, input.name,
                                graph.type(input.value), input.strides});
  }
  for (const GraphOutput& output : graph.outputs) {
    const TensorType& type = graph.type(output.value);
    program_.contents[program_.buffers.size()] = output.value;
    outputs_.try_emplace(output.value, program_.buffers.size());
    program_.buffers.push_back({Buffer::Kind::kOutput, output.name, type,
                                DenseStrides(type.shape, output.order),
                                output.overwrites.value_or(kNone)});
  }
}

int BufferAssignment::Assign(Value value, int buffer) {
  if (buffer != kNone) return assigned_[value] = buffer;
  assigned_.erase(value);
  return kNone;
}

void BufferAssignment::Reserve(int buffer) {
  const Value value = program_.contents.at(buffer);
  if (OutputOf(value) == buffer) outputs_.erase(value);
}

int BufferAssignment::OutputOf(Value value) const {
  const auto output = outputs_.find(value);
  return output == outputs_.end() ? kNone : output->second;
}

int BufferAssignment::AddTemporary(Value value, std::span<const int> order) {
  const int buffer = program_.AddTemporary(program_.graph->type(value), order);
  program_.contents[buffer] = value;
  return buffer;
}

int BufferAssignment::BufferFor(Value value, std::span<const int> order) {
  if (const int output = OutputOf(value); output != kNone) return output;
  const int buffer = program_.AddTemporary(
      padding_.Pad(program_.graph->type(value), order), order);
  program_.contents[buffer] = value;
  return buffer;
}

int BufferAssignment::BufferFor(Value value, const NestBuilder& builder,
                                const Space& space) {
  return OutputOf(value) != kNone || row_major_.contains(value.node)
             ? BufferFor(value)
             : BufferFor(value, OrderOfLoads(builder, space));
}

std::vector<int> BufferAssignment::OrderOfLoads(const NestBuilder& builder,
                                                const Space& space) const {
  std::vector<int> order(space.coordinates.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() < 2) return order;
  std::vector<AccessPattern> loads =
      AccessPatterns({space.loops, builder.body()}, context_);
  for (AccessPattern& load : loads) {
    std::vector<int64_t> by_axis;
    for (const Expr& loop : space.coordinates)
      by_axis.push_back(load.strides[loop.AsAtom()->id]);
    load.strides = std::move(by_axis);
  }
  // An axis along which nothing is read stays with the one before it, to which
  // a reshape may well join it.
  const auto is_free = [&](int axis) {
    return axis > 0 &&
           std::ranges::all_of(loads, [&](const AccessPattern& load) {
             return load.strides[axis] == 0;
           });
  };
  const int rank = std::ssize(order);
  std::erase_if(order, is_free);
  SortByStride(loads, order);
  for (int axis = 1; axis < rank; ++axis) {
    if (is_free(axis))
      order.insert(std::ranges::find(order, axis - 1) + 1, axis);
  }
  return order;
}

}  // namespace ferrite
