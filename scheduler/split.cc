#include "ferrite/scheduler/split.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/loop_normalization.h"
#include "ferrite/scheduler/lowering.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_builder.h"
#include "ferrite/scheduler/reductions.h"
#include "ferrite/scheduler/stages.h"
#include "ferrite/scheduler/strategy.h"

namespace ferrite {
namespace {

// Parts of the vector loop start at a multiple of this, and so stay aligned.
constexpr int64_t kPartAlignment = 128;

// More parts than this for each core would only lengthen the second kernel.
constexpr int64_t kMaxPartsPerCore = 16;

int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The reduced loops before `loop` become parallel, and `loop` is cut into runs
// of `length`.
struct Cut {
  int loop;
  Expr length;
};

Cut ChooseCut(const ArrangedNest& whole, int64_t count,
              const ScheduleContext& context) {
  const Loops& loops = whole.nest.loops;
  int loop = loops.parallel;
  while (loop + 1 < loops.size() && context.Hint(loops.extents[loop]) < count) {
    count = DivideUp(count, context.Hint(loops.extents[loop++]));
  }
  const Expr& extent = loops.extents[loop];
  const int64_t length = DivideUp(context.Hint(extent), count);
  const bool aligns = loop == whole.arrangement.vector_loop &&
                      (length > kPartAlignment || !extent.is_constant());
  const int64_t unit = aligns ? kPartAlignment : 1;
  // Far beyond its hint, a loop gets longer parts instead of more.
  const int64_t most = std::max(count, kMaxPartsPerCore * context.target.cores);
  return {loop,
          unit * Max(DivideUp(length, unit), CeilDiv(extent, unit * most))};
}

class Splitter {
 public:
  Splitter(const ArrangedNest& whole, Cut cut, NestProgram& program)
      : nest_(whole.nest),
        loops_(nest_.loops),
        row_wise_(loops_.is_reduced(whole.arrangement.vector_loop)),
        cut_(std::move(cut)),
        depends_(Dependences(nest_)),
        program_(program),
        grid_(loops_.extents.begin(), loops_.extents.begin() + cut_.loop) {
    grid_.push_back(CeilDiv(loops_.extents[cut_.loop], cut_.length));
    // The vector loop of a column-wise nest must stay the last parallel one.
    for (int i = 0; i <= cut_.loop; ++i) order_.push_back(i);
    if (!row_wise_) {
      std::ranges::rotate(order_, order_.begin() + loops_.parallel);
    }
  }

  ArrangedNest Parts() {
    Loops loops{loops_.extents, cut_.loop + 1};
    std::vector<Expr> point(grid_.size());
    loops.extents.insert(loops.extents.begin(), 0);
    for (int i = 0; i < loops.parallel; ++i) {
      loops.extents[i] = grid_[order_[i]];
      point[order_[i]] = Expr::Variable(i);
    }
    loops.extents[loops.parallel] = PartLength(point.back());

    std::vector<Expr> variables = point;
    variables.back() =
        (point.back() * cut_.length) + Expr::Variable(loops.parallel);
    for (int loop = cut_.loop + 1; loop < loops_.size(); ++loop) {
      variables.push_back(Expr::Variable(loop + 1));
    }
    NestBuilder builder(loops);
    builder.Append(nest_, variables, [&](int value, Instruction copy) {
      const bool waits = copy.opcode == Opcode::kResult ||
                         (copy.has_effect() && !IsSwept(value));
      return waits ? kNone : AddPart(builder, value, std::move(copy), point);
    });
    return {std::move(builder).Finish(nest_.nodes),
            {(row_wise_ ? loops.size() : loops.parallel) - 1, kNone}};
  }

  // Its loops are the grid of partial results, in the original order.
  Nest Total() const {
    const std::vector<Expr> point = LoopVariables(cut_.loop + 1);
    std::vector<Expr> variables = LoopVariables(loops_.parallel);
    variables.resize(loops_.size());
    NestBuilder builder({grid_, loops_.parallel});
    builder.Append(nest_, variables, [&](int value, Instruction copy) {
      if (copy.opcode == Opcode::kResult) {
        return Combine(builder, nest_.body[value].operands[0],
                       point)[copy.bits];
      }
      return copy.has_effect() && IsSwept(value) ? kNone
                                                 : builder.Add(std::move(copy));
    });
    return std::move(builder).Finish(nest_.nodes);
  }

 private:
  bool IsSwept(int value) const {
    return (depends_[value] & loops_.reduced_set()) != 0;
  }

  Expr PartLength(const Expr& part) const {
    const Expr& extent = loops_.extents[cut_.loop];
    if (ExactDiv(extent, cut_.length)) return cut_.length;
    return Min(cut_.length, extent - (part * cut_.length));
  }

