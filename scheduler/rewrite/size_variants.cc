#include "ferrite/scheduler/rewrite/size_variants.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/packing.h"
#include "ferrite/scheduler/gemm/thin_gemm.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/kernel/strategy.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

// The lengths of rows, in bands over which one strategy does well.
struct Band {
  int64_t least;
  int64_t most;
  int64_t typical;
};
constexpr Band kBands[] = {{0, 64, 32},
                           {65, 2048, 1024},
                           {2049, 16384, 8192},
                           {16385, kUnbounded, 1 << 17}};

// Enough work to occupy any machine.
constexpr int64_t kBusyPoints = 1 << 25;
constexpr int64_t kBusyRowsPerCore = 4;
constexpr int64_t kLongRow = 1 << 22;
// With less, the number of launches counts for more than their tiling.
constexpr double kFewPoints = 1 << 19;
// Each costs compilation time. There is room for the hinted sizes, a split, and
// many rows of each band.
constexpr size_t kMaxStrategies = 2 + std::size(kBands);

using Symbols = std::set<std::string>;

Symbols SymbolsOf(const Expr& expr) {
  Symbols symbols;
  expr.ForEachLeaf([&](const Atom& leaf) { symbols.insert(leaf.name); });
  return symbols;
}

struct SizeCase {
  std::vector<SizeRange> when;
  SizeBindings hints;  // to schedule it for
};

// What is best at some sizes.
struct Probe {
  ScheduleContext context;
  bool is_small = false;
  bool splits = false;
  Strategy strategy;
};

// The sizes for which one probe stands, in a band of lengths.
struct Cell {
  int band = 0;
  Probe probe;
  bool is_hinted = false;
  int chosen = 0;  // among the strategies
};

class VariantChooser {
 public:
  VariantChooser(const Nest& nest, const ScheduleContext& context)
      : nest_(nest), context_(context) {
    // Without a reduction, the innermost loop is the row.
    const std::span<const Expr> extents = nest.loops.extents;
    const size_t outer =
        nest.loops.has_reduced() ? nest.loops.parallel : extents.size() - 1;
    rows_ = Product(extents.first(outer));
    length_ = Product(extents.subspan(outer));
    length_symbols_ = SymbolsOf(length_);
    std::ranges::set_difference(
        SymbolsOf(rows_), length_symbols_,
        std::inserter(row_symbols_, row_symbols_.end()));
  }

  std::vector<SizeCase> Choose() && {
    if (length_symbols_.empty()) {
      AddBand({0, kUnbounded, context_.Hint(length_)});
    } else {
      for (const Band& band : kBands) AddBand(band);
    }
    AssignStrategies();
    return Describe();
  }

 private:
  // Moves `symbols` by one factor, until `size` is at or just above `goal`.
  static ScheduleContext Reach(ScheduleContext context, const Symbols& symbols,
                               const Expr& size, int64_t goal) {
    const ScheduleContext start = context;
    for (int power = -40; power <= 40 && !symbols.empty(); ++power) {
      for (const std::string& name : symbols) {
        context.options.size_hints[name] = static_cast<int64_t>(std::clamp(
            std::ldexp(start.Hint(Expr::Symbol(name)), power), 2.0, 0x1p40));
      }
      if (context.Hint(size) >= goal) break;
    }
    return context;
  }

  Probe Try(const ScheduleContext& context) const {
    const ArrangedNest arranged = Arrange(nest_, context);
    return {context, context.Count(nest_.loops.extents) < kFewPoints,
            DesiredSplit(arranged, context) > 1,
            ChooseStrategy(arranged, context)};
  }

  Probe TryRows(const ScheduleContext& context, int64_t rows) const {
    return Try(Reach(context, row_symbols_, rows_, rows));
  }

  int64_t Rows(const Probe& probe) const { return probe.context.Hint(rows_); }

  bool Suits(const Probe& have, const Probe& want) const {
    return have.splits == want.splits &&
           (want.is_small || Serves(have.strategy, want.strategy, context_));
  }

