// The launches of a sort: one that sorts runs of a fixed length, and one for
// each round of merges between neighbouring runs. A run stays where it started,
// and only its least `count` words are kept up.
//
// Both kernels take the buffers of the words and of the result, and the sizes
//
//   length     of a row
//   count      how many words are wanted
//   run        the length of the runs that it makes, or that it merges
//   to_result  1 if it writes the second buffer, 0 if the first
//   rows
//   tiles
//
// Runs are sorted from the first buffer, and merged from the one not written.
// A tile makes a fixed number of words of one merged run. On a CPU it sorts one
// run, and on a GPU as many as make up that number.

#ifndef FERRITE_SCHEDULER_SORT_STEPS_H_
#define FERRITE_SCHEDULER_SORT_STEPS_H_

#include <cstdint>
#include <vector>

#include "ferrite/scheduler/kernel_builder.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

inline constexpr int64_t kCpuSortTile = 1 << 15;
inline constexpr int64_t kGpuSortTile = 2048;
// Each thread of a GPU has this many words, which is also the shortest run.
inline constexpr int kGpuWordsPerThread = 8;

std::vector<Launch> SortLaunches(const SortRows& sort, int words, int result,
                                 Device device);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_SORT_STEPS_H_
