// The steps that the host takes between kernels, in a plan whose graph has
// control nodes. Conditions and loop indices are data sizes here too.
//
//   h = for(h0, body=..., count=n, defines=t)
//
//   0: ...                  writes h0 to the buffer of h
//   1: set t = 0
//   2: go to 6 if n - t is 0
//   3: ...                  the body, which updates h in place
//   4: set t = t + 1
//   5: go to 2

#ifndef FERRITE_SCHEDULER_PLAN_CONTROL_H_
#define FERRITE_SCHEDULER_PLAN_CONTROL_H_

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// From the step's one buffer, which has an i64 for each. On a GPU it waits.
struct ReadSizes {
  std::vector<std::string> names;
};

// All at once.
struct SetSizes {
  std::vector<std::pair<std::string, Expr>> values;
};

struct CheckSizes {
  std::vector<Requirement> requirements;
};

// Makes the regions of some buffers large enough for so many bytes. A region
// that grows keeps its contents.
struct Reserve {
  std::vector<std::pair<int, Expr>> bytes;
};

// Goes on at the step `target`, unless an expression is other than 0.
struct Jump {
  int target = 0;
  Expr unless;
};

using Control = std::variant<ReadSizes, SetSizes, CheckSizes, Reserve, Jump>;

std::string ToString(const Control& control);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_CONTROL_H_