  Expr Address(std::span<const Expr> point) const {
    return Dot(point, DenseStrides(grid_, order_));
  }

  // Copies an instruction, and stores the results if it is a reduction.
  int AddPart(NestBuilder& builder, int value, Instruction copy,
              std::span<const Expr> point) {
    const int added = builder.Add(std::move(copy));
    if (nest_.body[value].opcode != Opcode::kReduce) return added;
    for (int result : ResultsOf(builder, added)) {
      if (result == kNone) continue;
      const int buffer =
          program_.AddTemporary({builder[result].type, grid_}, order_);
      builder.Store(buffer, Address(point), result);
      partials_[value].push_back(buffer);
    }
    return added;
  }

  Results Combine(NestBuilder& builder, int reduction,
                  std::span<const Expr> point) const {
    Results part = {kNone, kNone};
    const std::vector<int>& buffers = partials_.at(reduction);
    for (int i = 0; i < std::ssize(buffers); ++i) {
      part[i] = builder.Load(program_.buffers[buffers[i]].type.dtype,
                             buffers[i], Address(point));
    }
    const std::span<const Expr> extents = loops_.extents;
    return ReduceParts(
        builder, nest_.body[reduction].combiner, part,
        PartLength(point.back()) * Product(extents.subspan(cut_.loop + 1)),
        Product(extents.subspan(loops_.parallel)));
  }

  const Nest& nest_;
  const Loops& loops_;
  const bool row_wise_;
  const Cut cut_;
  const std::vector<LoopSet> depends_;
  NestProgram& program_;
  // The partial results form a tensor of shape `grid_`, laid out in `order_`,
  // which is also the order of the first nest's parallel loops.
  Shape grid_;
  std::vector<int> order_;
  absl::flat_hash_map<int, std::vector<int>> partials_;  // by reduction
};

// Returns a nest that ends after the first sweep of `nest`, and one that does
// the rest, reading that sweep's results from temporaries.
std::array<Nest, 2> SeparateFirstSweep(const Nest& nest, NestProgram& program) {
  const std::vector<int> needed = SweepsNeeded(nest);
  const Shape rows = ExtentsOf(nest.loops, ~nest.loops.reduced_set());
  const Expr row = Dot(LoopVariables(nest.loops.parallel), DenseStrides(rows));
  std::vector<int> homes(nest.body.size(), kNone);

  Loops loops = nest.loops;
  const bool still_reduces = std::ranges::any_of(
      std::views::iota(size_t{0}, needed.size()), [&](size_t value) {
        return nest.body[value].opcode == Opcode::kReduce && needed[value] > 1;
      });
  if (!still_reduces) loops.parallel = loops.size();
  NestBuilder builder(loops);
  builder.Append(nest, {}, [&](int value, Instruction copy) {
    if (needed[value] > 1) return builder.Add(std::move(copy));
    if (copy.has_effect()) return kNone;
    // Results ignore this stand-in, but Append drops the users of kNone.
    if (copy.opcode == Opcode::kReduce) return copy.operands[0];
    if (copy.opcode != Opcode::kResult) return builder.Add(std::move(copy));
    homes[value] = program.AddTemporary({copy.type, rows});
    return builder.Load(copy.type, homes[value], row);
  });
  Nest rest = std::move(builder).Finish(nest.nodes);

  const std::vector<int> read = BuffersOf(rest, Opcode::kLoad);
  NestBuilder first(nest.loops);
  first.Append(nest, {}, [&](int value, Instruction copy) {
    if (needed[value] > 1) return kNone;
    const int added = first.Add(std::move(copy));
    if (std::ranges::binary_search(read, homes[value])) {
      first.Store(homes[value], row, added);
    }
    return added;
  });
  return {std::move(first).Finish(nest.nodes), std::move(rest)};
}

}  // namespace

std::vector<ArrangedNest> ArrangeAndSplit(const Nest& nest,
                                          NestProgram& program,
                                          const ScheduleContext& context) {
  ArrangedNest whole = Arrange(nest, context);
  const int64_t count = DesiredSplit(whole, context);
  if (count == 1) return {std::move(whole)};
  if (CountSweeps(nest) <= 1) {
    Splitter splitter(whole, ChooseCut(whole, count, context), program);
    ArrangedNest parts = splitter.Parts();
    return {std::move(parts),
            Arrange(NormalizeLoops(splitter.Total(), context), context)};
  }
  std::vector<ArrangedNest> pieces;
  for (Nest& half : SeparateFirstSweep(nest, program)) {
    std::ranges::move(ArrangeAndSplit(NormalizeLoops(std::move(half), context),
                                      program, context),
                      std::back_inserter(pieces));
  }
  return pieces;
}

}  // namespace ferrite
