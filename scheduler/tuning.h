// Choices that override the cost model for particular kernels, and their text,
// which runtime/tuning_file.h puts in a file:
//
//   ferrite-tuning 1
//   cuda-3f9a61c07be2d845 batch=1 looped=1  # softmax
//
// Every choice is right for every kernel and machine, so a stale file can only
// cost time.

#ifndef FERRITE_SCHEDULER_TUNING_H_
#define FERRITE_SCHEDULER_TUNING_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ferrite {

// All zeros leave the cost model's answer as it is.
struct Choice {
  friend bool operator==(const Choice&, const Choice&) = default;

  // Each of these scales a count by two to its power.
  int batch = 0;  // the vectors that a thread has in flight
  int block = 0;  // the threads of a GPU's block, or the points of a CPU's tile
  int parts = 0;  // the parts, cluster blocks or strips that share a reduction

  int looped = 0;  // 1: rows are not kept between sweeps
  int lanes = 0;   // 1: row-wise; 2: column-wise
  int alone = 0;   // 1: a GPU's blocks neither cooperate nor look back
};

// A field of Choice, and the values that it may have.
struct Knob {
  std::string_view name;
  int Choice::* field;
  int least;
  int most;
};

inline constexpr std::array<Knob, 6> kKnobs = {{
    {"batch", &Choice::batch, -2, 2},
    {"block", &Choice::block, -1, 1},
    {"parts", &Choice::parts, -2, 2},
    {"looped", &Choice::looped, 0, 1},
    {"lanes", &Choice::lanes, 0, 2},
    {"alone", &Choice::alone, 0, 1},
}};

// `count` times two to the `power`, but at least 1.
inline int64_t Scale(int64_t count, int power) {
  return std::max<int64_t>(power < 0 ? count >> -power : count << power, 1);
}

struct TunedKernel {
  friend bool operator==(const TunedKernel&, const TunedKernel&) = default;

  Choice choice;
  std::string label;  // for people
};

// By Step::tuning_key. kOtherKernels serves those that have no entry.
using Tuning = std::map<std::string, TunedKernel, std::less<>>;
inline constexpr std::string_view kOtherKernels = "*";

// The text of a tuning file, and back. An error names its line.
std::string PrintTuning(const Tuning& tuning);
absl::StatusOr<Tuning> ParseTuning(std::string_view text);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_TUNING_H_
