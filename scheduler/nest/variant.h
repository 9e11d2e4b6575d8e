// The program after fusion. Each fused nest has one variant or several, of
// which exactly one runs at any sizes. Rewrites cut a variant into *pieces*,
// each of which one kernel does well.

#ifndef FERRITE_SCHEDULER_NEST_VARIANT_H_
#define FERRITE_SCHEDULER_NEST_VARIANT_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite {

// A nest whose loops stand as plan/fused_kernel.h requires.
struct ArrangedNest {
  Nest nest;
  Arrangement arrangement;
};

struct Piece {
  Piece(Nest open) : nest(std::move(open)) {}  // NOLINT(*-explicit-*)
  Piece(ArrangedNest arranged)                 // NOLINT(*-explicit-*)
      : nest(std::move(arranged.nest)), arrangement(arranged.arrangement) {}

  // True if it is to become a FusedKernel.
  bool is_fused() const { return !nest.is_opaque() && !IsGemm(FormOf(nest)); }

  Nest nest;
  // Once a piece has one, no rewrite touches it. Only fused pieces get one.
  std::optional<Arrangement> arrangement;
  // The same, for a flattened GEMM that is to become a ThinGemm.
  bool is_thin = false;
  // The values of the graph that are whole in memory once it has run.
  std::vector<Placement> results;
};

using Pieces = std::vector<Piece>;

// Returns what is to take the place of a nest, in launch order, or nothing if
// it does not apply. What passes between the pieces gets temporaries in
// `program`.
using Rewrite = Pieces(const Nest& nest, NestProgram& program,
                       const ScheduleContext& context);

struct Variant {
  int origin = 0;  // its fused nest, by their order
  std::vector<SizeRange> when;
  ScheduleContext context;  // with its own size hints and its tuned choice
  std::string tuning_key;
  Pieces pieces;
};

// Each nest, after a comment with its arrangement if it has one.
std::string ToString(const Pieces& pieces);

// The pieces, after a comment with the variant's condition if it has one.
std::string ToString(const Variant& variant);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_VARIANT_H_