  // Adds the band's cells, from few rows to many.
  void AddBand(const Band& band) {
    const int index = static_cast<int>(bands_.size());
    bands_.push_back(band);
    const int64_t hint = context_.Hint(length_);
    const bool has_hint = band.least <= hint && hint <= band.most;
    // The last band has no end, so it must also do for a great deal of work.
    const int64_t length =
        band.most == kUnbounded && row_symbols_.empty()
            ? std::max(band.typical, kBusyPoints / context_.Hint(rows_))
            : band.typical;
    const ScheduleContext typical =
        Reach(context_, length_symbols_, length_, length);
    const auto first = std::ssize(cells_);
    if (has_hint) cells_.push_back({index, Try(context_), true});
    if (!row_symbols_.empty()) {
      const ScheduleContext& base = has_hint ? context_ : typical;
      const int64_t many = std::max(kBusyPoints / base.Hint(length_),
                                    kBusyRowsPerCore * context_.target.cores);
      // In the last band, a few rows may be of any length.
      const bool is_endless =
          band.most == kUnbounded && !length_symbols_.empty();
      cells_.push_back({index, TryRows(is_endless ? Reach(base, length_symbols_,
                                                          length_, kLongRow)
                                                  : base,
                                       1)});
      cells_.push_back({index, TryRows(base, many)});
    } else if (!has_hint || cells_.back().probe.is_small) {
      if (has_hint && band.most != kUnbounded) return;
      if (has_hint) cells_.pop_back();
      cells_.push_back({index, Try(typical), has_hint});
    }
    std::stable_sort(cells_.begin() + first, cells_.end(),
                     [&](const Cell& a, const Cell& b) {
                       return Rows(a.probe) < Rows(b.probe);
                     });
  }

  // Cells with more at stake choose first: the hinted one, those that would
  // leave the machine idle, and then the others, with the small ones last.
  void AssignStrategies() {
    std::vector<Cell*> order;
    for (Cell& cell : cells_) order.insert(order.begin(), &cell);
    std::ranges::stable_sort(order, {}, [](const Cell* cell) {
      if (cell->is_hinted && !cell->probe.is_small) return 0;
      if (cell->probe.splits) return 1;
      return cell->probe.is_small ? (cell->is_hinted ? 3 : 4) : 2;
    });
    for (Cell* cell : order) cell->chosen = Assign(cell->probe);
  }

  int Assign(const Probe& want) {
    // Of those that will do, the one for the nearest length of rows is best.
    const auto distance = [&](const Probe* have) {
      return std::tuple(!Suits(*have, want), have->splits != want.splits,
                        std::abs(std::log2(have->context.Hint(length_)) -
                                 std::log2(want.context.Hint(length_))));
    };
    const auto best = std::ranges::min_element(strategies_, {}, distance);
    if (best != strategies_.end() &&
        (Suits(**best, want) || strategies_.size() == kMaxStrategies)) {
      return static_cast<int>(best - strategies_.begin());
    }
    strategies_.push_back(&want);
    return static_cast<int>(strategies_.size()) - 1;
  }

  // The fewest rows, to within a factor of two, for which the strategy of
  // `above` does as well as that of `below`.
  int64_t Boundary(const Cell& below, const Cell& above) const {
    const Probe& strategy = *strategies_[above.chosen];
    int64_t low = Rows(below.probe);
    int64_t high = Rows(above.probe);
    while (high > 2 * low) {
      const auto middle =
          std::llround(std::sqrt(static_cast<double>(low) * high));
      const bool suits = Suits(strategy, TryRows(above.probe.context, middle));
      (suits ? high : low) = middle;
    }
    return high;
  }

  // A band's runs of rows, each with its strategy.
  using Runs = std::vector<std::pair<SizeRange, int>>;

  Runs RunsOf(int band) const {
    Runs runs;
    const Cell* last = nullptr;
    for (const Cell& cell : cells_) {
      if (cell.band != band) continue;
      if (last == nullptr) {
        runs.emplace_back(SizeRange{rows_}, cell.chosen);
      } else if (cell.chosen != runs.back().second &&
                 Rows(cell.probe) > Rows(last->probe)) {
        const int64_t boundary = Boundary(*last, cell);
        runs.back().first.most = boundary - 1;
        runs.emplace_back(SizeRange{rows_, boundary}, cell.chosen);
      }
      last = &cell;
    }
    return runs;
  }

