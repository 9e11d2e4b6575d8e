#include "ferrite/scheduler/packing.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/contraction.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_builder.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/slots.h"

namespace ferrite {
namespace {

// Rows start at multiples of this many elements.
constexpr int64_t kRowAlignment = 8;

// `value`, and all that it is computed from.
std::vector<bool> SourcesOf(const Nest& nest, int value) {
  std::vector<bool> sources(nest.body.size());
  sources[value] = true;
  for (; value >= 0; --value) {
    if (sources[value])
      nest.body[value].ForEachInput([&](int input) { sources[input] = true; });
  }
  return sources;
}

bool IsConstant(const Buffer& buffer) {
  return buffer.kind == Buffer::Kind::kConstant;
}

// What each point of `loop` adds to `index`, whose terms have one variable
// each.
std::vector<int64_t> Offsets(const Expr& index, int loop, int64_t extent) {
  const Expr own = SelectTerms(
      index, [&](const Expr& term) { return term.HasVariable(loop); });
  std::vector<int64_t> offsets;
  for (int64_t i = 0; i < extent; ++i)
    offsets.push_back(
        own.Substitute(std::vector<Expr>(loop + 1, i)).constant_term());
  return offsets;
}

bool IsSeparable(const Expr& index) {
  return !index.HasSymbols() &&
         std::ranges::all_of(index.terms(), [](const Term& term) {
           return std::has_single_bit(VariablesOf(Expr::FromTerms({term})));
         });
}

}  // namespace

Expr PanelAddress(const Expr& batch, const Expr& column, const Expr& depth,
                  const Expr& columns, const Expr& depths) {
  const Expr panel =
      batch * CeilDiv(columns, kPanelWidth) + FloorDiv(column, kPanelWidth);
  return (panel * depths + depth) * kPanelWidth + Mod(column, kPanelWidth);
}

bool IsMadeOfConstants(const Nest& nest, int value,
                       std::span<const Buffer> buffers) {
  const std::vector<bool> sources = SourcesOf(nest, value);
  bool loads = false;
  for (; value >= 0; --value) {
    if (!sources[value] || nest.body[value].opcode != Opcode::kLoad) continue;
    if (!IsConstant(buffers[nest.body[value].buffer])) return false;
    loads = true;
  }
  return loads;
}

Nest ConstantPacker::Pack(const Nest& nest) {
  const std::vector<bool> sources = SourcesOf(nest, YieldedBy(nest, kRight));
  const std::vector<Expr>& extents = nest.loops.extents;
  NestBuilder builder(nest.loops);
  builder.Append(nest, {}, [&](int position, Instruction copy) {
    const std::optional<int> packed =
        sources[position] && copy.opcode == Opcode::kLoad
            ? Packed(copy, nest.loops)
            : std::nullopt;
    if (packed) {
      copy.buffer = *packed;
      copy.index = PanelAddress(
          copy.index.HasVariable(kBatchLoop) ? Expr::Variable(kBatchLoop) : 0,
          Expr::Variable(kColumnLoop), Expr::Variable(kDepthLoop),
          extents[kColumnLoop], extents[kDepthLoop]);
    }
    return builder.Add(std::move(copy));
  });
  return std::move(builder).Finish(nest.nodes);
}

std::optional<int> ConstantPacker::Packed(const Instruction& load,
                                          const Loops& loops) {
  const Expr& index = load.index;
  const Shape extents = {
      index.HasVariable(kBatchLoop) ? loops.extents[kBatchLoop] : 1,
      loops.extents[kColumnLoop], loops.extents[kDepthLoop]};
  const Buffer source = program_.buffers[load.buffer];
  if (!IsConstant(source) || load.mask != kNone || load.offset != kNone ||
      load.type != source.type.dtype || !index.HasVariable(kColumnLoop) ||
      !index.HasVariable(kDepthLoop) || !IsSeparable(index) ||
      Product(extents).AsConstant().value_or(INT64_MAX) > source.data->size())
    return std::nullopt;
  const auto key = std::tuple(load.buffer, index, extents);
  if (const auto known = known_.find(key); known != known_.end())
    return known->second;

  const std::vector<int64_t> batches =
      Offsets(index, kBatchLoop, extents[0].constant_term());
  const std::vector<int64_t> columns =
      Offsets(index, kColumnLoop, extents[1].constant_term());
  const std::vector<int64_t> depths =
      Offsets(index, kDepthLoop, extents[2].constant_term());
  const int64_t width = std::ssize(columns);
  absl::StatusOr<Tensor> panels = Tensor::Zeros(
      load.type, {std::ssize(batches), DivideUp(width, kPanelWidth),
                  std::ssize(depths), kPanelWidth});
  if (!panels.ok()) return std::nullopt;
  int64_t to = 0;
  for (const int64_t batch : batches) {
    for (int64_t first = 0; first < width; first += kPanelWidth) {
      for (const int64_t depth : depths) {
        const int64_t from = index.constant_term() + batch + depth;
        for (int64_t i = 0; i < std::min<int64_t>(kPanelWidth, width - first);
             ++i)
          panels->CopyElement(to + i, *source.data, from + columns[first + i]);
        to += kPanelWidth;
      }
    }
  }
  return known_[key] = program_.AddConstant(
             std::make_shared<const Tensor>(*std::move(panels)));
}

Nest StageOperand(Nest& nest, SlotName name, NestProgram& program) {
  const int operand = YieldedBy(nest, name);
  const int own = LoopsOfSlot(Form::kProduct, name)[0];
  const std::vector<Expr> extents = nest.loops.extents;
  const bool has_batch = (Dependences(nest)[operand] & Only(kBatchLoop)) != 0;
  const Shape shape = {has_batch ? extents[kBatchLoop] : 1, extents[own],
                       extents[kDepthLoop]};
  const DType type = nest.body[operand].type;
  const int buffer = program.AddTemporary(
      {type,
       {shape[0], shape[1], CeilDiv(shape[2], kRowAlignment) * kRowAlignment}});
  const std::vector<Expr> strides = program.buffers[buffer].strides;

  std::vector<Expr> variables(extents.size());
  variables[kBatchLoop] = Expr::Variable(0);
  variables[own] = Expr::Variable(1);
  variables[kDepthLoop] = Expr::Variable(2);
  NestBuilder writer({shape, 3});
  writer.Append(nest, variables, [&](int position, Instruction copy) {
    if (position > operand || copy.has_effect()) return kNone;
    const int value = writer.Add(std::move(copy));
    if (position == operand)
      writer.Store(buffer, Dot(LoopVariables(3), strides), value);
    return value;
  });
  Nest staging = std::move(writer).Finish(nest.nodes);

  const std::vector<Expr> at = {has_batch ? Expr::Variable(kBatchLoop) : 0,
                                Expr::Variable(own),
                                Expr::Variable(kDepthLoop)};
  NestBuilder reader(nest.loops);
  reader.Append(nest, {}, [&](int, Instruction copy) {
    if (copy.opcode == Opcode::kDot)
      copy.operands[name == kRight] =
          reader.Load(type, buffer, Dot(at, strides));
    return reader.Add(std::move(copy));
  });
  nest = std::move(reader).Finish(nest.nodes);
  return staging;
}

Nest StageSums(Nest& nest, int64_t parts, NestProgram& program) {
  const std::vector<Expr> extents = nest.loops.extents;
  const std::vector<LoopSet> depends = Dependences(nest);
  const auto is_along_depth = [&](int position) {
    return (depends[position] & Only(kDepthLoop)) != 0;
  };
  const DType type = nest.body[FindDot(nest)].type;
  const Shape shape = {extents[kBatchLoop] * parts, extents[kRowLoop],
                       extents[kColumnLoop]};
  const int buffer = program.AddTemporary({type, shape});
  const std::vector<Expr> strides = program.buffers[buffer].strides;
  const std::vector<Expr> at = LoopVariables(kDepthLoop + 1);

  Loops loops = nest.loops;
  loops.extents[kDepthLoop] = parts;
  if (parts == 1) loops.extents.pop_back();
  const Expr part = parts == 1 ? 0 : at[kDepthLoop];
  NestBuilder reader(loops);
  reader.Append(nest, std::vector<Expr>{at[0], at[1], at[2], 0},
                [&](int position, Instruction copy) {
                  if (copy.has_effect() && is_along_depth(position))
                    return kNone;
                  if (copy.opcode != Opcode::kDot)
                    return reader.Add(std::move(copy));
                  const int sum = reader.Load(
                      type, buffer,
                      Dot(std::vector<Expr>{at[0] * parts + part, at[1], at[2]},
                          strides));
                  return parts == 1
                             ? sum
                             : reader.Result(
                                   reader.Reduce(Combiner::kSum, {sum}), 0);
                });
  Nest rest = std::move(reader).Finish(nest.nodes);

  const Expr depth = FloorDiv(extents[kDepthLoop], parts);
  NestBuilder writer({{shape[0], shape[1], shape[2], depth}, kDepthLoop});
  writer.Append(nest,
                std::vector<Expr>{FloorDiv(at[0], parts), at[1], at[2],
                                  Mod(at[0], parts) * depth + at[3]},
                [&](int position, Instruction copy) {
                  if (copy.has_effect() && !is_along_depth(position))
                    return kNone;
                  const bool is_sum = copy.opcode == Opcode::kDot;
                  const int value = writer.Add(std::move(copy));
                  if (is_sum)
                    writer.Store(buffer, Dot(LoopVariables(3), strides), value);
                  return value;
                });
  nest = std::move(writer).Finish(nest.nodes);
  return rest;
}

}  // namespace ferrite
