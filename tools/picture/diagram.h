// What a picture of a plan shows, with no geometry.

#ifndef FERRITE_TOOLS_PICTURE_DIAGRAM_H_
#define FERRITE_TOOLS_PICTURE_DIAGRAM_H_

#include <cstdint>
#include <string>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::picture {

// A tensor or an operation. Its texts may hold any bytes.
struct Box {
  enum class Kind : uint8_t {
    kInput,
    kConstant,
    kOutput,
    kPointwise,
    kReduction,
    kMovement,
  };

  Kind kind = Kind::kPointwise;
  std::string title;    // such as "y = softmax"
  std::string caption;  // its type
  // What it reads: earlier boxes of its group, and values from memory.
  std::vector<int> boxes;
  std::vector<Value> loads;
  std::vector<Value> stores;  // what it leaves in memory
};

// A kernel, or else a lone box for an input, a constant or an output.
struct Group {
  bool is_kernel() const { return !title.empty(); }

  std::string title;    // such as "kernel 2"
  std::string caption;  // its traffic
  std::vector<Box> boxes;
};

// Shows the steps that run at `sizes`. Each segment has inputs and outputs of
// its own, and its nodes are numbered on from those of the one before.
//
// Each group loads only what earlier ones store. A composite operator is one
// box in each kernel that has a part of it. Splats, broadcasts and reshapes are
// left out, unless they are stored. Steps that make one value between them, as
// the halves of a split reduction do, are one group.
std::vector<Group> MakeDiagram(const Plan& plan, const SizeBindings& sizes);

}  // namespace ferrite::picture

#endif  // FERRITE_TOOLS_PICTURE_DIAGRAM_H_
