#include "ferrite/scheduler/lowering.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/access_pattern.h"
#include "ferrite/scheduler/attention.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/contraction.h"
#include "ferrite/scheduler/element_lowering.h"
#include "ferrite/scheduler/empty_rows.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/isolation.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/loop_normalization.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_builder.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/reductions.h"
#include "ferrite/scheduler/scatter_lowering.h"
#include "ferrite/scheduler/storage.h"

namespace ferrite {
namespace {

// A tensor's axes as loops.
struct Space {
  Loops loops;
  std::vector<Expr> coordinates;  // for each axis, its loop's variable
};

// The `reduced` axes become the last loops.
Space SpaceOf(const Shape& shape, const std::vector<int>& reduced = {}) {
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

class Lowering {
 public:
  Lowering(const Graph& graph, const ScheduleContext& context)
      : graph_(graph),
        context_(context),
        attention_(FindAttention(graph, context)),
        program_{&graph} {}

  NestProgram Run() && {
    DeclareArguments();
    std::vector<bool> stored = ChooseStoredNodes(graph_, context_);
    for (const auto& [dot, attention] : attention_) {
      for (const int id : attention.inner) stored[id] = false;
      if (attention.softmax == kNone) StoreStatistics(attention, stored);
    }
    for (int id = 0; id < std::ssize(graph_.nodes); ++id) {
      if (stored[id]) LowerNode(id);
    }
    // An output that is an input, a constant or another output is a copy.
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      const Value value = graph_.outputs[i].value;
      const int buffer = static_cast<int>(graph_.inputs.size() + i);
      if (homes_.at(value) != buffer) Fill(value, buffer);
    }
    return std::move(program_);
  }

 private:
  // What a chain's scores share along a whole row or column is not computed for
  // each.
  void StoreStatistics(const Attention& chain,
                       std::vector<bool>& stored) const {
    const auto count = [&](Value value) {
      return context_.Count(graph_.type(value).shape);
    };
    for (const int id : chain.inner) {
      if (graph_.nodes[id].primitive != Primitive::kPointwise) continue;
      for (Value source : graph_.nodes[id].operands) {
        while (IsView(graph_.nodes[source.node]))
          source = graph_.nodes[source.node].operands[0];
        if (graph_.nodes[source.node].primitive == Primitive::kPointwise &&
            IsFloat(graph_.type(source).dtype) && count(source) > 1 &&
            64 * count(source) <= count(chain.scores) &&
            !std::ranges::binary_search(chain.inner, source.node))
          stored[source.node] = true;
      }
    }
  }

  void DeclareArguments() {
    for (const GraphInput& input : graph_.inputs) {
      homes_[input.value] = static_cast<int>(program_.buffers.size());
      program_.buffers.push_back({Buffer::Kind::kInput, input.name,
                                  graph_.type(input.value), input.strides});
    }
    for (const GraphOutput& output : graph_.outputs) {
      const TensorType& type = graph_.type(output.value);
      program_.contents[program_.buffers.size()] = output.value;
      outputs_.try_emplace(output.value, program_.buffers.size());
      program_.buffers.push_back({Buffer::Kind::kOutput, output.name, type,
                                  DenseStrides(type.shape, output.order)});
    }
  }

  void LowerNode(int id) {
    const Node& node = graph_.nodes[id];
    const Value value{id};
    switch (node.primitive) {
      case Primitive::kInput:
        break;
      case Primitive::kConstant:
        homes_[value] = program_.AddConstant(node.data);
        break;
      case Primitive::kDot:
        attention_.contains(id) ? LowerAttention(id) : LowerDot(id);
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
        Fill(node.operands[0], words);
        homes_[value] = program_.AddSort(words, node.Get<Expr>("count"), id);
        break;
      }
      case Primitive::kScatter: {
        const int buffer = Fill(node.operands[0], kNone, 0, id);
        LowerScatter(id, buffer, homes_, context_, program_);
        homes_[value] = buffer;
        break;
      }
      default: {
        const int buffer = Fill(value, kNone);
        homes_[value] = buffer;
      }
    }
  }

