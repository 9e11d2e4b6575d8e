#include "ferrite/codegen_cpu/scratch.h"

#include <algorithm>
#include <cstdint>
#include <span>

#include "ferrite/codegen_cpu/placement.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::cpu {
namespace {

constexpr int kLineBytes = 64;
// Rows that are a multiple of this apart compete for a few sets of the cache.
constexpr int kConflictBytes = 512;
// No accumulator has more state than this many values for each row; the
// support library checks that as a kernel is compiled.
constexpr int kAccumulatorValues = 8;

int AccumulatorBytes(const FusedKernel& kernel, const Statement& statement) {
  if (statement.opcode == Opcode::kReduce) {
    return kAccumulatorValues * std::max(ByteSize(statement.type), 4);
  }
  int bytes = 0;
  for (const int operand : statement.operands) {
    bytes += 2 * std::max(ByteSize(kernel.body[operand].type), 4);
  }
  return bytes;
}

}  // namespace

int64_t PointsInBlock(const FusedKernel& kernel, int loop) {
  if (kernel.loops.has_strip()) return kernel.loops.strip_width;
  if (kernel.loops.is_reduced(loop)) {
    return kernel.persistent()
               ? kernel.longest_row[loop - kernel.loops.parallel]
               : kernel.loops.extents[loop].constant_term();
  }
  return kernel.cpu_tiling().TileAlong(loop);
}

int OwnerOf(const FusedKernel& kernel, int value) {
  const Statement& statement = kernel.body[value];
  if (IsGroupResult(statement)) {
    return std::find(kernel.body.begin(), kernel.body.end(),
                     static_cast<const Instruction&>(statement)) -
           kernel.body.begin();
  }
  if (!statement.transposed || statement.opcode != Opcode::kLoad) return value;
  const auto first = std::ranges::find_if(kernel.body, [&](const auto& other) {
    return other.transposed && other.opcode == Opcode::kLoad &&
           other.buffer == statement.buffer && other.index == statement.index;
  });
  return first - kernel.body.begin();
}

Scratch::Scratch(const FusedKernel& kernel, std::span<const StageNest> nests)
    : kernel_(kernel) {
  for (int value = 0; value < kernel.body.size(); ++value) {
    const Statement& statement = kernel.body[value];
    const int bytes = ByteSize(statement.type);
    if (statement.opcode == Opcode::kKeep ||
        (IsGroupResult(statement) && OwnerOf(kernel, value) == value)) {
      Allocate(value, bytes, kernel.loops.reduced_set());
    } else if (statement.transposed && OwnerOf(kernel, value) == value) {
      Allocate(value, bytes, kernel.cpu_tiling().crossed_set());
    } else if (statement.combines() && !kernel.CombinesLanes(statement)) {
      Allocate(value, AccumulatorBytes(kernel, statement), 0);
    }
  }
  for (const StageNest& nest : nests) {
    for (int value : nest.carried) {
      if (arrays_.contains(value)) continue;
      Allocate(value, ByteSize(kernel.body[value].type), 0);
    }
  }
}

void Scratch::Allocate(int value, int element_bytes, LoopSet loops) {
  const CpuTiling& tiling = kernel_.cpu_tiling();
  ScratchArray& array = arrays_[value];
  array = {.offset = bytes_, .element_bytes = element_bytes};
  int64_t elements =
      RoundUp(PointsInBlock(kernel_, tiling.vector_loop), tiling.lanes);
  if (loops != 0 && elements * element_bytes % kConflictBytes == 0) {
    elements += kLineBytes / element_bytes;
  }
  if (IsGroupResult(kernel_.body[value])) elements = 1;
  for (int loop = kernel_.loops.size() - 1; loop >= 0; --loop) {
    if (loop == tiling.vector_loop || !(loops >> loop & 1)) continue;
    array.outer.insert(array.outer.begin(), {loop, elements});
    elements *= PointsInBlock(kernel_, loop);
  }
  bytes_ += RoundUp(elements * element_bytes, kLineBytes);
}

}  // namespace ferrite::cpu
