#include "ferrite/codegen_cpu/fused_emitter.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen_cpu/choices.h"
#include "ferrite/codegen_cpu/scratch.h"
#include "ferrite/codegen_cpu/traffic.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::cpu {
namespace {

using absl::StrCat;
using absl::Substitute;

std::string ArrayName(int value) { return StrCat("a", value); }

std::string AccumulatorName(const Statement& statement) {
  if (statement.opcode == Opcode::kReduce)
    return CombinerName(statement.combiner);
  return IsRunningSum(statement) ? "RunningSum" : "Scan";
}

}  // namespace

std::string BlockBegin(int loop) { return StrCat("begin", loop); }
std::string BlockEnd(int loop) { return StrCat("end", loop); }

std::string FusedEmitter::Line(int value, bool in_vector_loop) const {
  const Statement& statement = kernel_.body[value];
  switch (statement.opcode) {
    case Opcode::kLoad:
      if (!statement.transposed) break;
      return EmitDefinition(value, LoadScratch(OwnerOf(kernel_, value)));
    case Opcode::kStore:
      if (!statement.interleaved.empty()) return StoreInterleaved(value);
      if (statement.transposed)
        return StoreScratch(value, statement.operands[0]);
      if (Streams(kernel_, statement)) return Stream(statement);
      break;
    case Opcode::kKeep:
      return StoreScratch(value, statement.operands[0]);
    case Opcode::kRecall:
      return EmitDefinition(value, LoadScratch(statement.operands[0]));
    case Opcode::kReduce:
      return Substitute("$0.Feed$1(at$2);", Accumulator(value),
                        statement.ascending ? "Ascending" : "",
                        EmitMoreOperands(statement));
    case Opcode::kResult:
      return EmitDefinition(value, IsGroupResult(statement)
                                       ? LoadGroupResult(value)
                                       : Result(statement));
    case Opcode::kScan:
      return Substitute("const auto $0 = $1.Feed(at, $2$3);", TupleName(value),
                        Accumulator(value),
                        EmitCombine(statement, "FERRITE_LAMBDA"),
                        EmitMoreOperands(statement));
    case Opcode::kPrefix:
      return EmitDefinition(value, EmitPrefix(statement));
    default:
      break;
  }
  return pointwise_.Line(value, in_vector_loop);
}

std::string FusedEmitter::Stream(const Statement& store) const {
  const Expr condition = StreamsNow(kernel_, store);
  return Substitute("Stream(at, $0, $1$2);", pointwise_.Address(store),
                    ValueName(store.operands[0]),
                    condition == 1 ? "" : ", " + Index(condition) + " != 0");
}

std::string FusedEmitter::LoadGroupResult(int value) const {
  return Substitute("LoadUniform<$0>($1)", TypeName(kernel_.body[value].type),
                    ScratchAddress(OwnerOf(kernel_, value)));
}

std::string FusedEmitter::StoreInterleaved(int value) const {
  const std::optional<std::string> values = EmitInterleaved(kernel_, value);
  if (!values) return "";
  return Substitute(
      "StoreInterleaved(at, $0$1);",
      pointwise_.Address(kernel_.body[kernel_.body[value].interleaved[0]]),
      *values);
}

std::string FusedEmitter::WithinBlock(int loop) const {
  if (kernel_.loops.is_reduced(loop)) return LoopName(loop);
  return Substitute("($0 - $1)", LoopName(loop), BlockBegin(loop));
}

std::string FusedEmitter::DeclareArray(int value) const {
  const Statement& statement = kernel_.body[value];
  const ScratchArray& array = scratch_.arrays().at(value);
  if (statement.combines()) {
    return Substitute("const Accumulators<$0, $1, $2> $3(scratch + $4);",
                      array.element_bytes, AccumulatorName(statement),
                      EmitOperandTypes(kernel_, statement), ValueName(value),
                      array.offset);
  }
  return Substitute(
      "auto* const $0 = reinterpret_cast<Stored<$1>*>(scratch + $2);",
      ArrayName(value), TypeName(statement.type), array.offset);
}

