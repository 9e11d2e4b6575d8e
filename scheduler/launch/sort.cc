#include "ferrite/scheduler/launch/sort.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/rounding.h"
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

std::vector<Launch> MergeLaunches(const SortRows& sort, int words, int result,
                                  int64_t longest, const KernelRules& rules) {
  const int64_t tile = rules.sort_tile_words;
  const Expr first_run = FirstRun(sort, rules);
  const Expr runs = sort.rows * CeilDiv(sort.length, tile);
  std::vector<Pass> passes = {{SortKernel::Pass::kSortRuns, first_run,
                               CeilDiv(runs * first_run, tile), sort.length}};
  Expr merges;
  for (int64_t run = tile; run < longest && Exceeds(sort, run) != 0; run *= 2) {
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

std::vector<Launch> RadixLaunches(const SortRows& sort, int digits, int words,
                                  int result, NestProgram& program,
                                  const KernelRules& rules) {
  using enum SortKernel::Pass;
  constexpr int64_t kValues = 1 << SortKernel::kDigitBits;
  const int64_t tile = kValues * rules.radix_thread_words;
  const Expr tiles = sort.rows * CeilDiv(sort.length, tile);
  const int tables = program.AddTemporary(
      {DType::kU64, {1 + digits * (sort.rows + tiles), kValues}});
  std::vector<Launch> launches;
  const auto add = [&](SortKernel::Pass pass, int digit, int from, int to) {
    const bool reads = pass != kClearTables, moves = pass == kDistribute;
    const KernelSignature signature = {
        .arguments = {{.dtype = DType::kU64, .read = true},
                      {.dtype = DType::kU64, .written = true},
                      {.dtype = DType::kU64, .read = reads, .written = true}},
        .size_count = SortKernel::kSizeCount,
        .tiles = SizeArgument(SortKernel::kTiles)};
    const Expr moved = (int{reads} + int{moves}) * sort.rows * sort.length;
    launches.push_back(
        {SortKernel{signature, pass, tile, rules.radix_thread_words,
                    sort.key.first, digits},
         {.buffers = {from, to, tables},
          .sizes = {sort.length, sort.count, digit, 1, sort.rows, tiles},
          .bytes = ByteSize(DType::kU64) * moved,
          .operations = 2 * moved}});
  };
  add(kClearTables, 0, words, result);
  add(kCountDigits, 0, words, result);
  // The words go back and forth. An even number of sweeps needs a detour.
  const int other = digits % 2 == 0
                        ? program.AddTemporary(program.buffers[words].type)
                        : result;
  for (int digit = 0; digit < digits; ++digit) {
    const bool is_even = digit % 2 == 0;
    add(kDistribute, digit, is_even ? words : other,
        digit + 1 == digits ? result
        : is_even           ? other
                            : words);
  }
  return launches;
}

}  // namespace

std::vector<Launch> SortLaunches(const SortRows& sort, int words, int result,
                                 NestProgram& program,
                                 const KernelRules& rules) {
  if (rules.radix_thread_words == 0 || sort.count != sort.length)
    return MergeLaunches(sort, words, result, kLongestRow, rules);
  const int digits = DivideUp(std::max(sort.key.end - sort.key.first, 1),
                              SortKernel::kDigitBits);
  // A merge costs about what a digit does, and so does counting them.
  const int64_t longest = rules.sort_tile_words << digits;
  const Expr is_long = Exceeds(sort, longest);
  if (is_long == 0) return MergeLaunches(sort, words, result, longest, rules);
  std::vector<Launch> by_digits =
      RadixLaunches(sort, digits, words, result, program, rules);
  if (is_long == 1) return by_digits;
  std::vector<Launch> launches =
      MergeLaunches(sort, words, result, longest, rules);
  for (Launch& merge : launches)
    merge.step.when.push_back({sort.length, 0, longest});
  for (Launch& pass : by_digits) {
    pass.step.when = {LongerThan(sort, longest)};
    launches.push_back(std::move(pass));
  }
  return launches;
}

}  // namespace ferrite
