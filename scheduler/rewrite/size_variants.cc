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
#include "ferrite/scheduler/kernel/kernel_rules.h"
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
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite {
namespace {

constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

struct Band {
  int64_t least;
  int64_t most;
  int64_t typical = 0;
};
constexpr int64_t kTypicalBeyondBands = 2;  // times the end of the last

// Enough work to occupy any machine.
constexpr int64_t kBusyPoints = 1 << 25;
constexpr int64_t kBusyRowsPerCore = 4;
constexpr int64_t kLongRow = 1 << 22;
// With less, the number of launches counts for more than their tiling.
constexpr double kFewPoints = 1 << 19;

using Symbols = std::set<std::string>;

Symbols SymbolsOf(const Expr& expr) {
  Symbols symbols;
  expr.ForEachLeaf([&](const Atom& leaf) { symbols.insert(leaf.name); });
  return symbols;
}

struct SizeCase {
  std::vector<SizeRange> when;
  ScheduleContext context;  // to schedule it in
};

// What is best at some sizes.
struct Probe {
  ScheduleContext context;
  bool is_small = false;
  bool splits = false;
  Strategy strategy;
  // The bound of the rows that it stands for.
  std::optional<ScheduleContext::BoundedExtent> needs;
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
      for (const Band& band : Bands()) AddBand(band);
    }
    AssignStrategies();
    return Describe();
  }

 private:
  // The device's, of which the hinted one may be cut short. A row that is kept
  // on the chip takes the room of the longest in its band.
  std::vector<Band> Bands() const {
    const int64_t hint = context_.Hint(length_);
    const int64_t above = PowerAbove(hint);
    std::vector<Band> bands;
    int64_t least = 0;
    for (const auto [most, typical] : context_.kernel_rules->row_bands) {
      if (least > 0 && least <= hint && above < most &&
          !Suits(Try(Within({least, most})), Try(Within({least, above})))) {
        bands.push_back({least, above, hint});
        least = above + 1;
      }
      // Pointwise work can afford to assume aligned rows.
      bands.push_back(
          {least, most,
           nest_.loops.has_reduced() ? std::max(least, typical) : most});
      least = most + 1;
    }
    bands.push_back({least, kUnbounded, kTypicalBeyondBands * (least - 1)});
    return bands;
  }

  // With what the end of `band` says of the one symbolic extent of a row.
  ScheduleContext Within(const Band& band) const {
    ScheduleContext context = context_;
    std::vector<Expr> symbolic =
        ExtentsOf(nest_.loops, nest_.loops.reduced_set());
    int64_t longest = band.most;
    std::erase_if(symbolic, [&](const Expr& extent) {
      if (extent.is_constant()) longest /= context.Hint(extent);
      return extent.is_constant();
    });
    if (band.most != kUnbounded && symbolic.size() == 1 && longest > 0)
      context.bounded = {symbolic[0], longest};
    return context;
  }

  // Moves `symbols` by one factor, until `size` is at or just above `goal`.
  static ScheduleContext Reach(ScheduleContext context, const Symbols& symbols,
                               const Expr& size, int64_t goal) {
    SizeBindings& hints = context.options.size_hints;
    const ScheduleContext start = context;
    for (int power = -40; power <= 40 && !symbols.empty(); ++power) {
      for (const std::string& name : symbols) {
        hints[name] = static_cast<int64_t>(std::clamp(
            std::ldexp(start.Hint(Expr::Symbol(name)), power), 2.0, 0x1p40));
      }
      if (context.Hint(size) >= goal) break;
    }
    // One symbol can do better.
    if (symbols.size() == 1 && size == Expr::Symbol(*symbols.begin()))
      hints[*symbols.begin()] = goal;
    return context;
  }

  Probe Try(const ScheduleContext& context) const {
    const ArrangedNest arranged = Arrange(nest_, context);
    Probe probe = {context, context.Count(nest_.loops.extents) < kFewPoints,
                   DesiredSplit(arranged, context) > 1,
                   ChooseStrategy(arranged, context)};
    // Without a bound that it has no use for, it may serve other bands.
    if (probe.splits || !probe.strategy.persistent) probe.context.bounded = {};
    probe.needs = context.bounded;
    return probe;
  }

  Probe TryRows(const ScheduleContext& context, int64_t rows) const {
    return Try(Reach(context, row_symbols_, rows_, rows));
  }

  int64_t Rows(const Probe& probe) const { return probe.context.Hint(rows_); }

  // False if the kernel of `have` would be wrong for the rows of `want`.
  static bool HasRoom(const Probe& have, const Probe& want) {
    const auto &room = have.context.bounded, &need = want.needs;
    return !room || (need && need->longest <= room->longest);
  }

  bool Suits(const Probe& have, const Probe& want) const {
    return HasRoom(have, want) && have.splits == want.splits &&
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
    const ScheduleContext hinted = Within(band);
    const ScheduleContext typical =
        Reach(hinted, length_symbols_, length_, length);
    const auto first = std::ssize(cells_);
    if (has_hint) cells_.push_back({index, Try(hinted), true});
    if (!row_symbols_.empty()) {
      const ScheduleContext& base = has_hint ? hinted : typical;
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
      return std::tuple(!Suits(*have, want), !HasRoom(*have, want),
                        have->splits != want.splits,
                        std::abs(std::log2(have->context.Hint(length_)) -
                                 std::log2(want.context.Hint(length_))));
    };
    const auto best = std::ranges::min_element(strategies_, {}, distance);
    // Each costs compilation time. There is room for the hinted sizes, a split,
    // and many rows of each band.
    const bool is_full = strategies_.size() >= 2 + bands_.size();
    if (best != strategies_.end() &&
        (Suits(**best, want) || (is_full && HasRoom(**best, want)))) {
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
      ScheduleContext context = above.probe.context;
      context.bounded = above.probe.needs;
      const bool suits = Suits(strategy, TryRows(context, middle));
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
        variant.context = strategies_[chosen]->context;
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
      variant.context = std::move(chosen.context);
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
