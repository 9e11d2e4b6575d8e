#include "ferrite/tools/cli/hints.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/shape.h"
#include "ferrite/runtime/dump/kernel_graph.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"
#include "ferrite/tools/cli/command_line.h"

namespace ferrite::cli {
namespace {

using enum Hint::Kind;

// An access that moves less than this takes about as long as a launch.
constexpr double kLeastBytes = 64 << 10;

// A size that overflows gives 0, and so no hint.
std::vector<int64_t> Evaluate(std::span<const Expr> list,
                              const SizeBindings& sizes) {
  std::vector<int64_t> values;
  for (const Expr& expr : list) {
    values.push_back(expr.Evaluate(sizes).value_or(0));
  }
  return values;
}

// What one argument of a step holds.
struct Operand {
  bool Spans(int axis) const { return shape[axis] > 1 && strides[axis] > 0; }

  std::string name;  // in quotes
  std::string origin;
  TensorType type;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

Operand OperandOf(const Plan& plan, int step, int argument,
                  const SizeBindings& sizes) {
  const int id = plan.steps[step].buffers[argument];
  const Buffer& buffer = plan.buffers[id];
  Operand operand = {
      .name = buffer.name.empty() ? "a temporary" : Quote(buffer.name),
      .origin = buffer.kind == Buffer::Kind::kInput      ? "an input"
                : buffer.kind == Buffer::Kind::kConstant ? "a constant"
                                                         : "unfinished",
      .type = buffer.type,
      .strides = Evaluate(buffer.strides, sizes)};
  // After an update in place, a buffer holds the last value put there.
  const Segment& segment = plan.SegmentOf(step);
  for (int writer = segment.first; writer <= step; ++writer) {
    for (const Placement& result : plan.steps[writer].results) {
      if (result.buffer != id || !plan.steps[writer].RunsAt(sizes)) continue;
      operand = {.name = Quote(NameOf(plan, writer, result)),
                 .origin = absl::StrCat("written by step ", writer),
                 .type = segment.graph->type(result.value),
                 .strides = Evaluate(result.strides, sizes)};
    }
  }
  operand.shape = Evaluate(operand.type.shape, sizes);
  return operand;
}

// True if two 4-D tensors disagree on which of some two axes is outer.
bool Disagree(const Operand& a, const Operand& b) {
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      if (a.Spans(i) && a.Spans(j) && b.Spans(i) && b.Spans(j) &&
          a.strides[i] > a.strides[j] && b.strides[i] < b.strides[j]) {
        return true;
      }
    }
  }
  return false;
}

// A load or store whose address does not come from data.
struct Access {
  bool IsContiguousAlong(int loop) const { return strides[loop] == 1; }

  int argument = 0;
  bool transposed = false;
  double bytes = 0;
  // For each loop, the distance in elements between its first two points.
  std::vector<int64_t> strides;
};

class StepInspector {
 public:
  StepInspector(const Plan& plan, int step, const SizeBindings& sizes,
                std::vector<Hint>& hints)
      : plan_(plan),
        step_(step),
        kernel_(std::get<FusedKernel>(plan.kernels[plan.steps[step].kernel])),
        hints_(hints) {
    for (const int64_t size : Evaluate(plan.steps[step].sizes, sizes)) {
      arguments_.emplace(SizeArgumentName(arguments_.size()), size);
    }
    for (int i = 0; i < std::ssize(kernel_.arguments); ++i) {
      operands_.push_back(OperandOf(plan, step, i, sizes));
    }
    for (const Statement& statement : kernel_.body) {
      if (statement.is_access() && statement.offset == kNone) {
        accesses_.push_back(AccessOf(statement));
      }
    }
  }

  void Inspect() {
    CheckVectors();
    if (kernel_.loops.has_reduced()) CheckReduction();
    CheckMixedLayouts();
  }

 private:
  // Its value where every loop is at 0, except that `loop` is at 1.
  int64_t At(const Expr& expr, int loop = kNone) const {
    std::vector<Expr> point(kernel_.loops.size());
    if (loop != kNone) point[loop] = 1;
    return expr.Substitute(point).Evaluate(arguments_).value_or(0);
  }

  Access AccessOf(const Statement& statement) const {
    Access access = {.argument = statement.buffer,
                     .transposed = statement.transposed,
                     .bytes = static_cast<double>(ByteSize(statement.type))};
    for (int loop = 0; loop < kernel_.loops.size(); ++loop) {
      const Expr& index = statement.index;
      access.strides.push_back(std::abs(At(index, loop) - At(index)));
      if (index.HasVariable(loop)) {
        access.bytes *= At(kernel_.loops.extents[loop]);
      }
    }
    return access;
  }

  // The tensors that have a large access for which `select` is true.
  std::string Names(absl::FunctionRef<bool(const Access&)> select) const {
    std::vector<std::string> names;
    for (const Access& access : accesses_) {
      const std::string& name = operands_[access.argument].name;
      if (access.bytes >= kLeastBytes && select(access) &&
          std::ranges::count(names, name) == 0) {
        names.push_back(name);
      }
    }
    return absl::StrJoin(names, ", ");
  }

