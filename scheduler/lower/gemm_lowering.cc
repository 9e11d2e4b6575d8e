#include "ferrite/scheduler/lower/gemm_lowering.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/packing.h"
#include "ferrite/scheduler/gemm/quantization.h"
#include "ferrite/scheduler/gemm/thin_gemm.h"
#include "ferrite/scheduler/lower/buffer_assignment.h"
#include "ferrite/scheduler/lower/element_lowering.h"
#include "ferrite/scheduler/lower/score_region.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/constant.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// A template writes a row of its columns at a time, and they are the second
// operand's own axes. So a convolution leaves its channels innermost.
std::vector<int> OrderOfGemm(const Node& node, const Graph& graph,
                             bool is_depthwise = false) {
  const Shape& result = node.results[0].shape;
  const Shape& left = graph.type(node.operands[0]).shape;
  const Shape& right = graph.type(node.operands[1]).shape;
  std::vector<int> order(result.size());
  std::iota(order.begin(), order.end(), 0);
  const auto is_row = [&](int axis) {
    return result[axis] != 1 && right[axis] == 1;
  };
  const auto column = std::ranges::find_if(
      order, [&](int axis) { return result[axis] != 1 && left[axis] == 1; });
  if (is_depthwise || std::any_of(column, order.end(), is_row))
    std::ranges::stable_partition(order, is_row);
  return order;
}

// One row is left to a reduction, unless the weights are narrow, or other
// programs of the same model would hold them packed.
bool NeedsTemplate(const Nest& nest, std::span<const Buffer> buffers,
                   const ScheduleContext& context) {
  if (WantsTemplate(nest, context)) return true;
  const std::optional<Nest> thin = AsThin(nest, context);
  if (!thin) return false;
  const auto is_large = [&](int id) {
    return buffers[id].data && IsWorthHoldingOnce(*buffers[id].data);
  };
  return HasNarrowWeights(*thin) ||
         (CanPack(*thin, Role::kB, buffers, context) &&
          std::ranges::any_of(BuffersOf(nest, Opcode::kLoad), is_large));
}

// What a back-to-back GEMM's scores share along a whole row or column is not
// computed for each, and lies so that neighbouring keys are fetched together.
void StoreRowAndColumnTerms(const ScoreRegion& region, const Graph& graph,
                            const ScheduleContext& context,
                            std::vector<bool>& stored,
                            BufferAssignment& assigned) {
  const auto count = [&](Value value) {
    return context.Count(graph.type(value).shape);
  };
  const double least_repeats = std::max<int64_t>(
      64, std::min(context.Hint(region.rows), context.Hint(region.keys())));
  for (const int id : region.nodes) {
    if (graph.nodes[id].primitive != Primitive::kPointwise) continue;
    for (Value source : graph.nodes[id].operands) {
      while (IsView(graph.nodes[source.node]))
        source = graph.nodes[source.node].operands[0];
      if (!IsFloat(graph.type(source).dtype) || count(source) <= 1 ||
          least_repeats * count(source) > count(region.scores) ||
          region.Contains(source.node))
        continue;
      assigned.KeepRowMajor(source.node);
      if (graph.nodes[source.node].primitive == Primitive::kPointwise)
        stored[source.node] = true;
    }
  }
}

}  // namespace

