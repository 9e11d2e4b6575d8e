#include "ferrite/codegen_gpu/pointwise_emitter.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::gpu {
namespace {

using absl::StrCat;
using absl::StrFormat;

// The lanes of `live` in which `access` takes part.
std::string Mask(const Statement& access, std::string_view live) {
  std::string lanes = access.varies ? StrCat(live) : StrCat("Once(", live, ")");
  if (access.mask == kNone) return lanes;
  return StrCat("Where(", lanes, ", ", ValueName(access.mask), ")");
}

std::string_view GivenName(uint64_t which) {
  if (which == kOtherDot) return "given.other";
  if (which == kGreatestScore) return "given.greatest";
  return which == kTotalWeight ? "given.total" : "given.value";
}

}  // namespace

std::string PointwiseEmitter::Index(const Expr& index) const {
  return EmitIndex(index, ranges_);
}

std::string PointwiseEmitter::Line(int position, std::string_view live) const {
  const Statement& statement = code_.body[position];
  switch (statement.opcode) {
    case Opcode::kStore:
      if (!statement.interleaved.empty())
        return StoreInterleaved(position, live);
      return StrFormat("%s, Compact<%d>(%s));",
                       Access(statement, "Store", "Scatter", live),
                       LanesOf(statement), ValueName(statement.operands[0]));
    case Opcode::kYield:
      return StrCat("return ", ValueName(statement.operands[0]), ";");
    case Opcode::kCheck:
      return StrFormat("faults.Raise(%d, Where(%s, %s));", statement.check,
                       live, ValueName(statement.operands[0]));
    default:
      return EmitDefinition(position, Value(statement, live));
  }
}

std::string PointwiseEmitter::Value(const Statement& statement,
                                    std::string_view live) const {
  const auto along_lanes = [&] {
    return StrCat(LanesOf(statement), ">(", Index(statement.index), ", ",
                  Index(statement.lane_stride), ")");
  };
  switch (statement.opcode) {
    case Opcode::kConstant:
      return EmitConstant(statement);
    case Opcode::kIndex:
      return StrCat("Iota<", TypeName(statement.type), ", ", along_lanes());
    case Opcode::kNonNegative:
      return StrCat("NonNegative<", along_lanes());
    case Opcode::kLoad:
      return StrCat(
          statement.loads_nibbles()
              ? StrCat("SpreadNibbles<", TypeName(statement.type), ">(")
              : "Unpack(",
          Load(statement, live), ")");
    case Opcode::kGiven:
      return std::string(GivenName(statement.bits));
    default:
      return EmitPointwise(statement);
  }
}

std::string PointwiseEmitter::Load(const Statement& load,
                                   std::string_view live) const {
  if (load.loads_nibbles()) {
    return StrFormat("LoadNibbles<%s>(%s, %s, %s)",
                     AlignmentName(aligned_ && load.alignment == lanes_),
                     BufferName(load.buffer), Index(load.index), live);
  }
  return ReadsAround(load) ? LoadAround(load, live)
                           : StrCat(Access(load, "Load", "Gather", live), ")");
}

std::string PointwiseEmitter::LoadAround(const Statement& load,
                                         std::string_view live) const {
  return StrFormat(
      "%s(%s, %s%s, %s, %s)", IsAligned(load) ? "LoadWhole" : "LoadShifted",
      BufferName(load.buffer), Index(load.index), PlusUniformOffset(load),
      Index(*load.readable), Mask(load, live));
}

std::string PointwiseEmitter::LoadedType(const Statement& load) const {
  if (!ReadsAround(load) || IsAligned(load)) return PackedType(load);
  return StrFormat("Shifted<%s, %d>", TypeName(load.type), lanes_);
}

std::string PointwiseEmitter::PackedType(const Statement& statement) const {
  return StrFormat("Packed<%s, %d>", TypeName(statement.type),
                   LanesOf(statement));
}

std::string PointwiseEmitter::StoreInterleaved(int position,
                                               std::string_view live) const {
  const std::vector<int>& stores = code_.body[position].interleaved;
  const std::optional<std::string> values = EmitInterleaved(code_, position);
  if (!values) return "";
  const Statement& first = code_.body[stores[0]];
  const int width = std::min<int>(lanes_ * stores.size(),
                                  kAccessBytes / ByteSize(first.type));
  return StrFormat("StoreInterleaved<%s>(%s, %s%s);",
                   AlignmentName(aligned_ && first.chunk >= width &&
                                 first.phase % width == 0),
                   Address(first), live, *values);
}

bool PointwiseEmitter::IsAligned(const Statement& access) const {
  const int width =
      std::min(LanesOf(access), kAccessBytes / ByteSize(access.type));
  return width == 1 ||
         (aligned_ && !access.transposed && access.alignment >= width);
}

bool PointwiseEmitter::IsIndirect(const Statement& access) const {
  return access.offset != kNone && LanesOf(access) > 1 &&
         code_.body[access.offset].varies;
}

bool PointwiseEmitter::ReadsAround(const Statement& load) const {
  return load.readable && aligned_;
}

std::string PointwiseEmitter::PlusUniformOffset(const Statement& access) const {
  if (access.offset == kNone || IsIndirect(access)) return "";
  return StrCat(" + ", ValueName(access.offset), "[0]");
}

std::string PointwiseEmitter::Address(const Statement& access) const {
  return StrCat(BufferName(access.buffer), " + (", Index(access.index), ")",
                PlusUniformOffset(access));
}

// A call, up to and including its argument for the live lanes.
std::string PointwiseEmitter::Access(const Statement& access,
                                     std::string_view contiguous,
                                     std::string_view scattered,
                                     std::string_view live) const {
  const int lanes = LanesOf(access);
  const std::string mask = Mask(access, live);
  const std::string address = Address(access);
  const bool indirect = IsIndirect(access);

  if (access.chunk > 0 && aligned_) {
    return StrFormat("LoadFromChunks<%d, %d, %s>(%s, %s", access.chunk,
                     access.phase, Index(access.lane_stride), address, mask);
  }
  if (lanes == 1 || (access.lane_stride == 1 && !indirect)) {
    return StrFormat("%s<%s>(%s, %s", contiguous,
                     AlignmentName(IsAligned(access)), address, mask);
  }
  std::string offsets =
      StrFormat("Iota<Index, %d>(0, %s)", lanes, Index(access.lane_stride));
  if (indirect) {
    const std::string offset = ValueName(access.offset);
    offsets = access.lane_stride == 0
                  ? offset
                  : StrCat("Add(", offsets, ", Cast<Index>(", offset, "))");
  }
  return StrFormat("%s(%s, %s, %s", scattered, address, offsets, mask);
}

}  // namespace ferrite::gpu
