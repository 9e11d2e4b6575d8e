#include "ferrite/scheduler/launch/sort.h"

#include <cstdint>
#include <iterator>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite {
namespace {

// As sort_words requires.
constexpr int64_t kLongestRow = int64_t{1} << 32;

SizeRange LongerThan(const SortRows& sort, int64_t run) {
  return {sort.length, run + 1};
}

Expr Exceeds(const SortRows& sort, int64_t run) {
  return Ranges().Simplify(Indicator({{LongerThan(sort, run)}}));
}

// The power of two that holds a short row, so that a tile can take several.
Expr FirstRun(const SortRows& sort, const KernelRules& rules) {
  Expr run = rules.sort_thread_words;
  for (int64_t half = rules.sort_thread_words; half < rules.sort_tile_words;
       half *= 2)
    run += half * Exceeds(sort, half);
  return run;
}

struct Pass {
  SortKernel::Pass kind;
  Expr run;
  Expr tiles;
  Expr words;  // that it reads in each row
  std::vector<SizeRange> when;
};

Launch LaunchOf(const Pass& pass, const SortRows& sort, int words, int result,
                const Expr& merges_left, const KernelRules& rules) {
  const Argument both = {.dtype = DType::kU64, .read = true, .written = true};
  const KernelSignature signature = {.arguments = {both, both},
                                     .size_count = SortKernel::kSizeCount,
                                     .tiles = SizeArgument(SortKernel::kTiles)};
  return {SortKernel{signature, pass.kind, rules.sort_tile_words,
                     rules.sort_thread_words},
          {.buffers = {words, result},
           .sizes = {sort.length, sort.count, pass.run, 1 - Mod(merges_left, 2),
                     sort.rows, pass.tiles},
           .when = pass.when,
           .bytes = 2 * ByteSize(DType::kU64) * sort.rows * pass.words,
           // A few comparisons for each word: enough to tell that it is worth
           // threads.
           .operations = 16 * sort.rows * pass.words}};
}

}  // namespace

std::vector<Launch> SortLaunches(const SortRows& sort, int words, int result,
                                 const KernelRules& rules) {
  const int64_t tile = rules.sort_tile_words;
  const Expr first_run = FirstRun(sort, rules);
  const Expr runs = sort.rows * CeilDiv(sort.length, tile);
  std::vector<Pass> passes = {{SortKernel::Pass::kSortRuns, first_run,
                               CeilDiv(runs * first_run, tile), sort.length}};
  Expr merges;
  for (int64_t run = tile; run < kLongestRow && Exceeds(sort, run) != 0;
       run *= 2) {
    const Expr pairs = CeilDiv(sort.length, 2 * run);
    const Expr kept = Min(sort.count, 2 * run);
    passes.push_back({SortKernel::Pass::kMergeRuns, run,
                      sort.rows * pairs * CeilDiv(kept, tile),
                      Min(pairs * kept, sort.length)});
    if (Exceeds(sort, run) != 1) passes.back().when = {LongerThan(sort, run)};
    merges += Exceeds(sort, run);
  }
  std::vector<Launch> launches;
  for (const Pass& pass : passes)
    launches.push_back(LaunchOf(pass, sort, words, result,
                                merges - std::ssize(launches), rules));
  return launches;
}

}  // namespace ferrite