std::string FusedEmitter::ScratchAddress(int value) const {
  std::string index;
  for (const auto [loop, stride] : scratch_.arrays().at(value).outer) {
    absl::StrAppend(&index, stride, " * ", WithinBlock(loop), " + ");
  }
  return Substitute("&$0[$1$2]", ArrayName(value), index,
                    IsGroupResult(kernel_.body[value])
                        ? "0"
                        : WithinBlock(kernel_.cpu_tiling().vector_loop));
}

std::string FusedEmitter::LoadScratch(int value) const {
  return Substitute("Load<$0>(Padded(at), $1)",
                    TypeName(kernel_.body[value].type), ScratchAddress(value));
}

std::string FusedEmitter::StoreScratch(int value, int stored) const {
  return Substitute("Store(Padded(at), $0, $1);", ScratchAddress(value),
                    ValueName(stored));
}

std::string FusedEmitter::Save(int value) const {
  return StoreScratch(value, value);
}

std::string FusedEmitter::Restore(int value) const {
  return EmitDefinition(value, LoadScratch(value));
}

std::string FusedEmitter::Transpose(int value) const {
  const Statement& access = kernel_.body[value];
  const CpuTiling& tiling = kernel_.cpu_tiling();
  const auto points = [&](int loop) {
    return kernel_.loops.is_reduced(loop)
               ? Index(kernel_.loops.extents[loop])
               : StrCat(BlockEnd(loop), " - ", BlockBegin(loop));
  };
  const Expr corner =
      access.index.Substitute([&](const Atom& leaf) -> std::optional<Expr> {
        if (leaf.kind != Atom::Kind::kVariable ||
            (leaf.id != tiling.vector_loop && leaf.id != access.across)) {
          return std::nullopt;
        }
        if (kernel_.loops.is_reduced(leaf.id)) return 0;
        return Expr::Symbol(BlockBegin(leaf.id));
      });
  const auto stride = [&](int loop) {
    return std::ranges::find(scratch_.arrays().at(value).outer, loop,
                             &ScratchArray::Dimension::loop)
        ->stride;
  };
  // With a third loop in the block, it is transposed plane by plane.
  std::string planes, array = ArrayName(value);
  if (const int other = tiling.OtherCrossed(access.across); other != kNone) {
    planes = Substitute("for (int64_t $0 = $1; $0 < $2; ++$0) ",
                        LoopName(other), BlockBegin(other), BlockEnd(other));
    absl::StrAppend(&array, " + ", stride(other), " * ", WithinBlock(other));
  }
  const Expr& crosses = kernel_.loops.extents[access.across];
  std::string channels;
  if (access.lane_stride == crosses && (crosses == 2 || crosses == 3)) {
    channels = StrCat("<", crosses, ">");
  } else if (access.lane_stride == crosses && !crosses.is_constant() &&
             tiling.TileAlong(access.across) >= 3) {
    channels = "AnyChannels";
  }
  return planes + Substitute("Transpose$0$1(&$2[$3], $4, {$5, $6, $7, $8});",
                             access.opcode == Opcode::kLoad ? "In" : "Out",
                             channels, BufferName(access.buffer), Index(corner),
                             array, points(tiling.vector_loop),
                             points(access.across), Index(access.lane_stride),
                             stride(access.across));
}

std::string FusedEmitter::Accumulator(int reduce) const {
  if (kernel_.CombinesLanes(kernel_.body[reduce])) return ValueName(reduce);
  return Substitute("$0.At(at, $1)", ValueName(reduce),
                    WithinBlock(kernel_.cpu_tiling().vector_loop));
}

std::string FusedEmitter::Result(const Statement& result) const {
  return EmitResult(result, Accumulator(result.operands[0]));
}

std::string FusedEmitter::SaveGroupResult(int value) const {
  return Substitute("StoreUniform($0, $1);", ScratchAddress(value),
                    Result(kernel_.body[value]));
}

std::string FusedEmitter::StartReduction(int value) const {
  const Statement& reduce = kernel_.body[value];
  if (kernel_.CombinesLanes(reduce)) {
    return Substitute("$0<OneRow<kParts>, $1> $2;", AccumulatorName(reduce),
                      EmitOperandTypes(kernel_, reduce), ValueName(value));
  }
  return Substitute("$0.Reset(at, $1);", ValueName(value),
                    WithinBlock(kernel_.cpu_tiling().vector_loop));
}

}  // namespace ferrite::cpu
