#include "ferrite/codegen_gpu/fused_emitter.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen_gpu/layout.h"
#include "ferrite/codegen_gpu/pointwise_emitter.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::gpu {
namespace {

using absl::StrCat;
using absl::StrFormat;

constexpr std::string_view kCacheSlot = "batch * kSteps + step";

std::string TileName(int number) { return StrCat("tile", number); }
std::string CacheName(int number) { return StrCat("cache", number); }

}  // namespace

Expr TileStart(const FusedKernel& kernel, int loop) {
  return kernel.loops.is_reduced(loop) ? Expr(0)
                                       : Expr::Symbol(StrCat("start", loop));
}

std::string FusedEmitter::Line(int position, std::string_view live) const {
  const Statement& statement = kernel_.body[position];
  const bool is_in_tile = layout_.tile_of.contains(position);
  switch (statement.opcode) {
    case Opcode::kLoad:
      return EmitDefinition(
          position, is_in_tile ? StrCat(TileAccess(position, "Read"), ")")
                               : StrCat("Unpack(", Load(position, live), ")"));
    case Opcode::kStore:
      if (!is_in_tile) break;
      return StrCat(TileAccess(position, "Write"), ", ",
                    ValueName(statement.operands[0]), ");");
    case Opcode::kReduce:
      return Reduce(statement, position, live);
    case Opcode::kResult:
      return EmitDefinition(position, Result(statement));
    case Opcode::kScan:
      return Scan(statement, position, live);
    case Opcode::kPrefix:
      return EmitDefinition(position, EmitPrefix(statement));
    case Opcode::kKeep:
      return StrFormat("%s[step] = Compact<%d>(%s);", ValueName(position),
                       LaneCount(kernel_, statement),
                       ValueName(statement.operands[0]));
    case Opcode::kRecall:
      return EmitDefinition(
          position,
          StrCat("Unpack(", ValueName(statement.operands[0]), "[step])"));
    default:
      break;
  }
  return pointwise_.Line(position, live);
}

std::string FusedEmitter::Result(const Statement& result) const {
  const std::string accumulator = Accumulator(result.operands[0]);
  if (!result.looks_back()) return EmitResult(result, accumulator);
  return StrFormat("LookBack<%d>(%s, %s, %s).First()", kExchangeSlotBytes,
                   BufferName(kernel_.arguments.size() - 1),
                   LoopName(kernel_.loops.parallel - 1), accumulator);
}

std::string FusedEmitter::Load(int position, std::string_view live) const {
  std::string load = pointwise_.Load(kernel_.body[position], live);
  if (!layout_.RepeatsCached(position)) return load;
  return StrFormat("%s.Get(%s, [&] { return %s; })",
                   CacheName(layout_.cache_of.at(position)), kCacheSlot, load);
}

std::string FusedEmitter::LoadedType(int position) const {
  return layout_.RepeatsCached(position)
             ? PackedType(position)
             : pointwise_.LoadedType(kernel_.body[position]);
}

std::string FusedEmitter::PackedType(int position) const {
  return pointwise_.PackedType(kernel_.body[position]);
}

std::string FusedEmitter::CombinerType(int position) const {
  const Statement& reduce = kernel_.body[position];
  if (reduce.opcode == Opcode::kScan) {
    const GpuTiling& tiling = kernel_.gpu_tiling();
    const std::string type =
        kernel_.is_row_wise()
            ? StrCat("RowScan<", tiling.lanes, ", ", tiling.reduced_threads)
            : StrCat("ColumnScan<", tiling.lanes);
    return StrCat(type, ", ", EmitOperandTypes(kernel_, reduce), ">");
  }
  std::string type =
      StrCat(CombinerName(reduce.combiner), "<", TypeName(reduce.type), ", ",
             kernel_.CombinesLanes(reduce) ? 1 : LaneCount(kernel_, reduce));
  if (IsArgCombiner(reduce.combiner)) {
    absl::StrAppend(&type, ", ",
                    TypeName(kernel_.body[reduce.operands[1]].type),
                    reduce.ascending ? ", kAscending" : ", kAnyOrder");
  }
  return StrCat(type, ">");
}

// Groups and columns have one for each step.
std::string FusedEmitter::Accumulator(int reduce) const {
  return StrCat(ValueName(reduce),
                kernel_.body[reduce].scope == Scope::kRow ? "" : "[step]");
}

