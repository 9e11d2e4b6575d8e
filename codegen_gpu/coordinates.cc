#include "ferrite/codegen_gpu/coordinates.h"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen_gpu/fused_emitter.h"
#include "ferrite/codegen_gpu/layout.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::gpu {
namespace {

using absl::StrCat;
using absl::StrFormat;

// The digits of `counter` in the mixed radix `counts`. The first is unbounded.
std::vector<Expr> Digits(const Expr& counter, std::span<const Expr> counts) {
  std::vector<Expr> digits;
  for (int i = 0; i < counts.size(); ++i) {
    const Expr digit = FloorDiv(counter, Product(counts.subspan(i + 1)));
    digits.push_back(i == 0 ? digit : Mod(digit, counts[i]));
  }
  return digits;
}

class Locator {
 public:
  Locator(const FusedKernel& kernel, SourceWriter& out)
      : kernel_(kernel),
        tiling_(kernel.gpu_tiling()),
        pieces_(CountPieces(kernel.loops, kernel.gpu_tiling())),
        out_(out) {}

  void WriteThread() {
    if (tiling_.cross_loop != kNone) WriteCorner();
    if (KeepsItsColumns(kernel_)) {
      Define(LoopName(tiling_.vector_loop),
             StrCat("ThreadIndex() % ", Emit(pieces_.parallel.back()), " * ",
                    tiling_.lanes));
      DefineLanes("columns", "true");
    }
    if (!kernel_.loops.has_reduced()) return;
    const int across = tiling_.parallel_threads;
    const int down = tiling_.reduced_threads;
    if (const int cluster = tiling_.row_blocks; cluster > 1) {
      Define("member",
             StrFormat("block %% %d * %d + ThreadIndex()", cluster, down));
      WriteCounter("row", StrCat("block / ", cluster), 0, pieces_.parallel);
      out_.Line("const WholeLanes<1> rows = {true};");
    } else if (kernel_.is_row_wise()) {
      Define("member", StrCat("ThreadIndex() % ", down));
      const std::string exists = WriteCounter(
          "row",
          StrFormat("Index{block} * %d + ThreadIndex() / %d", across, down), 0,
          pieces_.parallel);
      if (across > 1) out_.Line("if (!(", exists, ")) return;");
      out_.Line("const WholeLanes<1> rows = {true};");
    } else if (tiling_.cross_loop != kNone) {
      Define("member", "0");
      Define(LoopName(tiling_.vector_loop),
             StrCat(Emit(TileStart(kernel_, tiling_.vector_loop)),
                    " + ThreadIndex() * ", tiling_.lanes));
      DefineLanes("rows", Inside(tiling_.vector_loop));
    } else {
      Define("member", StrCat("ThreadIndex() / ", across));
      DefineLanes("rows", WriteCounter("row",
                                       StrFormat("Index{block} * %d + "
                                                 "ThreadIndex() %% %d",
                                                 across, across),
                                       0, pieces_.parallel));
    }
  }

  void WriteStep() {
    if (kernel_.loops.has_reduced()) {
      const std::string exists =
          WriteCounter("at",
                       StrFormat("(batch * kSteps + step) * %d + member",
                                 tiling_.row_threads()),
                       kernel_.loops.parallel, pieces_.reduced);
      if (kernel_.is_row_wise()) {
        DefineLanes("live", kernel_.loops.has_strip()
                                ? StrCat(exists, " && rows.any()")
                                : exists);
      } else {
        out_.Line("const auto live = Where(rows, ", exists, ");");
      }
    } else if (tiling_.cross_loop != kNone) {
      WriteStepInTile();
    } else {
      DefineLanes("live",
                  WriteCounter("at",
                               StrFormat("(Index{block} * kSteps + step)"
                                         " * %d + ThreadIndex()",
                                         tiling_.parallel_threads),
                               0, pieces_.parallel));
    }
  }

 private:
  std::string Emit(const Expr& index) const {
    return EmitIndex(index, kernel_.loops.ranges());
  }

  void Define(std::string_view name, std::string_view value) {
    out_.Line("const Index ", name, " = ", value, ";");
  }

  std::string Inside(int loop) const {
    return StrCat(LoopName(loop), " < ", Emit(kernel_.loops.extents[loop]));
  }

