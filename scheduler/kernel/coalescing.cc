#include "ferrite/scheduler/kernel/coalescing.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel/vectorization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// `stride` if an access with it may be made of whole vectors; otherwise 0.
int SmallStride(const Instruction& access, const Expr& stride) {
  constexpr int64_t kMostStride = 4;
  const int64_t value = stride.AsConstant().value_or(0);
  return access.offset == kNone && value >= 1 && value <= kMostStride
             ? static_cast<int>(value)
             : 0;
}

bool IsPlainStore(const Instruction& step) {
  return step.opcode == Opcode::kStore && step.write == Write::kFirst &&
         step.mask == kNone && step.offset == kNone;
}

// The stores of `body`, `store` among them, that fill `stride` neighbouring
// elements, in order; or none.
template <typename T>
std::vector<int> FindPartners(const std::vector<T>& body, const Loops& loops,
                              const Instruction& store, int64_t stride) {
  if ((stride != 2 && stride != 4) || loops.has_reduced() ||
      !IsPlainStore(store))
    return {};
  const Expr start = store.index - (store.index.constant_term() & (stride - 1));
  std::vector<int> stores;
  for (int64_t shift = 0; shift < stride; ++shift) {
    const auto found =
        std::ranges::find_if(body, [&](const Instruction& other) {
          return IsPlainStore(other) && other.buffer == store.buffer &&
                 other.index == start + shift;
        });
    if (found == body.end()) return {};
    stores.push_back(static_cast<int>(found - body.begin()));
  }
  return stores;
}

// Takes the largest chunks, of at most `most` elements, that keep their phase
// from vector to vector.
void SetChunk(Statement& access, const Tiling& tiling, int most) {
  const int64_t start = access.index.constant_term();

  const int chunk = PowerOfTwoIn(
      (access.index - start)
          .Substitute([&](const Atom& leaf) -> std::optional<Expr> {
            if (leaf.kind != Atom::Kind::kVariable ||
                leaf.id != tiling.vector_loop)
              return std::nullopt;
            return Expr::Variable(leaf.id) * tiling.lanes;
          }),
      most);
  if (chunk == 1) return;
  access.chunk = chunk;
  access.phase = static_cast<int>(start & (chunk - 1));
}

constexpr int kWordBytes = 4;

// True if `load` has narrow elements, and is better off reading whole chunks
// than only its live lanes.
bool ReadsAround(const FusedKernel& kernel, const Statement& load,
                 bool is_aligned) {
  const auto varies = [&](int value) {
    return value != kNone && kernel.body[value].varies;
  };
  const int size = ByteSize(load.type);
  const std::optional<Expr>& peel = kernel.tiling().peel;
  if (size >= kWordBytes || size * kernel.tiling().lanes < kWordBytes ||
      load.lane_stride != 1 || varies(load.offset) || varies(load.mask))
    return false;
  if (is_aligned) return peel.has_value();
  return CanShift(load, /*mask_varies=*/false) && !(peel && peel->HasSymbols());
}

void CoalesceLoad(const FusedKernel& kernel, Statement& load, const Expr& span,
                  int widest) {
  const Tiling& tiling = kernel.tiling();
  const int stride = SmallStride(load, load.lane_stride);
  const bool is_aligned = load.alignment >= std::min(tiling.lanes, widest);
  if (tiling.lanes > 1 && !tiling.peel && stride != 0 &&
      !(stride == 1 && is_aligned)) {
    // No chunk may reach past the end of the buffer.
    SetChunk(load, tiling, PowerOfTwoIn(span, widest));
  }
  if (load.chunk == 0 && ReadsAround(kernel, load, is_aligned))
    load.readable = Max(span, 0);
}

}  // namespace

int CoalescedStride(const Nest& nest, const Instruction& access,
                    int vector_loop) {
  if (!IsAffine(access.index)) return 0;
  const int stride =
      SmallStride(access, Coefficient(access.index, vector_loop));
  return access.opcode == Opcode::kLoad ||
                 !FindPartners(nest.body, nest.loops, access, stride).empty()
             ? stride
             : 0;
}

// Symbolic strides are likely to turn out aligned, and are only tested.
bool CanShift(const Instruction& access, bool mask_varies) {
  return access.opcode == Opcode::kLoad && !access.index.HasSymbols() &&
         (!mask_varies || ByteSize(access.type) >= kWordBytes);
}

void Coalesce(FusedKernel& kernel, std::span<const Buffer> buffers,
              const Target& target) {
  for (Statement& access : kernel.body) {
    if (!access.is_access() || access.transposed) continue;
    const int widest = target.needs_aligned_vectors
                           ? target.vector_bytes / ByteSize(access.type)
                           : 1;
    if (access.opcode == Opcode::kLoad) {
      if (target.needs_aligned_vectors)
        CoalesceLoad(kernel, access, SpanOf(buffers[access.buffer]), widest);
    } else if (!kernel.tiling().peel) {
      access.interleaved =
          FindPartners(kernel.body, kernel.loops, access,
                       SmallStride(access, access.lane_stride));
      if (!access.interleaved.empty())
        SetChunk(access, kernel.tiling(), widest);
    }
  }
}

}  // namespace ferrite
