#include "ferrite/scheduler/gemm/packing.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/thin_gemm.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/constant.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite {
namespace {

// Where an element of B lies in its panels.
Expr PanelAddress(const Expr& batch, const Expr& column, const Expr& depth,
                  const Expr& columns, const Expr& depths) {
  const Expr panel =
      batch * CeilDiv(columns, kPanelWidth) + FloorDiv(column, kPanelWidth);
  return (panel * depths + depth) * kPanelWidth + Mod(column, kPanelWidth);
}

bool MayPack(const Buffer& buffer) {
  return buffer.kind == Buffer::Kind::kConstant && buffer.may_pack;
}

bool IsSeparable(const Expr& index) {
  return !index.HasSymbols() &&
         std::ranges::all_of(index.terms(), [](const Term& term) {
           return std::has_single_bit(VariablesOf(Expr::FromTerms({term})));
         });
}

// True if the value depends on no buffer but constants, and on some.
bool IsMadeOfConstants(const Nest& nest, int value,
                       std::span<const Buffer> buffers) {
  const std::vector<bool> sources = SourcesOf(nest, value);
  bool loads = false;
  for (; value >= 0; --value) {
    if (!sources[value] || nest.body[value].opcode != Opcode::kLoad) continue;
    if (!MayPack(buffers[nest.body[value].buffer])) return false;
    loads = true;
  }
  return loads;
}

// True if the GEMM `nest` is a thin one with narrow weights, at some sizes. A
// padded convolution never is.
bool MayStreamNarrowWeights(const Nest& nest, ScheduleContext context) {
  for (const Expr& extent : ExtentsOf(nest.loops, ~nest.loops.reduced_set())) {
    extent.ForEachLeaf(
        [&](const Atom& leaf) { context.options.size_hints[leaf.name] = 1; });
  }
  const auto is_padding = [](const Instruction& load) {
    return load.mask != kNone && load.offset == kNone;
  };
  const std::optional<Nest> thin = AsThin(nest, context);
  return thin && HasNarrowWeights(*thin) &&
         std::ranges::none_of(nest.body, is_padding);
}

class ConstantPacker {
 public:
  explicit ConstantPacker(NestProgram& program) : program_(program) {}

  Nest Pack(const Nest& nest);

 private:
  std::optional<int> Packed(const Instruction& load, const Loops& loops);

  NestProgram& program_;
  absl::flat_hash_map<std::tuple<int, Expr, std::vector<Expr>>, int> known_;
};

Nest ConstantPacker::Pack(const Nest& nest) {
  const std::vector<bool> sources = SourcesOf(nest, YieldedBy(nest, Role::kB));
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
          Expr::Variable(kNLoop), Expr::Variable(kKLoop), extents[kNLoop],
          extents[kKLoop]);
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
      loops.extents[kNLoop], loops.extents[kKLoop]};
  const Buffer source = program_.buffers[load.buffer];
  if (!MayPack(source) || load.mask != kNone || load.offset != kNone ||
      load.type != source.type.dtype || !index.HasVariable(kNLoop) ||
      !index.HasVariable(kKLoop) || !IsSeparable(index) ||
      Product(extents).AsConstant().value_or(INT64_MAX) > source.data->size())
    return std::nullopt;
  const auto key = std::tuple(load.buffer, index, extents);
  if (const auto known = known_.find(key); known != known_.end())
    return known->second;

  const int64_t columns = extents[1].constant_term();
  const int buffer = program_.AddTemporary(
      {load.type,
       {extents[0], DivideUp(columns, kPanelWidth), extents[2], kPanelWidth}});
  Buffer& panels = program_.buffers[buffer];
  panels.kind = Buffer::Kind::kConstant;
  panels.data = source.data;
  panels.packing = {index, columns};
  return known_[key] = buffer;
}

}  // namespace

bool CanPack(const Nest& nest, Role operand, std::span<const Buffer> buffers,
             const ScheduleContext& context) {
  return context.gemm_rules->packs_constants &&
         IsMadeOfConstants(nest, YieldedBy(nest, operand), buffers);
}

bool IsPacked(const Callback& b, const Statement* load,
              std::span<const Buffer> buffers) {
  if (load == nullptr || load->mask != kNone || load->offset != kNone ||
      HasChecks(b))
    return false;
  const std::vector<Expr>& extents = b.loops.extents;
  const Buffer& buffer = buffers[load->buffer];
  // Whole panels are read, so the last must have been padded.
  return b.transposed && buffer.kind == Buffer::Kind::kConstant &&
         buffer.type.shape.size() == 4 &&
         buffer.type.shape.back() == kPanelWidth &&
         buffer.type.shape[2] == extents[1] &&
         load->index ==
             b.loops.ranges().Simplify(PanelAddress(
                 load->index.HasVariable(0) ? Expr::Variable(0) : 0,
                 Expr::Variable(2), Expr::Variable(1), extents[2], extents[1]));
}

void ChoosePacking(std::span<const Variant> variants, NestProgram& program) {
  for (const Variant& variant : variants) {
    const Nest& nest = variant.pieces[0].nest;
    const bool is_gemm = FormOf(nest) == Form::kGemm;
    const bool needs_rows =
        is_gemm && MayStreamNarrowWeights(nest, variant.context);
    for (const int id : BuffersOf(nest, Opcode::kLoad)) {
      Buffer& buffer = program.buffers[id];
      if (buffer.data &&
          (needs_rows || (!is_gemm && IsWorthHoldingOnce(*buffer.data))))
        buffer.may_pack = false;
    }
  }
}

void PackConstants(std::span<Variant> variants, NestProgram& program) {
  ConstantPacker packer(program);
  for (Variant& variant : variants) {
    if (!variant.context.gemm_rules->packs_constants) continue;
    for (Piece& piece : variant.pieces) {
      const bool is_thin =
          piece.routine && std::holds_alternative<AsThinGemm>(*piece.routine);
      if (FormOf(piece.nest) == Form::kGemm && !is_thin)
        piece.nest = packer.Pack(piece.nest);
    }
  }
}

}  // namespace ferrite
