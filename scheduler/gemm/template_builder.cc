#include "ferrite/scheduler/gemm/template_builder.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/overload.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/depthwise.h"
#include "ferrite/scheduler/gemm/drafts.h"
#include "ferrite/scheduler/gemm/library_gemm.h"
#include "ferrite/scheduler/gemm/thin_gemm.h"
#include "ferrite/scheduler/gemm/winograd.h"
#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/kernel/work.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// If TMA can fetch `prologue`, sets its run, and returns the extents and the
// pitch.
std::optional<std::array<Expr, 3>> PrepareTma(Callback& prologue) {
  const std::optional<TmaLines> lines = FindTmaLines(prologue);
  if (!lines) return std::nullopt;
  prologue.tma_run = lines->run;
  const std::vector<Expr>& extents = prologue.loops.extents;
  return std::array{extents[2], lines->run == 0 ? extents[1] : lines->run,
                    lines->pitch};
}

// Binds the shape, the tiling and the callbacks.
void BindCallbacks(TemplateKernel& kernel, Binder& binder) {
  // TMA's coordinates have 32 bits.
  const bool uses_tma =
      kernel.pipeline() != nullptr && kernel.index_type == DType::kI32;
  GemmShape& shape = kernel.shape;
  for (Expr* extent : {&shape.batch, &shape.m, &shape.n, &shape.k})
    *extent = binder.Bind(*extent);
  if (auto* cpu = std::get_if<CpuGemmTiling>(&kernel.target_tiling);
      cpu != nullptr && cpu->rows)
    cpu->rows = binder.AsArgument(*cpu->rows);
  std::vector<std::optional<std::array<Expr, 3>>> tma;
  for (Callback& callback : kernel.callbacks) {
    tma.push_back(uses_tma && !callback.same_as ? PrepareTma(callback)
                                                : std::nullopt);
    binder.Bind(callback);
  }
  for (size_t i = 0; i < tma.size(); ++i) {
    if (!tma[i]) continue;
    std::ranges::transform(
        *tma[i], kernel.callbacks[i].tma_sizes.emplace().begin(),
        [&](const Expr& value) { return binder.PositionOf(value); });
  }
}

// These bind what only some kinds have.
void BindOwn(TemplateKernel&, Binder&) {}

void BindOwn(DepthwiseKernel& kernel, Binder& binder) {
  kernel.stretches = binder.Bind(kernel.stretches);
}

void BindOwn(WinogradKernel& kernel, Binder& binder) {
  kernel.images = binder.Bind(kernel.images);
  kernel.height = binder.Bind(kernel.height);
}

void BindOwn(AttentionKernel& kernel, Binder& binder) {
  kernel.key_limit = binder.Bind(kernel.key_limit);
}

void BindOwn(BackToBackGemm& kernel, Binder& binder) {
  kernel.key_limit = binder.Bind(kernel.key_limit);
  kernel.key_start = binder.Bind(kernel.key_start);
}

// `nest`, and an index as large as any with which `kernel` loads nibbles.
Nest WithNibbleIndices(Nest nest, const TemplateKernel& kernel) {
  for (const Callback& callback : kernel.callbacks) {
    const std::vector<Expr> variables = {Expr::Variable(kBatchLoop),
                                         Expr::Variable(callback.line_loop()),
                                         Expr::Variable(callback.lane_loop())};
    for (const Statement& load : callback.body) {
      if (load.loads_nibbles())
        nest.body.push_back({.opcode = Opcode::kIndex,
                             .index = load.index.Substitute(variables)});
    }
  }
  return nest;
}

Launch Finish(auto kernel, const Nest& nest, std::span<const Buffer> buffers,
              const Target& target) {
  const GemmTile& tile = kernel.tile();
  const int64_t overhang[] = {0, tile.m, tile.n + kernel.callbacks[0].lanes,
                              tile.k, 0};
  const Expr tiles = CountTiles(kernel);
  Step step;
  Binder binder(kernel, step);
  const Expr exceeds =
      Exceeds32Bits(WithNibbleIndices(nest, kernel), overhang, buffers);
  binder.ChooseIndexType(exceeds, target);
  BindCallbacks(kernel, binder);
  BindOwn(kernel, binder);
  kernel.tiles = binder.Bind(tiles);
  return {std::move(kernel), std::move(step), exceeds};
}

Launch Build(const Piece& piece, std::span<const Buffer> buffers,
             const ScheduleContext& context) {
  const Nest& nest = piece.nest;
  const auto finish = [&](auto draft) {
    return Finish(std::move(draft), nest, buffers, context.target);
  };
  if (piece.routine) {
    return std::visit(
        absl::Overload{
            [&](AsThinGemm) { return finish(DraftThinGemm(nest, context)); },
            [&](const AsDepthwise& routine) {
              return finish(DraftDepthwise(nest, routine, buffers, context));
            },
            [&](const AsWinograd& routine) {
              return finish(DraftWinograd(nest, routine, buffers, context));
            }},
        *piece.routine);
  }
  if (FormOf(nest) == Form::kAttention) {
    return IsBackToBack(nest) ? finish(DraftBackToBack(nest, buffers, context))
                              : finish(DraftAttention(nest, buffers, context));
  }
  GemmKernel draft = DraftGemm(nest, buffers, context);
  return GoesToLibrary(draft, context) ? BuildLibraryGemm(draft)
                                       : finish(std::move(draft));
}

}  // namespace

Launch BuildTemplate(const Piece& piece, std::span<const Buffer> buffers,
                     const ScheduleContext& context) {
  Launch launch = Build(piece, buffers, context);
  const Work work = CountWork(piece.nest, buffers, context);
  launch.step.bytes = work.bytes;
  launch.step.operations = work.operations;
  return launch;
}

}  // namespace ferrite
