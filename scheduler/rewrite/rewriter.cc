#include "ferrite/scheduler/rewrite/rewriter.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {
namespace {

// Appends to `done` what becomes of `piece` under the rewrites from `first` on.
void Settle(Piece piece, std::span<Rewrite* const> rewrites, size_t first,
            NestProgram& program, const ScheduleContext& context,
            Pieces& done) {
  for (size_t i = first;
       i < rewrites.size() && piece.is_fused() && !piece.arrangement; ++i) {
    Pieces parts = rewrites[i](piece.nest, program, context);
    if (parts.empty()) continue;
    for (Piece& part : parts) {
      if (!part.arrangement)
        part.nest = NormalizeLoops(std::move(part.nest), context);
      Settle(std::move(part), rewrites, 0, program, context, done);
    }
    return;
  }
  done.push_back(std::move(piece));
}

}  // namespace

void RewriteOnce(Rewrite& rewrite, std::span<Variant> variants,
                 NestProgram& program) {
  for (Variant& variant : variants) {
    for (Piece& piece : std::exchange(variant.pieces, {})) {
      Pieces parts;
      if (!piece.arrangement && !piece.routine && !piece.nest.is_opaque())
        parts = rewrite(piece.nest, program, variant.context);
      if (parts.empty()) variant.pieces.push_back(std::move(piece));
      std::ranges::move(parts, std::back_inserter(variant.pieces));
    }
  }
}

void RewriteToFixpoint(std::span<Rewrite* const> rewrites,
                       std::span<Variant> variants, NestProgram& program) {
  for (Variant& variant : variants) {
    for (Piece& piece : std::exchange(variant.pieces, {}))
      Settle(std::move(piece), rewrites, rewrites.size() - 1, program,
             variant.context, variant.pieces);
  }
}

void ArrangeRest(std::span<Variant> variants) {
  for (Variant& variant : variants) {
    for (Piece& piece : variant.pieces) {
      if (piece.is_fused() && !piece.arrangement)
        piece = Arrange(piece.nest, variant.context);
    }
  }
}

}  // namespace ferrite
