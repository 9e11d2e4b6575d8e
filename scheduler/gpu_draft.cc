#include "ferrite/scheduler/gpu_draft.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gpu_limits.h"
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tiling_request.h"
#include "ferrite/scheduler/tuning.h"
#include "ferrite/scheduler/vectorization.h"

namespace ferrite {
namespace {

// A batch is unrolled; this bounds its instructions.
constexpr int64_t kMaxBatchCost = 4096;
// What a thread may keep in registers.
constexpr int64_t kKeptRegisterBytes = 256;
// In a shorter loop, the partial vectors at both ends cost more than narrow
// accesses do.
constexpr int64_t kMinPeeledExtent = 512;

// Hints can be anything, so their product saturates.
int64_t HintProduct(const TilingRequest& request, int begin, int end) {
  double product = 1;
  for (int loop = begin; loop < end; ++loop) product *= request.hints[loop];
  return static_cast<int64_t>(std::min(product, 0x1p48));
}

// The largest power of two, up to `limit`, that divides `index`. Terms with a
// symbol are passed over if `trust_symbols`.
int64_t Alignment(const Expr& index, int64_t limit, bool trust_symbols) {
  const Expr trusted = SelectTerms(index, [&](const Expr& term) {
    return trust_symbols &&
           std::ranges::any_of(term.terms()[0].factors, [](auto& atom) {
             return atom->kind == Atom::Kind::kSymbol;
           });
  });
  return PowerOfTwoIn(index - trusted, static_cast<int>(limit));
}

}  // namespace

GpuDraft::GpuDraft(const TilingRequest& asked, const Target& machine)
    : request(asked),
      target(machine),
      extent(request.hints[request.vector_loop]),
      rows(HintProduct(request, 0, request.loops.tiled())),
      row_points(
          HintProduct(request, request.loops.parallel, request.loops.size())),
      tiling{.vector_loop = request.vector_loop} {
  double most = 0;
  for (const AccessSummary& access : request.accesses) {
    most = std::max(most, access.bytes);
    bytes += access.bytes;
  }
  for (const AccessSummary& access : request.accesses) {
    if (access.bytes * 8 >= most) heavy.push_back(&access);
    if (access.transposed) transposed_bytes += ByteSize(access.dtype);
  }
}

bool GpuDraft::IsRowWise() const {
  return request.loops.is_reduced(request.vector_loop);
}

int64_t GpuDraft::MachineThreads() const {
  return target.cores * target.threads_per_core;
}

int64_t GpuDraft::BlockThreads() const {
  return Scale(kGpuBlock, request.choice.block);
}

bool GpuDraft::IsOneBatch() const {
  return request.persistent || request.has_groups || request.loops.has_strip();
}

int64_t GpuDraft::LoopVectors() const {
  // Symbolic rows are peeled in case they are odd; the hint says if they are.
  const bool even = extent % tiling.lanes == 0 &&
                    !request.loops.extents[request.vector_loop].is_constant();
  return DivideUp(extent + (tiling.peel && !even ? tiling.lanes - 1 : 0),
                  tiling.lanes);
}

int64_t GpuDraft::ParallelVectors() const {
  return std::max<int64_t>(rows / extent, 1) * LoopVectors();
}

int64_t GpuDraft::RowVectors() const {
  if (!IsRowWise()) return row_points;
  return std::max<int64_t>(row_points / extent, 1) * LoopVectors();
}

void GpuDraft::ChooseLanes(bool may_peel) {
  std::vector<Expr> starts;
  // The same, without the constants that coalescing makes up for.
  std::vector<Expr> coalesced;
  int widest = 1;
  for (const AccessSummary* access : heavy) {
    if (!access->contiguous && access->stride == 0) continue;
    const int stride = std::max(access->stride, 1);
    const Expr start =
        access->index - stride * Expr::Variable(request.vector_loop);
    starts.push_back(start);
    coalesced.push_back(access->stride == 0 ? start
                                            : start - start.constant_term());
    widest =
        std::max<int>(widest, PowerBelow(stride) * ByteSize(access->dtype));
  }
  int64_t lanes =
      starts.empty() ? 1 : std::max(target.vector_bytes / widest, 1);
  // A short loop would be mostly tail.
  while (extent < 4 * lanes && extent % lanes != 0) lanes /= 2;

  const auto aligned = [&](std::span<const Expr> all, const Expr& origin,
                           bool trust_symbols) {
    return std::ranges::all_of(all, [&](const Expr& start) {
      return Alignment(start - origin, lanes, trust_symbols) == lanes;
    });
  };
  const bool has_strides = std::ranges::any_of(
      heavy, [](const AccessSummary* access) { return access->stride > 1; });
  if (may_peel && !has_strides && extent >= kMinPeeledExtent &&
      !aligned(starts, 0, false) && aligned(starts, starts[0], false) &&
      !starts[0].HasVariable(request.vector_loop)) {
    tiling.peel = starts[0];
  } else {
    // A symbolic stride is likely to be as well aligned as the extent is, and
    // the kernel checks at run time.
    while (!aligned(coalesced, 0, extent % lanes == 0)) lanes /= 2;
  }
  tiling.lanes =
      request.has_groups ? std::clamp(lanes, extent / kGpuWarp, extent) : lanes;
}

int64_t GpuDraft::LoadedBytes() const {
  int64_t loaded = 0;
  for (const AccessSummary* access : heavy) {
    if (!access->is_store) loaded += ByteSize(access->dtype);
  }
  return loaded;
}

int64_t GpuDraft::BatchSteps() const {
  const int64_t wanted =
      DivideUp(Scale(kGpuBatchBytes, request.choice.batch),
               std::max<int64_t>(LoadedBytes(), 2) * tiling.lanes);
  return PowerBelow(std::min({wanted, kGpuMaxSteps, AffordableSteps()}));
}

int64_t GpuDraft::AffordableSteps() const {
  return std::max(kMaxBatchCost / (tiling.lanes * (request.cost + 1)),
                  int64_t{1});
}

int64_t GpuDraft::RegisterSteps() const {
  const int64_t kept = tiling.lanes * std::max(request.kept_bytes, 1);
  return std::clamp<int64_t>(kKeptRegisterBytes / kept, 1,
                             std::min(2 * kGpuMaxSteps, 2 * AffordableSteps()));
}

}  // namespace ferrite
