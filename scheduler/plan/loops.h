// An iteration space, which nests and kernels have alike.

#ifndef FERRITE_SCHEDULER_PLAN_LOOPS_H_
#define FERRITE_SCHEDULER_PLAN_LOOPS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"

namespace ferrite {

// A set of loops: bit i stands for loop i.
using LoopSet = uint64_t;

inline LoopSet Only(int loop) { return LoopSet{1} << loop; }

// An iteration space. Variable i runs over [0, extents[i]).
struct Loops {
  int size() const { return static_cast<int>(extents.size()); }
  bool has_reduced() const { return size() > parallel; }
  bool is_reduced(int loop) const { return loop >= parallel; }
  LoopSet reduced_set() const {
    return (LoopSet{1} << size()) - (LoopSet{1} << parallel);
  }
  bool has_strip() const { return strip_width > 0; }
  // The parallel loops that are shared out among tiles.
  int tiled() const { return parallel - has_strip(); }
  Ranges ranges() const { return Ranges(extents); }

  // Outermost first. A symbolic extent may turn out to be 0. The extent of the
  // first reduced loop may use parallel variables other than the vector loop's.
  std::vector<Expr> extents;
  // How many of the loops, from the first, are parallel. In a kernel, at
  // least one.
  int parallel = 0;
  // If not 0, the last parallel loop is a *strip*: a tile takes its rows one
  // after another, and its extent may use earlier variables. The only reduced
  // loop then has at most this many points.
  int64_t strip_width = 0;
};

// What is done besides reducing whole rows; never two of these. In all but the
// plain form, the last loop has a meaning, and must stay as it is.
enum class Form : uint8_t {
  kPlain,
  kScanning,
  kGrouped,     // some reduction has Scope::kGroup
  kMixedOrder,  // some has Scope::kColumn
  kOrdered,     // some store is Write::kInOrder
  // Only nests have these two. They become templates, and reduce nothing else.
  kGemm,       // it has a kDot, and its loops are free to move
  kAttention,  // it has a kAttend too, and its two reduced loops must stay
};

inline bool IsGemm(Form form) {
  return form == Form::kGemm || form == Form::kAttention;
}

// Such as "[4, 32] reducing [4096]".
std::string ToString(const Loops& loops);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_LOOPS_H_
