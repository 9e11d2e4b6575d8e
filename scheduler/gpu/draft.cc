#include "ferrite/scheduler/gpu/draft.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/kernel/vectorization.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {
namespace {

// A batch is unrolled; this bounds its instructions.
constexpr int64_t kMaxBatchCost = 4096;
// What a thread may keep in registers.
constexpr int64_t kKeptRegisterBytes = 256;
// In a shorter loop, the partial vectors at both ends cost more than narrow
// accesses do. They cost more in a reduced row, where they add idle threads.
constexpr int64_t kMinPeeledExtent = 128;
constexpr int64_t kMinPeeledRow = 512;
// Aligned vectors of this many bytes are as fast as wider ones that must be
// shifted.
constexpr int64_t kMinAlignedBytes = 4;

// Hints can be anything, so their product saturates.
int64_t HintProduct(const TilingRequest& request, int begin, int end) {
  double product = 1;
  for (int loop = begin; loop < end; ++loop) product *= request.hints[loop];
  return static_cast<int64_t>(std::min(product, 0x1p48));
}

// The largest power of two, up to `limit`, that divides `index`. Terms with a
// symbolic factor are passed over if `trust_symbols`.
int64_t Alignment(const Expr& index, int64_t limit, bool trust_symbols) {
  const Expr trusted = SelectTerms(index, [&](const Expr& term) {
    return trust_symbols &&
           std::ranges::any_of(term.terms()[0].factors, [](auto& atom) {
             return !FromAtom(atom).HasVariables();
           });
  });
  return PowerOfTwoIn(index - trusted, static_cast<int>(limit));
}

// A heavy access along the vector loop, and its index where that loop starts.
struct Run {
  const AccessSummary* access;
  Expr start;
};

// The most lanes, up to `lanes`, whose vectors are aligned in all `runs`, or
// can be coalesced from aligned chunks.
int64_t AlignedLanes(std::span<const Run> runs, int64_t lanes, int64_t extent) {
  const auto is_aligned = [&](const Run& run) {
    const int64_t shift =
        run.access->stride == 0 ? 0 : run.start.constant_term();
    // A symbolic stride is likely to be as well aligned as the extent is, and
    // the kernel checks at run time.
    return Alignment(run.start - shift, lanes, extent % lanes == 0) == lanes;
  };
  while (!std::ranges::all_of(runs, is_aligned)) lanes /= 2;
  return lanes;
}

// By how much all `runs` miss the start of a vector, if they do so alike.
std::optional<Expr> CommonShift(std::span<const Run> runs, int64_t lanes,
                                int vector_loop) {
  if (runs.empty()) return std::nullopt;
  const auto is_aligned = [&](const Expr& index) {
    return Alignment(index, lanes, false) == lanes;
  };
  // Without whole vectors in it, more kernels are equal.
  Expr shift = runs[0].start - (runs[0].start.constant_term() & -lanes);
  if (is_aligned(shift) || shift.HasVariable(vector_loop) ||
      !std::ranges::all_of(
          runs, [&](const Run& run) { return is_aligned(run.start - shift); }))
    return std::nullopt;
  return shift;
}

}  // namespace

GpuDraft::GpuDraft(const TilingRequest& asked, const Target& machine)
    : request(asked),
      target(machine),
      extent(request.hints[request.vector_loop]),
      rows(HintProduct(request, 0, request.loops.tiled())),
      row_points(
          HintProduct(request, request.loops.parallel, request.loops.size())),
      tiling{{{request.vector_loop}}} {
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
  const bool even = extent % tiling.lanes == 0 && !request.persistent &&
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
  std::vector<Run> runs;
  int widest = 1;
  for (const AccessSummary* access : heavy) {
    if (!access->contiguous && access->stride == 0) continue;
    const int stride = std::max(access->stride, 1);
    runs.push_back(
        {access, access->index - stride * Expr::Variable(request.vector_loop)});
    widest =
        std::max<int>(widest, PowerBelow(stride) * ByteSize(access->dtype));
    may_peel &= stride == 1;
  }
  int64_t lanes = runs.empty() ? 1 : std::max(target.vector_bytes / widest, 1);
  const int64_t typical = request.typical_extent;
  // A short loop would be mostly tail.
  while (typical < 4 * lanes && typical % lanes != 0) lanes /= 2;

  // Forced strategies peel at any length, so that small tests do.
  may_peel &= request.forced != ForcedReduction::kAuto ||
              typical >= (request.loops.has_reduced() ? kMinPeeledRow
                                                      : kMinPeeledExtent);
  const auto find_peel = [&] {
    return may_peel ? CommonShift(runs, lanes, request.vector_loop)
                    : std::nullopt;
  };
  tiling.peel = find_peel();
  if (!tiling.peel &&
      AlignedLanes(runs, lanes, typical) * widest < kMinAlignedBytes) {
    std::erase_if(runs, [](const Run& run) { return run.access->shifts; });
    tiling.peel = find_peel();
  }
  // In a loop of a vector or two, to find an element's place takes longer than
  // to collect the loads lane by lane.
  if (!request.loops.has_reduced() && typical <= 2 * lanes &&
      AlignedLanes(runs, lanes, typical) == 1)
    std::erase_if(runs, [](const Run& run) { return !run.access->is_store; });
  if (!tiling.peel) lanes = AlignedLanes(runs, lanes, typical);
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