std::string FusedEmitter::Scan(const Statement& scan, int position,
                               std::string_view live) const {
  std::string first_lane;
  if (kernel_.is_row_wise())
    first_lane =
        kernel_.gpu_tiling().peel ? StrCat(", ", live, ".begin") : ", 0";
  return StrFormat("const auto %s = %s.Feed(%s%s%s);", TupleName(position),
                   ValueName(position), EmitCombine(scan, ""), first_lane,
                   EmitMoreOperands(scan));
}

std::string FusedEmitter::Reduce(const Statement& reduce, int position,
                                 std::string_view live) const {
  const std::string operands = EmitMoreOperands(reduce);
  if (kernel_.CombinesLanes(reduce)) {
    return StrCat(Accumulator(position), ".AddLanes(", live, operands, ");");
  }
  return StrCat(Accumulator(position), ".Add(", operands.substr(2), ");");
}

std::string FusedEmitter::DeclareCache(int number) const {
  const SharedCache& cache = layout_.caches[number];
  return StrFormat("const SharedCache<%s, %d, %d> %s(%d);",
                   PackedType(cache.load), layout_.threads,
                   layout_.cached_steps, CacheName(number), cache.offset);
}

std::optional<std::string> FusedEmitter::FillCache(int position) const {
  const auto found = layout_.cache_of.find(position);
  if (found == layout_.cache_of.end() ||
      layout_.caches[found->second].load != position) {
    return std::nullopt;
  }
  return StrFormat("%s.Put(%s, Compact<%d>(%s));", CacheName(found->second),
                   kCacheSlot, LaneCount(kernel_, kernel_.body[position]),
                   ValueName(position));
}

std::string FusedEmitter::DeclareTile(int number) const {
  const Tile& tile = layout_.tiles[number];
  const GpuTiling& tiling = kernel_.gpu_tiling();
  return StrFormat(
      "const Tile<%s, TileShape{.rows = %d, .columns = %d, .lanes = %d, "
      ".threads = %d, .padding = %d, .width = %d, .alignment = %s, "
      ".dense = %v, .whole = %v, .planes = %d, .run = %d}> %s(%d%s);",
      TypeName(kernel_.body[tile.access].type), tiling.vector_tile,
      tile.columns, tiling.lanes, layout_.threads, tile.padding, tile.width,
      AlignmentName(tile.aligned), tile.dense, tile.whole, tile.planes,
      tile.run, TileName(number), tile.offset,
      tile.run > 0 ? ", " + Index(kernel_.body[tile.access].lane_stride) : "");
}

std::string FusedEmitter::MoveTile(int number) const {
  const Statement& access = kernel_.body[layout_.tiles[number].access];
  const GpuTiling& tiling = kernel_.gpu_tiling();
  std::vector<Expr> corner;
  for (int loop = 0; loop < kernel_.loops.size(); ++loop) {
    corner.push_back(tiling.IsBlocked(loop) ? TileStart(kernel_, loop)
                                            : Expr::Variable(loop));
  }
  const Expr origin = access.index.Substitute(corner);
  const auto inside = [&](int loop) {
    return StrCat("static_cast<int>(",
                  Index(Min(kernel_.loops.extents[loop] - corner[loop],
                            tiling.TileAlong(loop))),
                  ")");
  };
  std::string planes;
  if (const int other = tiling.OtherCrossed(access.across); other != kNone) {
    planes = StrCat(
        ", ", Index(DivideTerms(access.index, Expr::Variable(other)).quotient),
        ", ", inside(other));
  }
  return StrFormat("%s.%s({%s + (%s), %s, %s, %s%s});", TileName(number),
                   access.opcode == Opcode::kLoad ? "Fill" : "Drain",
                   BufferName(access.buffer), Index(origin),
                   Index(access.lane_stride), inside(tiling.vector_loop),
                   inside(access.across), planes);
}

// A call, up to and including its coordinates.
std::string FusedEmitter::TileAccess(int position,
                                     std::string_view method) const {
  const GpuTiling& tiling = kernel_.gpu_tiling();
  const auto within = [&](int loop) {
    return loop == kNone ? 0 : Expr::Variable(loop) - TileStart(kernel_, loop);
  };
  const int across = kernel_.body[position].across;
  return StrFormat(
      "%s.%s(%s, %s", TileName(layout_.tile_of.at(position)), method,
      Index(within(tiling.OtherCrossed(across)) * tiling.vector_tile +
            within(tiling.vector_loop)),
      Index(within(across)));
}

}  // namespace ferrite::gpu
