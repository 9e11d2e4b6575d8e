// The program after fusion. Each fused nest has one variant or several, of
// which exactly one runs at any sizes. Rewrites cut a variant into *pieces*,
// each of which one kernel does well.

#ifndef FERRITE_SCHEDULER_NEST_VARIANT_H_
#define FERRITE_SCHEDULER_NEST_VARIANT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite {

// A nest whose loops stand as plan/fused_kernel.h requires.
struct ArrangedNest {
  Nest nest;
  Arrangement arrangement;
};

// What a flattened GEMM is to become, if not a GemmKernel. The fields are those
// of the kernels.
struct AsThinGemm {};
struct AsDepthwise {
  Window window;
  int64_t group = 1;
};
struct AsWinograd {
  Expr images, height;
};
using Routine = std::variant<AsThinGemm, AsDepthwise, AsWinograd>;

struct Piece {
  Piece(Nest open) : nest(std::move(open)) {}  // NOLINT(*-explicit-*)
  Piece(ArrangedNest arranged)                 // NOLINT(*-explicit-*)
      : nest(std::move(arranged.nest)), arrangement(arranged.arrangement) {}

  Piece(Nest flattened, Routine routine)
      : nest(std::move(flattened)), routine(std::move(routine)) {}

  // True if it is to become a FusedKernel.
  bool is_fused() const { return !nest.is_opaque() && !IsGemm(FormOf(nest)); }

  Nest nest;
  // Once a piece has one, no rewrite touches it. Only fused pieces get one.
  std::optional<Arrangement> arrangement;
  // Nor one that has this.
  std::optional<Routine> routine;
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
