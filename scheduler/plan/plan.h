// The scheduler's result: buffers, kernels, and the steps that launch them.

#ifndef FERRITE_SCHEDULER_PLAN_PLAN_H_
#define FERRITE_SCHEDULER_PLAN_PLAN_H_

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/plan/control.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// The workspace and each constant must start at a multiple of this many bytes;
// every temporary then does. Inputs and outputs need only their element's
// alignment.
inline constexpr int kBufferAlignment = 256;

// How a constant is laid out in panels, as gemm/packing.h describes them.
struct Packing {
  // Where the source has each element, by the loops of a GEMM. Each term has
  // one variable.
  Expr source_index;
  int64_t columns = 0;  // without those that fill the last panel
};

struct Buffer {
  enum class Kind : uint8_t { kInput, kOutput, kConstant, kTemporary };

  bool is_temporary() const { return kind == Kind::kTemporary; }

  Kind kind = Kind::kTemporary;
  std::string name;  // a user's text
  TensorType type;
  std::vector<Expr> strides;  // in elements
  // Of an output: the input whose elements it holds when a call begins. No step
  // uses that input's own buffer.
  int overwrites = kNone;
  // Of a constant: its elements, or what `packing` makes them of.
  std::shared_ptr<const Tensor> data;
  std::optional<Packing> packing;
  bool may_pack = true;  // false if some kernel needs the constant as it is
  Expr offset;  // of a temporary: in bytes, from the start of the workspace

  // Where a temporary or an output lies if its size is not known when a call
  // begins: a block of the context's own, which grows as the steps ask.
  int region = kNone;
};

// The number of real elements from a buffer's first to its last.
Expr SpanOf(const Buffer& buffer);

// Where a value of a segment's graph lies in memory.
struct Placement {
  Value value;
  int buffer = 0;             // a position in Plan::buffers
  std::vector<Expr> strides;  // not the buffer's own, after an update in place
};

// The condition `least <= size <= most`.
struct SizeRange {
  friend bool operator==(const SizeRange&, const SizeRange&) = default;

  bool has_upper_end() const { return most != SizeRange().most; }

  Expr size;
  int64_t least = 0;
  int64_t most = std::numeric_limits<int64_t>::max();
};

// 1 where all of `ranges` hold, and 0 elsewhere.
Expr Indicator(std::span<const SizeRange> ranges);

// Such as "m >= 65 and n <= 7".
std::string ToString(std::span<const SizeRange> ranges);

// A call to an outside function. The step's buffers are its operands and then
// its results, and all are row-major.
struct FunctionCall {
  std::string function;  // a user's text
  int operand_count = 0;
};

// One launch of a kernel, one call, or one step of control.
struct Step {
  bool RunsAt(const SizeBindings& values) const {
    return Indicator(when).Evaluate(values) == 1;
  }

  // `expr`, which is from its kernel, with the arguments filled in.
  Expr InGraphSizes(const Expr& expr) const;

  int kernel = 0;  // a position in Plan::kernels; kNone for the other two
  std::optional<FunctionCall> call;
  std::optional<Control> control;
  std::vector<int> buffers;  // for each argument, a position in Plan::buffers
  std::vector<Expr> sizes;   // the values of the kernel's s0, s1, ...
  // It is skipped unless all of these hold. Work whose best strategy depends on
  // the sizes has several variants, of which exactly one runs.
  std::vector<SizeRange> when;
  // Not 0 at the sizes for which its kernel must be run with i64 indices, and
  // not those of KernelSignature::index_type; otherwise 0.
  Expr needs_wide_indices;

  // The nodes of its segment's graph that it computes, ascending. A cheap node
  // may be computed by several steps, and both steps of a split list the same
  // ones.
  std::vector<int> nodes;
  // The values that are whole in memory once it has run.
  std::vector<Placement> results;
  // The operators that were fused here, each once and in program order.
  std::vector<std::string> operators;
  // For each of the kernel's checks, what its failure means, such as `index out
  // of range in embedding "tokens"`. These hold a user's text.
  std::vector<std::string> checks;
  // What ScheduleOptions::tuning calls its work, if that has any entry and the
  // step is a fused kernel. It does not depend on the machine or on size hints.
  std::string tuning_key;
  // The memory traffic that no schedule of this kernel could avoid, and the
  // number of arithmetic operations.
  Expr bytes;
  Expr operations;
  // At Plan::size_hints. Only a kernel has one.
  Cost cost = {.launches = 0};
};

// Why two steps that share data are not one.
struct Refusal {
  int first = 0;  // positions in Plan::steps
  int second = 0;
  std::string reason;
};

// Steps that run one after another, with no control between them.
struct Segment {
  std::shared_ptr<const Graph> graph;  // all that they compute
  std::vector<int>
      inputs;     // for each of its inputs, a position in Plan::buffers
  int first = 0;  // positions in Plan::steps
  int end = 0;
};

struct Plan {
  // Precondition: `step` is no step of control.
  const Segment& SegmentOf(int step) const;

  std::string name;                    // the graph's
  std::shared_ptr<const Graph> graph;  // as the graph passes left it
  Target target;
  std::vector<std::string> sizes;  // as in the graph
  // Those that steps define. Of two that are used together, the later is always
  // defined after the earlier.
  std::vector<std::string> data_sizes;
  SizeBindings size_hints;                // for both kinds
  std::vector<Requirement> requirements;  // to be checked before any step

  // The graph's inputs in order, then its outputs in order, then the rest.
  std::vector<Buffer> buffers;
  Expr workspace_bytes;
  int region_count = 0;

  std::vector<Kernel> kernels;    // all different
  std::vector<Step> steps;        // in launch order
  std::vector<Segment> segments;  // without control nodes, one with `graph`
  std::vector<Refusal> refusals;
  // A sentence on each attention that stores its scores, with the reason.
  std::vector<std::string> unfused_attention;
  std::vector<std::string> warnings;  // about the options
};

// How many kernels and calls run at these sizes, if every branch and body does
// once.
int CountSteps(const Plan& plan, const SizeBindings& sizes);

// A few lines on each step, then what was not fused, and the warnings.
std::string Summarize(const Plan& plan);

// The summary, followed by a listing of each kernel.
std::string ToString(const Plan& plan);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_PLAN_H_