  ElementLowering Elements(NestBuilder& builder) const {
    return {graph_, program_.buffers, homes_, builder};
  }

  // Where `value` goes: to its output, or to a temporary whose axes lie as they
  // do in what `builder` has loaded at the coordinates of `space`.
  int BufferFor(Value value, const NestBuilder& builder, const Space& space) {
    if (const auto output = outputs_.find(value); output != outputs_.end())
      return output->second;
    std::vector<int> order(space.coordinates.size());
    std::iota(order.begin(), order.end(), 0);
    if (order.size() > 1) {
      std::vector<AccessPattern> loads =
          AccessPatterns({space.loops, builder.body()}, context_);
      for (AccessPattern& load : loads) {
        std::vector<int64_t> by_axis;
        for (const Expr& loop : space.coordinates)
          by_axis.push_back(load.strides[loop.AsAtom()->id]);
        load.strides = std::move(by_axis);
      }
      SortByStride(loads, order);
    }
    const int buffer = program_.AddTemporary(graph_.type(value), order);
    program_.contents[buffer] = value;
    return buffer;
  }

  // That, for each result of a node.
  std::vector<int> HomesFor(int id, const NestBuilder& builder,
                            const Space& space) {
    std::vector<int> buffers;
    for (int result = 0; result < std::ssize(graph_.nodes[id].results);
         ++result) {
      buffers.push_back(homes_[{id, result}] =
                            BufferFor({id, result}, builder, space));
    }
    return buffers;
  }

  void Emit(NestBuilder builder, std::vector<int> nodes) {
    program_.nests.push_back(std::move(builder).Finish(std::move(nodes)));
  }

  // Computes `value` into `buffer`, from element `start` on, as the work of the
  // node `user` if there is one. If `buffer` is kNone, one is made for that
  // node or else for `value`. Returns the buffer.
  int Fill(Value value, int buffer, const Expr& start = 0, int user = kNone) {
    const Space space = SpaceOf(graph_.type(value).shape);
    NestBuilder builder(space.loops);
    ElementLowering elements = Elements(builder);
    std::vector<int> parts;
    if (IsComplex(graph_.type(value).dtype)) {
      for (const int which : {0, 1})
        parts.push_back(elements.Component(value, which, space.coordinates));
    } else {
      parts.push_back(elements.Element(value, space.coordinates));
    }
    if (buffer == kNone)
      buffer = BufferFor(user == kNone ? value : Value{user}, builder, space);
    if (IsEmpty(space.loops.extents)) return buffer;
    const Expr index =
        start + Dot(space.coordinates, program_.buffers[buffer].strides);
    for (int part = 0; part < std::ssize(parts); ++part)
      builder.Store(buffer, index * std::ssize(parts) + part, parts[part]);
    std::vector<int> nodes = elements.nodes();
    if (user != kNone) nodes.push_back(user);
    Emit(std::move(builder), std::move(nodes));
    return buffer;
  }

  // Each piece is computed straight into its slice of the result.
  void LowerConcat(int id) {
    const Node& node = graph_.nodes[id];
    const int64_t axis = node.GetInt("axis");
    int buffer = kNone;
    Expr start;
    for (Value piece : node.operands) {
      buffer = Fill(piece, buffer, start, id);
      start += graph_.type(piece).shape[axis] *
               program_.buffers[buffer].strides[axis];
    }
    homes_[{id}] = buffer;
  }

  // The buffer that `homes` gives for `value` if it is row-major; else kNone.
  int RowMajor(const absl::flat_hash_map<Value, int>& homes,
               Value value) const {
    const auto home = homes.find(value);
    if (home == homes.end()) return kNone;
    const Buffer& buffer = program_.buffers[home->second];
    return buffer.strides == DenseStrides(graph_.type(value).shape)
               ? home->second
               : kNone;
  }

  int AddRowMajor(Value value) {
    const int buffer = program_.AddTemporary(graph_.type(value));
    program_.contents[buffer] = value;
    return buffer;
  }