  // The lanes of the current vector, if the condition `exists` holds.
  void DefineLanes(std::string_view name, std::string_view exists) {
    const Expr& extent = kernel_.loops.extents[tiling_.vector_loop];
    if (!tiling_.peel && IsMultiple(extent, tiling_.lanes)) {
      out_.Line("const WholeLanes<", tiling_.lanes, "> ", name, " = {", exists,
                "};");
    } else {
      out_.Line("const auto ", name, " = Where(LanesWithin<", tiling_.lanes,
                ">(", LoopName(tiling_.vector_loop), ", ", Emit(extent), "), ",
                exists, ");");
    }
  }

  // Defines a counter of the pieces of the loops from `first_loop` on, and
  // those loops' variables. Returns the condition that the piece exists.
  std::string WriteCounter(const std::string& name, std::string_view value,
                           int first_loop, std::span<const Expr> counts) {
    Define(name, value);
    int loop = first_loop;
    for (Expr point : Digits(Expr::Symbol(name), counts)) {
      if (loop == tiling_.vector_loop) {
        point = point * tiling_.lanes -
                Mod(tiling_.peel.value_or(0), tiling_.lanes);
      }
      Define(LoopName(loop++), Emit(point));
    }
    return StrCat(name, " < ", Emit(Product(counts)));
  }

  void WriteCorner() {
    int loop = 0;
    for (const Expr& digit : Digits(Expr::Symbol("block"), pieces_.parallel)) {
      if (tiling_.IsBlocked(loop)) {
        Define(Emit(TileStart(kernel_, loop)),
               Emit(digit * tiling_.TileAlong(loop)));
      } else {
        Define(LoopName(loop), Emit(digit));
      }
      ++loop;
    }
  }

  void WriteStepInTile() {
    const int64_t vectors = tiling_.vector_tile / tiling_.lanes;
    const Expr at = Expr::Symbol("at");
    Define("at",
           StrCat("step * ", tiling_.parallel_threads, " + ThreadIndex()"));
    const Shape counts = {tiling_.depth_tile, tiling_.cross_tile, vectors};
    const std::vector<Expr> within = Unflatten(at, counts);
    std::string exists = StrCat("at < ", Product(counts));
    const auto place = [&](int loop, const Expr& offset) {
      Define(LoopName(loop), Emit(TileStart(kernel_, loop) + offset));
      absl::StrAppend(&exists, " && ", Inside(loop));
    };
    if (tiling_.depth_loop != kNone) place(tiling_.depth_loop, within[0]);
    place(tiling_.cross_loop, within[1]);
    place(tiling_.vector_loop, within[2] * tiling_.lanes);
    DefineLanes("live", exists);
  }

  const FusedKernel& kernel_;
  const GpuTiling& tiling_;
  const GpuPieces pieces_;
  SourceWriter& out_;
};

}  // namespace

bool KeepsItsColumns(const FusedKernel& kernel) {
  const GpuTiling& tiling = kernel.gpu_tiling();
  const Loops& loops = kernel.loops;
  if (loops.has_reduced() || loops.size() < 2 || tiling.steps == 1 ||
      tiling.cross_loop != kNone || tiling.peel ||
      tiling.vector_loop + 1 != loops.size())
    return false;
  const int64_t vectors =
      CountPieces(loops, tiling).parallel.back().AsConstant().value_or(0);
  return vectors > 0 && tiling.parallel_threads % vectors == 0;
}

void WriteThreadCoordinates(const FusedKernel& kernel, SourceWriter& out) {
  Locator(kernel, out).WriteThread();
}

// All strips take as many turns as the first, so that a warp stays together.
void OpenStrip(const FusedKernel& kernel, SourceWriter& out) {
  const Loops& loops = kernel.loops;
  const Expr& height = loops.extents[loops.parallel - 1];
  const std::string row = LoopName(loops.parallel - 1);
  const Expr most = height.Substitute(std::vector<Expr>(loops.size()));
  out.Line("FERRITE_NO_UNROLL");
  out.Open("for (Index ", row, " = 0; ", row, " < ",
           EmitIndex(most, loops.ranges()), "; ++", row, ")");
  out.Line("const WholeLanes<1> rows = {", row, " < ",
           EmitIndex(height, loops.ranges()), "};");
}

void WriteStepCoordinates(const FusedKernel& kernel, SourceWriter& out) {
  Locator(kernel, out).WriteStep();
}

}  // namespace ferrite::gpu
