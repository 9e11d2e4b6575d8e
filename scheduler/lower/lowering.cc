#include "ferrite/scheduler/lower/lowering.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/dead_code.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/lower/attention.h"
#include "ferrite/scheduler/lower/buffer_assignment.h"
#include "ferrite/scheduler/lower/edits.h"
#include "ferrite/scheduler/lower/element_lowering.h"
#include "ferrite/scheduler/lower/gemm_lowering.h"
#include "ferrite/scheduler/lower/image_layout.h"
#include "ferrite/scheduler/lower/scatter_lowering.h"
#include "ferrite/scheduler/lower/score_region.h"
#include "ferrite/scheduler/lower/sort_keys.h"
#include "ferrite/scheduler/lower/storage.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/reductions.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// Where the elements of a value go.
struct Place {
  int buffer = kNone;
  std::vector<Expr> strides;  // the buffer's, if empty
  Expr start;
};

// The strides of `buffer` seen as `shape`, if that only splits its axes.
std::optional<std::vector<Expr>> SplitStrides(const Buffer& buffer,
                                              const Shape& shape) {
  std::vector<Expr> strides(shape.size());
  size_t part = shape.size();
  for (size_t axis = buffer.strides.size(); axis-- > 0;) {
    for (Expr inner = 1; inner != buffer.type.shape[axis];
         inner *= shape[part]) {
      if (part-- == 0) return std::nullopt;
      strides[part] = inner * buffer.strides[axis];
    }
  }
  if (Product(std::span(shape).first(part)) != 1) return std::nullopt;
  return strides;
}

class Lowering {
 public:
  Lowering(const Graph& graph, const ScheduleContext& context)
      : graph_(graph),
        context_(context),
        regions_(ChooseScoreRegions(graph, context)),
        program_{&graph} {}