  std::vector<SizeCase> Describe() const {
    std::vector<std::pair<SizeRange, Runs>> groups;
    for (int band = 0; band < std::ssize(bands_); ++band) {
      Runs runs = RunsOf(band);
      if (groups.empty() || groups.back().second != runs) {
        groups.emplace_back(SizeRange{length_, bands_[band].least},
                            std::move(runs));
      }
      groups.back().first.most = bands_[band].most;
    }
    std::vector<SizeCase> variants;
    for (const auto& [lengths, runs] : groups) {
      for (const auto& [rows, chosen] : runs) {
        SizeCase& variant = variants.emplace_back();
        variant.hints = strategies_[chosen]->context.options.size_hints;
        if (groups.size() > 1) variant.when.push_back(lengths);
        if (runs.size() > 1) variant.when.push_back(rows);
      }
    }
    return variants;
  }

  const Nest& nest_;
  const ScheduleContext& context_;
  Expr rows_;
  Expr length_;
  Symbols length_symbols_;
  Symbols row_symbols_;  // those that the length does not have
  std::vector<Band> bands_;
  std::vector<Cell> cells_;
  std::vector<const Probe*> strategies_;
};

// M or N of the GEMM `nest`, if that is symbolic and may be 1.
std::optional<Expr> RowsThatMayBeFew(const Nest& nest,
                                     std::span<const Buffer> buffers,
                                     const ScheduleContext& context) {
  // Packed constants serve any number of rows, and a variant would need a
  // second copy.
  if (FormOf(nest) != Form::kGemm || !context.options.size_variants ||
      context.options.gemm != ForcedGemm::kAuto ||
      CanPack(nest, Role::kA, buffers, context) ||
      CanPack(nest, Role::kB, buffers, context))
    return std::nullopt;
  const GemmShape shape = ShapeOf(nest, AssignAxes(nest, context));
  for (const Expr& rows : {shape.m, shape.n}) {
    SizeBindings ones;
    rows.ForEachLeaf([&](const Atom& leaf) { ones[leaf.name] = 1; });
    // Sequences may be of one token, but pictures are not of one pixel.
    if (!ones.empty() && rows.Complexity() <= 2 && rows.Evaluate(ones) == 1)
      return rows;
  }
  return std::nullopt;
}

// Returns the most `rows` that `thin` is to serve, and moves the hints for more
// beyond those.
int64_t SplitOffThin(const Nest& thin, const Expr& rows,
                     ScheduleContext& many) {
  const int64_t most = many.gemm_rules->most_thin_rows(
      thin.body[YieldedBy(thin, Role::kB)].type);
  if (many.Hint(rows) <= most) {
    rows.ForEachLeaf([&](const Atom& leaf) {
      many.options.size_hints[leaf.name] = 2 * most;
    });
  }
  return most;
}

}  // namespace

bool MayHaveVariants(const Nest& nest) {
  return !std::ranges::all_of(nest.loops.extents, &Expr::is_constant);
}

std::vector<Variant> VaryBySize(std::vector<Variant> variants) {
  std::vector<Variant> varied;
  for (Variant& general : variants) {
    const Piece& piece = general.pieces[0];
    if (!general.context.options.size_variants || !piece.is_fused() ||
        !MayHaveVariants(piece.nest) ||
        FormOf(piece.nest) == Form::kMixedOrder) {
      varied.push_back(std::move(general));
      continue;
    }
    for (SizeCase& chosen :
         VariantChooser(piece.nest, general.context).Choose()) {
      Variant& variant = varied.emplace_back(general);
      variant.when = std::move(chosen.when);
      variant.context.options.size_hints = std::move(chosen.hints);
    }
  }
  return varied;
}

std::vector<Variant> VaryGemms(std::vector<Variant> variants,
                               std::span<const Buffer> buffers) {
  std::vector<Variant> varied;
  for (Variant& many : variants) {
    const Nest& nest = many.pieces.back().nest;
    if (const auto rows = many.pieces.back().routine
                              ? std::nullopt
                              : RowsThatMayBeFew(nest, buffers, many.context)) {
      Variant& few = varied.emplace_back(many);
      rows->ForEachLeaf([&](const Atom& leaf) {
        few.context.options.size_hints[leaf.name] = 1;
      });
      const std::optional<Nest> thin = AsThin(nest, few.context);
      const int64_t most =
          thin ? SplitOffThin(*thin, *rows, many.context) : kFewRows;
      if (!thin) few.pieces = {NormalizeLoops(AsReduction(nest), few.context)};
      few.when = {{*rows, 0, most}};
      many.when = {{*rows, most + 1}};
    }
    varied.push_back(std::move(many));
  }
  return varied;
}

}  // namespace ferrite