void LowerDot(int id, bool is_depthwise, BufferAssignment& assigned,
              const ScheduleContext& context, NestProgram& program) {
  const Graph& graph = *program.graph;
  const Node& node = graph.nodes[id];
  const DType type = node.results[0].dtype;
  const std::vector<int> axes = node.GetAxes("axes");
  const Space space = SpaceOf(DotShape(graph.type(node.operands[0]).shape,
                                       graph.type(node.operands[1]).shape),
                              axes);
  std::vector<Expr> output = space.coordinates;
  for (const int axis : axes) output[axis] = 0;
  Loops loops = space.loops;
  const Expr depth = Product(ExtentsOf(loops, loops.reduced_set()));
  if (depth == 0 || depth == 1) loops.extents.resize(loops.parallel);
  NestBuilder builder(loops);
  ElementLowering elements = assigned.Elements(builder);
  int sum = builder.Constant(false, type);
  bool is_template = false;
  if (depth != 0) {
    Operands factors = elements.Factors(node, space.coordinates);
    if (depth == 1) {
      for (int& factor : factors) factor = builder.Cast(factor, type);
      // As in any sum, a negative zero does not survive.
      sum = builder.Apply(PointwiseOp::kAdd,
                          {sum, builder.Apply(PointwiseOp::kMul, factors)});
    } else {
      const Instruction dot = {.opcode = Opcode::kDot,
                               .type = type,
                               .operands = factors,
                               .bits = HasReducedPrecision(node)};
      Nest alone = {loops, builder.body()};
      alone.body.push_back(dot);
      is_template =
          is_depthwise || NeedsTemplate(alone, program.buffers, context);
      const bool may_be_integer = context.gemm_rules->prefers_integers &&
                                  !is_depthwise &&
                                  WantsTemplate(alone, context);
      const std::optional<int> scaled =
          may_be_integer ? AddIntegerDot(builder, factors) : std::nullopt;
      sum = scaled ? *scaled : builder.Add(dot);
    }
  }
  const int buffer = assigned.Assign(
      {id}, is_template ? assigned.BufferFor(
                              {id}, OrderOfGemm(node, graph, is_depthwise))
                        : assigned.BufferFor({id}, builder, space));
  if (IsEmpty(node.results[0].shape)) return;
  builder.Store(buffer, Dot(output, program.buffers[buffer].strides), sum);
  std::vector<int> nodes = elements.nodes();
  nodes.push_back(id);
  program.nests.push_back(std::move(builder).Finish(std::move(nodes)));
  Nest& nest = program.nests.back();
  // Thin GEMMs can share a kernel if their first operands are the same.
  nest = is_template ? AsThin(nest, context).value_or(nest) : AsReduction(nest);
}

void LowerAttention(int id, const ScoreRegion& region,
                    BufferAssignment& assigned, NestProgram& program) {
  const Graph& graph = *program.graph;
  const bool is_back_to_back = graph.nodes[id].primitive == Primitive::kDot;
  const DType type = graph.type({id}).dtype;
  NestBuilder builder(region.loops);
  ElementLowering elements = assigned.Elements(builder);
  elements.Recompute(region.nodes);
  Operands operands = {elements.Element(region.scores, region.score),
                       elements.Element(region.values, region.output)};
  // The template rounds the scores itself.
  if (const Instruction& scores = builder[operands[0]]; is_back_to_back) {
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
    const Expr index = Dot(at, program.buffers[buffer].strides);
    builder.Store(buffer,
                  SelectTerms(index,
                              [&](const Expr& term) {
                                return !term.HasVariable(region.loops.parallel);
                              }) +
                      index.constant_term(),
                  builder.Add({.opcode = Opcode::kAttend,
                               .type = type,
                               .operands = operands,
                               .bits = which}));
  };
  store(is_back_to_back ? kWeightedSum : kWeightedMean,
        assigned.Assign({id}, assigned.BufferFor(
                                  {id}, OrderOfGemm(graph.nodes[id], graph))),
        region.output);
  for (int result = 1; result < std::ssize(graph.nodes[id].results); ++result) {
    const Value value = {id, result};
    store(result == 1 ? kGreatestScore : kTotalWeight,
          assigned.Assign(value, assigned.BufferFor(value)), region.score);
  }
  std::vector<int> nodes = elements.nodes();
  nodes.push_back(id);
  program.nests.push_back(std::move(builder).Finish(std::move(nodes)));
}

void StoreAround(const ScoreRegions& regions, const Graph& graph,
                 const ScheduleContext& context, std::vector<bool>& stored,
                 BufferAssignment& assigned) {
  const std::vector<bool> needed = FindNeededOutside(graph, regions);
  for (const auto& [dot, region] : regions) {
    for (const int id : region.nodes) stored[id] = stored[id] && needed[id];
    if (graph.nodes[dot].primitive == Primitive::kDot)
      StoreRowAndColumnTerms(region, graph, context, stored, assigned);
  }
}

}  // namespace ferrite
