// A kernel as data: all that a code generator needs, and no source text.

#ifndef FERRITE_SCHEDULER_PLAN_KERNEL_H_
#define FERRITE_SCHEDULER_PLAN_KERNEL_H_

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite {

// One pass of a merge sort of the rows of 64-bit words. The first sorts runs of
// a fixed length, and each later one merges neighbouring runs. A run stays
// where it started, and only its least `count` words are kept up. Runs are
// sorted from the first argument, and merged from the one that is not written.
//
// Or, on a GPU, one pass of a radix sort. Its third argument is for tables. The
// first pass clears those, the second counts the values of all digits, and each
// later one moves the words from its first argument to its second, by one
// digit.
struct SortKernel : KernelSignature {
  enum class Pass : uint8_t {
    kSortRuns,
    kMergeRuns,
    kClearTables,
    kCountDigits,
    kDistribute,
  };
  static constexpr int kDigitBits = 8;
  // Its sizes.
  enum Size : uint8_t {
    kLength,  // of a row
    kCount,   // how many words of each row are wanted
    kRun,     // the length of the runs that it makes, or that it merges; or the
              // digit
    kToResult,  // 1 if it writes the second argument, 0 if the first
    kRows,
    kTiles,
    kSizeCount,
  };

  bool is_radix() const { return pass >= Pass::kClearTables; }

  Pass pass = Pass::kSortRuns;
  // A tile makes this many words: of one merged run, or of whole sorted ones.
  int64_t tile_words = 1;
  // The share of each of its threads, which is also the shortest run.
  int64_t thread_words = 1;
  // The key of a radix sort.
  int first_bit = 0;
  int digits = 0;
};

// Such as "merging runs".
std::string_view Name(SortKernel::Pass pass);

// Small independent kernels in one launch. Its tiles are those of its members,
// end to end, and its arguments are theirs in the same order. Its sizes are
// first the tile at which each member ends, and then the members' own.
struct HorizontalFusion : KernelSignature {
  // A kernel that runs `count` times, each with arguments of its own.
  struct Member {
    FusedKernel kernel;
    int count = 0;
  };

  int CountRuns() const {
    int runs = 0;
    for (const Member& member : members) runs += member.count;
    return runs;
  }

  std::vector<Member> members;  // all different
};

using Kernel = std::variant<FusedKernel, GemmKernel, ThinGemm, DepthwiseKernel,
                            WinogradKernel, AttentionKernel, BackToBackGemm,
                            LibraryGemm, SortKernel, HorizontalFusion>;

// `kernel` as a T, which is one of the kinds or a base of some; or else null.
template <typename T>
const T* As(const Kernel& kernel) {
  return std::visit(
      []<typename Kind>(const Kind& kind) -> const T* {
        if constexpr (std::derived_from<Kind, T>) return &kind;
        return nullptr;
      },
      kernel);
}

inline const KernelSignature& SignatureOf(const Kernel& kernel) {
  return *As<KernelSignature>(kernel);
}

// A listing that shows everything, so equal listings mean equal kernels.
std::string ToString(const Kernel& kernel);
std::string ToString(const FusedKernel& kernel);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_KERNEL_H_
