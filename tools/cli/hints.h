// What in a graph's layouts or sizes is likely to slow its kernels down.

#ifndef FERRITE_TOOLS_CLI_HINTS_H_
#define FERRITE_TOOLS_CLI_HINTS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::cli {

struct Hint {
  enum class Kind : uint8_t {
    // A kernel's tensors are contiguous along two axes, so it transposes some.
    kCompetingLayouts,
    // Along three or more, and a tile has only two.
    kTooManyLayouts,
    // A vector's elements are far apart in a tensor for some other reason.
    kStridedAccess,
    // A reduction's axes are not contiguous in what it reduces.
    kStridedReduction,
    // Rows are read more than once, because they have several symbolic axes.
    kSymbolicRow,
    // A kernel mixes 4-D tensors such as NCHW and NHWC. This one is a warning,
    // since it is usually an oversight.
    kMixedLayouts,
  };

  Kind kind;
  int step;          // a position in Plan::steps
  std::string text;  // safe to show on a terminal
};

// For the steps that run, in order. `sizes` binds every size. Tensors that are
// too small to matter at those sizes give no hint, but may give the warning.
std::vector<Hint> FindHints(const Plan& plan, const SizeBindings& sizes);

// Such as "hint: step 2 transposes ...", with a newline.
std::string ToString(const Hint& hint);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_HINTS_H_
