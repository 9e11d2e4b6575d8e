// What a caller can tell the scheduler. No option changes what a plan computes,
// beyond the order in which a reduction combines its inputs.

#ifndef FERRITE_SCHEDULER_OPTIONS_H_
#define FERRITE_SCHEDULER_OPTIONS_H_

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {

// The value assumed for a size that has no hint.
inline constexpr int64_t kDefaultSizeHint = 1024;

inline constexpr std::string_view kAllOperators = "all";

// Overrides for the cost model, so that small tests can reach every strategy.
// Each applies to the kernels for which it is legal.
enum class ForcedReduction : uint8_t {
  kAuto,
  kPersistent,
  kLooped,
  kSplit,
  kClustered,    // looped, with several GPU blocks to a row
  kCooperative,  // likewise, but they are no cluster
};
enum class ForcedLanes : uint8_t { kAuto, kRowWise, kColumnWise };

enum class ForcedGemm : uint8_t {
  kAuto,
  kTemplate,
  kReduction,
  kPipelined,  // a warp-specialised template
  kSplit,      // split-K, or flash-decoding
  kLibrary,
  kThin,
};

// Their names in a dump, in the same order. Random tests go through them all.
inline constexpr std::string_view kForcedReductionNames[] = {
    "auto", "persistent", "looped", "split", "clustered", "cooperative"};
inline constexpr std::string_view kForcedLanesNames[] = {"auto", "row-wise",
                                                         "column-wise"};
inline constexpr std::string_view kForcedGemmNames[] = {
    "auto", "template", "reduction", "pipelined", "split", "library", "thin"};

inline bool ForcesTemplate(ForcedGemm gemm) {
  return gemm != ForcedGemm::kAuto && gemm != ForcedGemm::kReduction;
}

struct ScheduleOptions {
  // Typical values of symbolic sizes. They steer choices; a plan is right for
  // every size.
  SizeBindings size_hints;
  // If false, each stored value gets a kernel of its own.
  bool fuse = true;
  // Operators, by their names in the text form, that share a kernel with no
  // other; or kAllOperators, for an unfused baseline.
  std::set<std::string, std::less<>> unfused_operators;
  // If false, there are no variants for sizes that are far from their hints.
  bool size_variants = true;
  // If false, small independent kernels are launched one by one.
  bool share_launches = true;
  // Departures from the cost model that timing has found to pay.
  Tuning tuning;
  ForcedReduction reduction = ForcedReduction::kAuto;
  ForcedLanes lanes = ForcedLanes::kAuto;
  ForcedGemm gemm = ForcedGemm::kAuto;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_OPTIONS_H_