  NestProgram Run() && {
    std::vector<bool> stored = ChooseStoredNodes(graph_, context_);
    StoreAround(regions_, graph_, context_, stored, assigned_);
    for (const int id : FindFinalInterpolations(graph_, context_))
      assigned_.KeepRowMajor(id);
    const std::set<int> edited = PlanEdits(stored);
    PlanJoinedOutputs(stored);
    for (int id = 0; id < std::ssize(graph_.nodes); ++id) {
      if (stored[id]) edits_.contains(id) ? LowerEdit(id) : LowerNode(id);
    }
    // An output that is an input, a constant or another output is a copy.
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      const Value value = graph_.outputs[i].value;
      const int buffer = static_cast<int>(graph_.inputs.size() + i);
      if (!edited.contains(buffer) && !assigned_.Holds(buffer, value))
        Fill(value, {buffer});
    }
    return std::move(program_);
  }

 private:
  // Gives each version of all state a buffer. Returns the outputs that edits
  // complete.
  std::set<int> PlanEdits(std::vector<bool>& stored) {
    std::set<int> edited;
    int buffer = std::ssize(graph_.inputs);
    for (const GraphOutput& output : graph_.outputs) {
      const int own = buffer++;
      if (!output.overwrites) continue;
      Versions& versions =
          program_.states.emplace_back(Versions{{*output.overwrites}, own});
      const std::optional<std::vector<Edit>> edits = FindEdits(graph_, output);
      if (!edits) {
        versions.buffers.push_back(own);
        continue;
      }
      edited.insert(own);
      assigned_.Reserve(own);
      if (IsView(graph_.nodes[output.value.node]))
        stored[output.value.node] = false;
      StoreAround(output, *edits, graph_, context_, stored);
      for (const Edit& edit : *edits) {
        const int version = program_.AddTemporary(graph_.type({edit.node}));
        program_.buffers[version].strides = edit.strides;
        versions.buffers.push_back(version);
        edits_[edit.node] = {edit, version};
      }
    }
    return edited;
  }

  // An output that only merges the axes of a concatenation, as that of a
  // transposed convolution does, receives the pieces itself.
  void PlanJoinedOutputs(std::vector<bool>& stored) {
    const std::vector<int> uses = CountUses(graph_);
    for (const GraphOutput& output : graph_.outputs) {
      const Node& node = graph_.nodes[output.value.node];
      if (node.primitive != Primitive::kReshape || output.overwrites) continue;
      const int concat = node.operands[0].node;
      const int buffer = assigned_.OutputOf(output.value);
      if (graph_.nodes[concat].primitive != Primitive::kConcat ||
          buffer == kNone || !stored[concat] || uses[concat] > 1 ||
          edits_.contains(concat))
        continue;
      if (auto strides = SplitStrides(program_.buffers[buffer],
                                      graph_.type({concat}).shape)) {
        stored[concat] = false;
        joined_[output.value.node] = {buffer, *std::move(strides)};
      }
    }
  }

  void LowerEdit(int id) {
    const auto& [edit, buffer] = edits_.at(id);
    if (edit.scatters) {
      LowerScatter(edit.written.node, buffer, edit.region, assigned_.all(),
                   context_, program_);
    } else {
      const Space space = SpaceOf(graph_.type(edit.written).shape);
      NestBuilder builder(space.loops);
      ElementLowering elements = assigned_.Elements(builder);
      const int value = elements.Element(edit.written, space.coordinates);
      builder.Add({.opcode = Opcode::kStore,
                   .type = builder[value].type,
                   .write = Write::kUpdate,
                   .operands = {value},
                   .buffer = buffer,
                   .index = edit.region.origin +
                            Dot(space.coordinates, edit.region.strides)});
      std::vector<int> nodes = elements.nodes();
      nodes.push_back(id);
      Emit(std::move(builder), std::move(nodes));
    }
    assigned_.Assign({id}, buffer);
  }

  void LowerNode(int id) {
    const Node& node = graph_.nodes[id];
    const Value value{id};
    switch (node.primitive) {
      case Primitive::kInput:
        break;
      case Primitive::kConstant:
        assigned_.Assign(value, program_.AddConstant(node.data));
        break;
      case Primitive::kDot:
      case Primitive::kSoftmaxDot:
        regions_.contains(id)
            ? LowerAttention(id, regions_.at(id), assigned_, program_)
            : LowerStagedDot(id);
        break;
      case Primitive::kReduce:
        LowerReduction(id);
        break;
      case Primitive::kScan:
        LowerScan(id);
        break;
      case Primitive::kConcat:
        LowerConcat(id);
        break;
      case Primitive::kCall:
        LowerCall(id);
        break;
      case Primitive::kSort: {
        const int words = program_.AddTemporary(graph_.type(node.operands[0]));
        Fill(node.operands[0], {words});
        assigned_.Assign(
            value, program_.AddSort(words, node.Get<Expr>("count"),
                                    FindKeyBits(graph_, node.operands[0]), id));
        break;
      }
      case Primitive::kScatter: {
        const int buffer = Fill(node.operands[0], {}, id);
        LowerScatter(id, buffer, {0, program_.buffers[buffer].strides},
                     assigned_.all(), context_, program_);
        assigned_.Assign(value, buffer);
        break;
      }
      default:
        if (const auto joined = joined_.find(id); joined != joined_.end()) {
          FillPieces(node.operands[0], joined->second, node.operands[0].node);
          assigned_.Assign(value, joined->second.buffer);
        } else {
          assigned_.Assign(value, Fill(value, {}));
        }
    }
  }

  // Only convolutions read the copy of an image, since what else reads it may
  // prefer it as it was.
  void LowerStagedDot(int id) {
    const auto [image, order, is_depthwise] =
        ChooseImageLayout(graph_.nodes[id], graph_, assigned_, context_);
    if (!image)
      return LowerDot(id, is_depthwise, assigned_, context_, program_);
    const auto stored = assigned_.all().find(*image);
    const int original =
        stored == assigned_.all().end() ? kNone : stored->second;
    if (!staged_.contains(*image))
      staged_[*image] = Fill(*image, {assigned_.AddTemporary(*image, order)});
    assigned_.Assign(*image, staged_[*image]);
    LowerDot(id, is_depthwise, assigned_, context_, program_);
    assigned_.Assign(*image, original);
  }

  // One for each result of a node.
  std::vector<int> AssignBuffers(int id, const NestBuilder& builder,
                                 const Space& space) {
    std::vector<int> buffers;
    for (int result = 0; result < std::ssize(graph_.nodes[id].results);
         ++result) {
      const Value value = {id, result};
      buffers.push_back(
          assigned_.Assign(value, assigned_.BufferFor(value, builder, space)));
    }
    return buffers;
  }

  void Emit(NestBuilder builder, std::vector<int> nodes) {
    program_.nests.push_back(std::move(builder).Finish(std::move(nodes)));
  }

  // Computes `value` into `place`, as the work of the node `user` if there is
  // one. Without a buffer, one is made for that node or else for `value`.
  // Returns the buffer.
  int Fill(Value value, Place place, int user = kNone) {
    auto& [buffer, strides, start] = place;
    const Space space = SpaceOf(graph_.type(value).shape);
    NestBuilder builder(space.loops);
    ElementLowering elements = assigned_.Elements(builder);
    std::vector<int> parts;
    if (IsComplex(graph_.type(value).dtype)) {
      for (const int which : {0, 1})
        parts.push_back(elements.Component(value, which, space.coordinates));
    } else {
      parts.push_back(elements.Element(value, space.coordinates));
    }
    if (buffer == kNone)
      buffer = assigned_.BufferFor(user == kNone ? value : Value{user}, builder,
                                   space);
    if (IsEmpty(space.loops.extents)) return buffer;
    if (strides.empty()) strides = program_.buffers[buffer].strides;
    const Expr index = start + Dot(space.coordinates, strides);
    for (int part = 0; part < std::ssize(parts); ++part)
      builder.Store(buffer, index * std::ssize(parts) + part, parts[part]);
    std::vector<int> nodes = elements.nodes();
    if (user != kNone) nodes.push_back(user);
    Emit(std::move(builder), std::move(nodes));
    return buffer;
  }

  // Each piece is computed straight into its slice of the result.
  void LowerConcat(int id) {
    const int buffer = assigned_.BufferFor({id}, OrderOfConcat(id));
    FillPieces({id}, {buffer, program_.buffers[buffer].strides}, id);
    assigned_.Assign({id}, buffer);
  }

  bool IsUnstoredConcat(Value value) const {
    return graph_.nodes[value.node].primitive == Primitive::kConcat &&
           !assigned_.all().contains(value);
  }

  void FillPieces(Value value, Place place, int user) {
    if (!IsUnstoredConcat(value)) {
      Fill(value, std::move(place), user);
      return;
    }
    const Node& node = graph_.nodes[value.node];
    const int64_t axis = node.GetInt("axis");
    for (const Value piece : node.operands) {
      FillPieces(piece, place, user);
      place.start += graph_.type(piece).shape[axis] * place.strides[axis];
    }
  }

  // Only the innermost axis of the largest piece moves, so that a reshape still
  // finds the others next to each other.
  std::vector<int> OrderOfConcat(int id) const {
    Value piece = {id};
    while (IsUnstoredConcat(piece)) {
      piece = std::ranges::max(
          graph_.nodes[piece.node].operands, {}, [&](Value value) {
            return IsEmpty(graph_.type(value).shape)
                       ? 0
                       : context_.Count(graph_.type(value).shape);
          });
    }
    const Space space = SpaceOf(graph_.type(piece).shape);
    NestBuilder builder(space.loops);
    assigned_.Elements(builder).Element(piece, space.coordinates);
    std::vector<int> order = assigned_.OrderOfLoads(builder, space);
    std::ranges::stable_partition(
        order, [&](int axis) { return space.loops.extents[axis] == 1; });
    const int innermost = order.back();
    std::ranges::sort(order);
    // Unit axes at the end stay there.
    if (Product(std::span(space.loops.extents).subspan(innermost + 1)) != 1)
      std::rotate(order.begin() + innermost, order.begin() + innermost + 1,
                  order.end());
    return order;
  }

  bool IsRowMajor(int buffer, Value value) const {
    return buffer != kNone && program_.buffers[buffer].strides ==
                                  DenseStrides(graph_.type(value).shape);
  }

  void LowerCall(int id) {
    const Node& node = graph_.nodes[id];
    Nest call{.nodes = {id},
              .opaque = FunctionCall{node.Get<std::string>("function"),
                                     static_cast<int>(node.operands.size())}};
    const auto pass = [&](Opcode opcode, int buffer) {
      call.body.push_back({.opcode = opcode,
                           .type = program_.buffers[buffer].type.dtype,
                           .buffer = buffer});
    };
    for (const Value operand : node.operands) {
      const auto place = assigned_.all().find(operand);
      pass(Opcode::kLoad,
           place != assigned_.all().end() && IsRowMajor(place->second, operand)
               ? place->second
               : Fill(operand, {assigned_.AddTemporary(operand)}));
    }
    for (int result = 0; result < std::ssize(node.results); ++result) {
      const Value value = {id, result};
      const int output = assigned_.OutputOf(value);
      pass(Opcode::kStore,
           assigned_.Assign(value, IsRowMajor(output, value)
                                       ? output
                                       : assigned_.AddTemporary(value)));
    }
    program_.nests.push_back(std::move(call));
  }

  void LowerReduction(int id) {
    const Node& node = graph_.nodes[id];
    const Value source = node.operands[0];

    const std::vector<int> axes = node.GetAxes("axes");
    const Space space = SpaceOf(graph_.type(source).shape, axes);
    const Shape row = ExtentsOf(space.loops, space.loops.reduced_set());
    const Expr count = Product(row);
    std::vector<Expr> output = space.coordinates;
    std::vector<Expr> within;
    for (int axis : axes) within.push_back(std::exchange(output[axis], 0));
    // With one input or none for each output, there is nothing to loop over.
    const bool loops = count != 0 && count != 1;
    Loops kept = space.loops;
    if (!loops) kept.extents.resize(kept.parallel);
    NestBuilder builder(kept);
    ElementLowering elements = assigned_.Elements(builder);
    const int input = elements.Element(source, space.coordinates);
    const std::vector<int> buffers = AssignBuffers(id, builder, space);
    if (IsEmpty(node.results[0].shape)) return;
    const Results results =
        loops ? Reduce(builder, node.combiner, input,
                       Dot(within, DenseStrides(row)), count)
        : count == 1
            ? ReduceOne(builder, node.combiner, input)
            : ReduceNothing(builder, node.combiner, builder[input].type);
    for (size_t i = 0; i < buffers.size(); ++i) {
      const Buffer& buffer = program_.buffers[buffers[i]];
      builder.Store(buffers[i], Dot(output, buffer.strides),
                    builder.Cast(results[i], buffer.type.dtype));
    }
    std::vector<int> nodes = elements.nodes();
    nodes.push_back(id);
    Emit(std::move(builder), std::move(nodes));
  }

  void LowerScan(int id) {
    const Node& node = graph_.nodes[id];
    const Shape& shape = node.results[0].shape;
    const int axis = node.GetInt("axis");
    const bool loops = shape[axis] != 1;
    const Space space = loops ? SpaceOf(shape, {axis}) : SpaceOf(shape);
    NestBuilder builder(space.loops);
    ElementLowering elements = assigned_.Elements(builder);
    Operands values;
    for (const Value operand : node.operands) {
      values.push_back(elements.Element(operand, space.coordinates));
    }
    const std::vector<int> buffers = AssignBuffers(id, builder, space);
    if (IsEmpty(shape)) return;
    if (loops) {
      values = builder.Scan(
          std::make_shared<ScalarFunction>(node.Get<ScalarFunction>("combine")),
          std::move(values));
    }
    for (size_t i = 0; i < buffers.size(); ++i) {
      builder.Store(
          buffers[i],
          Dot(space.coordinates, program_.buffers[buffers[i]].strides),
          values[i]);
    }
    std::vector<int> nodes = elements.nodes();
    nodes.push_back(id);
    Emit(std::move(builder), std::move(nodes));
  }

  static Results Reduce(NestBuilder& builder, Combiner combiner, int input,
                        const Expr& position, const Expr& count) {
    Operands operands = {input};
    if (IsArgCombiner(combiner)) {
      // Half the range leaves room for positions in a tile's overhang.
      const bool narrow = count.AsConstant().value_or(INT64_MAX) <=
                          std::numeric_limits<int32_t>::max() / 2;
      operands.push_back(
          builder.Index(position, narrow ? DType::kI32 : DType::kI64));
    }
    return ResultsOf(builder, builder.Reduce(combiner, std::move(operands)));
  }

  const Graph& graph_;
  const ScheduleContext& context_;
  const ScoreRegions regions_;
  NestProgram program_;
  // By their nodes, each with its buffer.
  std::map<int, std::pair<Edit, int>> edits_;
  std::map<int, Place> joined_;  // by the nodes of such outputs
  std::map<Value, int> staged_;  // the copies of images
  BufferAssignment assigned_{program_, context_};
};

}  // namespace

NestProgram Lower(const Graph& graph, const ScheduleContext& context) {
  return Lowering(graph, context).Run();
}

}  // namespace ferrite
