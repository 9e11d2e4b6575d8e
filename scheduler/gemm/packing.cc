#include "ferrite/scheduler/gemm/packing.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite {
namespace {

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

// Fills the panels of one batch. The element of `bytes` bytes at a depth and a
// column is the one that `from` holds at the sum of their offsets and `start`.
// The recursion makes that size a constant.
template <int kBytes = 1>
void FillPanels(int bytes, const std::byte* from, int64_t start,
                std::span<const int64_t> depths,
                std::span<const int64_t> columns, std::byte* to) {
  if constexpr (kBytes < 16) {
    if (bytes != kBytes)
      return FillPanels<2 * kBytes>(bytes, from, start, depths, columns, to);
  }
  // A square at a time, so that either layout is read in whole cache lines.
  for (size_t top = 0; top < depths.size(); top += kPanelWidth) {
    const size_t bottom = std::min(top + kPanelWidth, depths.size());
    for (size_t left = 0; left < columns.size(); left += kPanelWidth) {
      const size_t width = std::min<size_t>(kPanelWidth, columns.size() - left);
      for (size_t depth = top; depth < bottom; ++depth) {
        std::byte* row =
            to + (left * depths.size() + depth * kPanelWidth) * kBytes;
        const int64_t first = start + depths[depth];
        for (size_t i = 0; i < width; ++i) {
          std::memcpy(row + i * kBytes,
                      from + (first + columns[left + i]) * kBytes, kBytes);
        }
      }
    }
  }
}

// True if the value depends on no buffer but constants, and on some.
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
  if (!IsConstant(source) || load.mask != kNone || load.offset != kNone ||
      load.type != source.type.dtype || !index.HasVariable(kNLoop) ||
      !index.HasVariable(kKLoop) || !IsSeparable(index) ||
      Product(extents).AsConstant().value_or(INT64_MAX) > source.data->size())
    return std::nullopt;
  const auto key = std::tuple(load.buffer, index, extents);
  if (const auto known = known_.find(key); known != known_.end())
    return known->second;

  const std::vector<int64_t> batches =
      Offsets(index, kBatchLoop, extents[0].constant_term());
  const std::vector<int64_t> columns =
      Offsets(index, kNLoop, extents[1].constant_term());
  const std::vector<int64_t> depths =
      Offsets(index, kKLoop, extents[2].constant_term());
  const int64_t width = std::ssize(columns);
  absl::StatusOr<Tensor> panels = Tensor::Zeros(
      load.type, {std::ssize(batches), DivideUp(width, kPanelWidth),
                  std::ssize(depths), kPanelWidth});
  if (!panels.ok()) return std::nullopt;
  std::byte* to = panels->mutable_bytes().data();
  for (const int64_t batch : batches) {
    FillPanels(ByteSize(load.type), source.data->bytes().data(),
               index.constant_term() + batch, depths, columns, to);
    to += panels->bytes().size() / batches.size();
  }
  return known_[key] = program_.AddConstant(
             std::make_shared<const Tensor>(*std::move(panels)));
}

}  // namespace

Expr PanelAddress(const Expr& batch, const Expr& column, const Expr& depth,
                  const Expr& columns, const Expr& depths) {
  const Expr panel =
      batch * CeilDiv(columns, kPanelWidth) + FloorDiv(column, kPanelWidth);
  return (panel * depths + depth) * kPanelWidth + Mod(column, kPanelWidth);
}

bool CanPack(const Nest& nest, Role operand, std::span<const Buffer> buffers,
             const ScheduleContext& context) {
  return context.gemm_rules->packs_constants &&
         IsMadeOfConstants(nest, YieldedBy(nest, operand), buffers);
}

void PackConstants(std::span<Variant> variants, NestProgram& program) {
  ConstantPacker packer(program);
  for (Variant& variant : variants) {
    if (!variant.context.gemm_rules->packs_constants) continue;
    for (Piece& piece : variant.pieces) {
      if (FormOf(piece.nest) == Form::kGemm)
        piece.nest = packer.Pack(piece.nest);
    }
  }
}

}  // namespace ferrite
