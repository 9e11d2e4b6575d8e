// The scheduler's result: buffers, kernels, and the steps that launch them.

#ifndef FERRITE_SCHEDULER_PLAN_H_
#define FERRITE_SCHEDULER_PLAN_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// The workspace and each constant must start at a multiple of this many bytes;
// every temporary then does. Inputs and outputs need only their element's
// alignment.
inline constexpr int kBufferAlignment = 256;

struct Buffer {
  enum class Kind : uint8_t { kInput, kOutput, kConstant, kTemporary };

  Kind kind = Kind::kTemporary;
  std::string name;  // a user's text
  TensorType type;
  std::vector<Expr> strides;           // in elements
  std::shared_ptr<const Tensor> data;  // of a constant
  Expr offset;  // of a temporary: in bytes, from the start of the workspace
};

// Where a value of Plan::graph lies in memory.
struct Placement {
  Value value;
  int buffer = 0;             // a position in Plan::buffers
  std::vector<Expr> strides;  // not the buffer's own, after an update in place
};

// One launch.
struct Step {
  int kernel = 0;            // a position in Plan::kernels
  std::vector<int> buffers;  // for each argument, a position in Plan::buffers
  std::vector<Expr> sizes;   // the values of the kernel's s0, s1, ...

  // The nodes of Plan::graph that it computes, ascending. A cheap node may be
  // computed by several steps, and both steps of a split list the same ones.
  std::vector<int> nodes;
  // The values that are whole in memory once it has run.
  std::vector<Placement> results;
  // The operators that were fused here, each once and in program order.
  std::vector<std::string> operators;
  // The memory traffic that no schedule of this kernel could avoid, and the
  // number of arithmetic operations.
  Expr bytes;
  Expr operations;
};

// Why two steps that share data are not one.
struct Refusal {
  int first = 0;  // positions in Plan::steps
  int second = 0;
  std::string reason;
};

struct Plan {
  std::string name;                    // the graph's
  std::shared_ptr<const Graph> graph;  // as the graph passes left it
  Target target;
  std::vector<std::string> sizes;         // as in the graph
  std::vector<Requirement> requirements;  // to be checked before any step

  // The graph's inputs in order, then its outputs in order, then the rest.
  std::vector<Buffer> buffers;
  Expr workspace_bytes;

  std::vector<Kernel> kernels;  // all different
  std::vector<Step> steps;      // in launch order
  std::vector<Refusal> refusals;
};

// A few lines on each step, then the refusals.
std::string Summarize(const Plan& plan);

// The summary, followed by a listing of each kernel.
std::string ToString(const Plan& plan);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_H_