  void Add(Hint::Kind kind, const auto&... parts) {
    hints_.push_back({kind, step_, absl::StrCat(parts...)});
  }

  bool IsAcrossVectors(const Access& access) const {
    return access.strides[kernel_.tiling().vector_loop] > 1;
  }

  void CheckVectors() {
    const std::string transposed =
        Names([](const Access& access) { return access.transposed; });
    if (!transposed.empty()) {
      Add(kCompetingLayouts, "transposes ", transposed,
          " in tiles, because its tensors are not all contiguous along one "
          "axis; one layout for all would save that");
    }
    const auto is_strided = [&](const Access& access) {
      return IsAcrossVectors(access) && !access.transposed;
    };
    const auto wants_another_axis = [&](const Access& access) {
      const int cross = kernel_.tiling().cross_loop;
      return is_strided(access) && cross != kNone &&
             !access.IsContiguousAlong(cross) &&
             std::ranges::count(access.strides, 1) > 0;
    };
    if (const std::string names = Names(wants_another_axis); !names.empty()) {
      Add(kTooManyLayouts, "reaches ", names,
          " one element at a time, because its tensors are contiguous along "
          "more axes than a tile has; give two of them one layout");
    }
    const std::string others = Names([&](const Access& access) {
      return is_strided(access) && !wants_another_axis(access);
    });
    if (!others.empty()) {
      Add(kStridedAccess, "reaches ", others,
          " with a stride, so a vector takes several accesses");
    }
  }

  void CheckReduction() {
    const Loops& loops = kernel_.loops;
    const auto reduced_strides = [&](const Access& access) {
      return std::span(access.strides).subspan(loops.parallel);
    };
    const auto is_swept = [&](const Access& access) {
      return kernel_.arguments[access.argument].read &&
             std::ranges::max(reduced_strides(access)) > 0;
    };
    const std::string strided = Names([&](const Access& access) {
      return is_swept(access) &&
             std::ranges::count(reduced_strides(access), 1) == 0;
    });
    if (!strided.empty()) {
      Add(kStridedReduction, "reduces ", strided,
          " along axes that are not contiguous, so each row is spread over "
          "many cache lines");
    }

    const auto axes = std::span(loops.extents).subspan(loops.parallel);
    const Expr row = Product(axes);
    const auto symbolic_axes =
        std::ranges::count_if(axes, [&](const Expr& extent) {
          return plan_.steps[step_].InGraphSizes(extent).HasSymbols();
        });
    const auto sweeps = std::ranges::count_if(kernel_.stages, &Stage::sweep);
    const bool would_fit =
        At(row) <= plan_.target.on_chip_bytes / ByteSize(DType::kF64);
    const std::string swept = Names(is_swept);
    if (sweeps > 1 && symbolic_axes > 1 && would_fit && kernel_.is_row_wise() &&
        !swept.empty()) {
      Add(kSymbolicRow, "sweeps the rows of ", swept, " ", sweeps,
          " times; rows with several symbolic axes cannot stay close between "
          "sweeps");
    }
  }

  void CheckMixedLayouts() {
    // One in and one out is a conversion. And if vectors are contiguous in
    // every tensor, a view in the graph makes up for the difference.
    if (operands_.size() <= 2 ||
        std::ranges::none_of(accesses_, [&](const Access& access) {
          return IsAcrossVectors(access);
        })) {
      return;
    }
    std::vector<Operand> images = operands_;
    std::erase_if(images, [](const Operand& operand) {
      return operand.shape.size() != 4 ||
             std::ranges::count(operand.shape, 1) >= 3;
    });
    std::string list;
    bool mixed = false;
    for (const Operand& image : images) {
      mixed |= std::ranges::any_of(
          images, [&](const Operand& other) { return Disagree(image, other); });
      absl::StrAppend(&list, "\n  ", image.name, ": ",
                      Printable(ToString(image.type)), " order [",
                      absl::StrJoin(AxisOrder(image.strides), ", "), "], ",
                      image.origin);
    }
    if (mixed) Add(kMixedLayouts, "mixes the layouts of 4-D tensors:", list);
  }

  const Plan& plan_;
  int step_;
  const FusedKernel& kernel_;
  std::vector<Hint>& hints_;
  SizeBindings arguments_;  // the kernel's s0, s1, ...
  std::vector<Operand> operands_;
  std::vector<Access> accesses_;
};

}  // namespace

std::vector<Hint> FindHints(const Plan& plan, const SizeBindings& sizes) {
  std::vector<Hint> hints;
  for (int step = 0; step < std::ssize(plan.steps); ++step) {
    if (plan.steps[step].kernel == kNone || !plan.steps[step].RunsAt(sizes))
      continue;
    if (As<FusedKernel>(plan.kernels[plan.steps[step].kernel]) == nullptr)
      continue;
    StepInspector(plan, step, sizes, hints).Inspect();
  }
  return hints;
}

std::string ToString(const Hint& hint) {
  return absl::StrCat(hint.kind == kMixedLayouts ? "warning" : "hint",
                      ": step ", hint.step, " ", hint.text, "\n");
}

}  // namespace ferrite::cli