  void LowerCall(int id) {
    const Node& node = graph_.nodes[id];
    Nest call{.nodes = {id}};
    const auto pass = [&](Opcode opcode, int buffer) {
      call.body.push_back({.opcode = opcode,
                           .type = program_.buffers[buffer].type.dtype,
                           .buffer = buffer});
    };
    for (const Value operand : node.operands) {
      int buffer = RowMajor(homes_, operand);
      if (buffer == kNone) Fill(operand, buffer = AddRowMajor(operand));
      pass(Opcode::kLoad, buffer);
    }
    for (int result = 0; result < std::ssize(node.results); ++result) {
      const int output = RowMajor(outputs_, {id, result});
      homes_[{id, result}] =
          output == kNone ? AddRowMajor({id, result}) : output;
      pass(Opcode::kStore, homes_[{id, result}]);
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
    ElementLowering elements = Elements(builder);
    const int input = elements.Element(source, space.coordinates);
    const std::vector<int> buffers = HomesFor(id, builder, space);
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

  // A template writes a row of its columns at a time, and they are the second
  // operand's own axes. So a convolution leaves its channels innermost.
  int BufferForProduct(int id) {
    if (const auto output = outputs_.find({id}); output != outputs_.end())
      return output->second;
    const Node& node = graph_.nodes[id];
    const Shape& result = node.results[0].shape;
    const Shape& left = graph_.type(node.operands[0]).shape;
    const Shape& right = graph_.type(node.operands[1]).shape;
    std::vector<int> order(result.size());
    std::iota(order.begin(), order.end(), 0);
    const auto is_row = [&](int axis) {
      return result[axis] != 1 && right[axis] == 1;
    };
    const auto column = std::ranges::find_if(
        order, [&](int axis) { return result[axis] != 1 && left[axis] == 1; });
    if (std::any_of(column, order.end(), is_row))
      std::ranges::stable_partition(order, is_row);
    const int buffer = program_.AddTemporary(node.results[0], order);
    program_.contents[buffer] = {id};
    return buffer;
  }

  void LowerDot(int id) {
    const Node& node = graph_.nodes[id];
    const DType type = node.results[0].dtype;
    const std::vector<int> axes = node.GetAxes("axes");
    const Space space = SpaceOf(DotShape(graph_.type(node.operands[0]).shape,
                                         graph_.type(node.operands[1]).shape),
                                axes);
    std::vector<Expr> output = space.coordinates;
    for (const int axis : axes) output[axis] = 0;
    Loops loops = space.loops;
    const Expr depth = Product(ExtentsOf(loops, loops.reduced_set()));
    if (depth == 0 || depth == 1) loops.extents.resize(loops.parallel);
    NestBuilder builder(loops);
    ElementLowering elements = Elements(builder);
    int sum = builder.Constant(false, type);
    if (depth != 0) {
      std::vector<int> factors = elements.Factors(node, space.coordinates);
      if (depth == 1) {
        for (int& factor : factors) factor = builder.Cast(factor, type);
        // As in any sum, a negative zero does not survive.
        sum = builder.Apply(PointwiseOp::kAdd,
                            {sum, builder.Apply(PointwiseOp::kMul, factors)});
      } else {
        sum = builder.Add({.opcode = Opcode::kDot,
                           .type = type,
                           .operands = std::move(factors)});
      }
    }
    const bool is_template =
        loops.has_reduced() && WantsTemplate({loops, builder.body()}, context_);
    const int buffer = homes_[{id}] =
        is_template ? BufferForProduct(id) : BufferFor({id}, builder, space);
    if (IsEmpty(node.results[0].shape)) return;
    builder.Store(buffer, Dot(output, program_.buffers[buffer].strides), sum);
    std::vector<int> nodes = elements.nodes();
    nodes.push_back(id);
    Emit(std::move(builder), std::move(nodes));
    if (!is_template)
      program_.nests.back() = AsReduction(program_.nests.back());
  }

  void LowerAttention(int id) {
    const Attention& attention = attention_.at(id);
    const bool is_chain = attention.softmax == kNone;
    const DType type = graph_.type({id}).dtype;
    NestBuilder builder(attention.loops);
    ElementLowering elements = Elements(builder);
    std::vector<int> operands = {
        elements.Element(attention.scores, attention.score),
        elements.Element(attention.values, attention.output)};
    // The template rounds the scores itself.
    if (const Instruction& scores = builder[operands[0]]; is_chain) {
      const bool is_cast = scores.opcode == Opcode::kPointwise &&
                           scores.op == PointwiseOp::kCast &&
                           builder[scores.operands[0]].type == type;
      operands[0] =
          is_cast ? scores.operands[0] : builder.Cast(operands[0], type);
    }
    // It needs its inner dots even if the scores turn out to ignore them.
    for (int value = 0; value < std::ssize(builder.body()); ++value) {
      if (builder[value].opcode == Opcode::kDot) operands.push_back(value);
    }
    const auto store = [&](Attended which, int buffer,
                           const std::vector<Expr>& at) {
      const Expr index = Dot(at, program_.buffers[buffer].strides);
      builder.Store(
          buffer,
          SelectTerms(index,
                      [&](const Expr& term) {
                        return !term.HasVariable(attention.loops.parallel);
                      }) +
              index.constant_term(),
          builder.Add({.opcode = Opcode::kAttend,
                       .type = type,
                       .operands = operands,
                       .bits = which}));
    };
    store(is_chain ? kWeightedSum : kWeightedMean,
          homes_[{id}] = BufferForProduct(id), attention.output);
    for (int result = 0; result < (is_chain ? 0 : 2); ++result) {
      const Value value = {attention.softmax, result};
      const auto output = outputs_.find(value);
      homes_[value] =
          output == outputs_.end() ? AddRowMajor(value) : output->second;
      store(result == 0 ? kGreatestScore : kTotalWeight, homes_[value],
            attention.score);
    }
    std::vector<int> nodes;
    std::ranges::set_union(elements.nodes(), attention.inner,
                           std::back_inserter(nodes));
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
    ElementLowering elements = Elements(builder);
    std::vector<int> values;
    for (const Value operand : node.operands) {
      values.push_back(elements.Element(operand, space.coordinates));
    }
    const std::vector<int> buffers = HomesFor(id, builder, space);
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
    std::vector<int> operands = {input};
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
  const std::map<int, Attention> attention_;
  NestProgram program_;
  absl::flat_hash_map<Value, int> homes_;    // of values lowered so far
  absl::flat_hash_map<Value, int> outputs_;  // each value's first output
};

// Lowering can show that nothing reads a value, as when a slice misses a piece
// of a concatenation, and a reduction may have a result that nobody wants.
void RemoveUnread(NestProgram& program) {
  std::vector<bool> needed;
  for (const Buffer& buffer : program.buffers) {
    needed.push_back(buffer.kind == Buffer::Kind::kOutput);
  }
  for (size_t i = program.nests.size(); i-- > 0;) {
    Nest& nest = program.nests[i];
    const auto is_unread = [&](int buffer) { return !needed[buffer]; };
    if (std::ranges::all_of(BuffersOf(nest, Opcode::kStore), is_unread)) {
      nest.body.clear();
    } else if (!IsOpaque(nest, *program.graph)) {
      nest = WithoutStores(nest, is_unread);
    }
    for (int buffer : BuffersOf(nest, Opcode::kLoad)) needed[buffer] = true;
  }
  std::erase_if(program.nests,
                [](const Nest& nest) { return nest.body.empty(); });
}

}  // namespace

absl::StatusOr<NestProgram> Lower(const Graph& graph,
                                  const ScheduleContext& context) {
  NestProgram program = Lowering(graph, context).Run();
  RemoveUnread(program);
  for (Nest& nest : program.nests) {
    if (IsOpaque(nest, graph)) continue;
    nest = GuardEmptyRows(NormalizeLoops(std::move(nest), context));
    if (HasOverflow(nest)) {
      return absl::InvalidArgumentError(
          absl::StrCat("an address in the loops over ", ToString(nest.loops),
                       " exceeds 64 bits, or is too complex to work with"));
    }
  }
  return program;
}

}  // namespace ferrite
