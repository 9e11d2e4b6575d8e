#include "ferrite/scheduler/rewrite/parts.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/partial_results.h"
#include "ferrite/scheduler/nest/reductions.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

// The partial results form a tensor of this shape.
Shape GridOf(const Loops& loops, const RowCut& cut) {
  Shape grid(loops.extents.begin(), loops.extents.begin() + cut.loop);
  grid.push_back(CeilDiv(loops.extents[cut.loop], cut.length));
  return grid;
}

// Their layout, which is also the order of the first nest's parallel loops. The
// vector loop of a column-wise nest must stay the last parallel one, and so
// must the rows of a mixed-order one.
std::vector<int> OrderOf(const Nest& whole, const RowCut& cut) {
  const Loops& loops = whole.loops;
  std::vector<int> order(cut.loop + 1);
  std::iota(order.begin(), order.end(), 0);
  if (cut.is_column_wise || FormOf(whole) == Form::kMixedOrder) {
    std::rotate(order.begin() + loops.parallel - 1,
                order.begin() + loops.parallel, order.end());
  }
  return order;
}

class Splitter {
 public:
  Splitter(const Nest& whole, RowCut cut, NestProgram& program)
      : nest_(whole),
        loops_(nest_.loops),
        cut_(std::move(cut)),
        depends_(Dependences(nest_)),
        grid_(GridOf(loops_, cut_)),
        order_(OrderOf(whole, cut_)),
        partials_(program, grid_, order_),
        carries_(program, grid_, order_) {}

  // Stores the totals of the kScan `scan` over each part. Carries() must have
  // been called for all earlier ones.
  ArrangedNest ScanTotals(int scan) {
    return OverParts([&](NestBuilder& builder, int value, Instruction copy) {
      if (value == scan)
        StorePartials(builder, scan, TotalsOfScan(builder, copy));
      return value >= scan || copy.has_effect()
                 ? kNone
                 : AddInPart(builder, value, std::move(copy));
    });
  }

  // Scans those totals.
  Nest Carries(int scan) {
    const Expr address = partials_.Address(LoopVariables(cut_.loop + 1));
    NestBuilder builder({grid_, loops_.parallel});
    carries_.Store(builder, scan,
                   builder.Scan(nest_.body[scan].combine,
                                partials_.Load(builder, scan, address)),
                   address);
    return std::move(builder).Finish(nest_.nodes);
  }

  ArrangedNest Parts() {
    return OverParts([&](NestBuilder& builder, int value, Instruction copy) {
      const bool ends_row = copy.opcode == Opcode::kResult || copy.has_effect();
      if (ends_row && !IsSwept(value)) return kNone;
      const bool reduces_row =
          copy.opcode == Opcode::kReduce && copy.scope == Scope::kRow;
      const int added = AddInPart(builder, value, std::move(copy));
      if (reduces_row) StorePartials(builder, value, ResultsOf(builder, added));
      return added;
    });
  }

  // Its loops are the grid of partial results, in the original order.
  Nest Total() const {
    const std::vector<Expr> point = LoopVariables(cut_.loop + 1);
    std::vector<Expr> variables = LoopVariables(loops_.parallel);
    variables.resize(loops_.size());
    NestBuilder builder({grid_, loops_.parallel});
    builder.Append(nest_, variables, [&](int value, Instruction copy) {
      const bool is_result = copy.opcode == Opcode::kResult;
      if ((is_result || copy.has_effect()) && IsSwept(value)) return kNone;
      if (!is_result) return builder.Add(std::move(copy));
      return Combine(builder, nest_.body[value].operands[0], point)[copy.bits];
    });
    return std::move(builder).Finish(nest_.nodes);
  }

 private:
  bool IsSwept(int value) const {
    return (depends_[value] & loops_.reduced_set()) != 0;
  }

  Expr PartLength(const Expr& part) const {
    return LengthOfRun(loops_.extents[cut_.loop], cut_.length, part);
  }

  // A part's place in the grid, from the variables of a nest over parts.
  std::vector<Expr> PartPoint() const {
    std::vector<Expr> point(grid_.size());
    for (int i = 0; i <= cut_.loop; ++i) point[order_[i]] = Expr::Variable(i);
    return point;
  }

  // The nest, as `rewrite` leaves it, with a row for each part.
  ArrangedNest OverParts(
      absl::FunctionRef<int(NestBuilder&, int value, Instruction)> rewrite) {
    const std::vector<Expr> point = PartPoint();
    Loops loops{loops_.extents, cut_.loop + 1};
    loops.extents.insert(loops.extents.begin(), 0);
    for (int i = 0; i < loops.parallel; ++i)
      loops.extents[i] = grid_[order_[i]];
    loops.extents[loops.parallel] = PartLength(point.back());

    std::vector<Expr> variables = point;
    variables.back() =
        (point.back() * cut_.length) + Expr::Variable(loops.parallel);
    for (int loop = cut_.loop + 1; loop < loops_.size(); ++loop) {
      variables.push_back(Expr::Variable(loop + 1));
    }
    NestBuilder builder(loops);
    builder.Append(nest_, variables, [&](int value, Instruction copy) {
      return rewrite(builder, value, std::move(copy));
    });
    return {std::move(builder).Finish(nest_.nodes),
            {(cut_.is_column_wise ? loops.parallel : loops.size()) - 1, kNone}};
  }

  // Copies an instruction. A prefix gets what the earlier parts carry in.
  int AddInPart(NestBuilder& builder, int value, Instruction copy) const {
    if (copy.opcode != Opcode::kPrefix) return builder.Add(std::move(copy));
    const Instruction scan = builder[copy.operands[0]];
    if (cut_.looks_back) {
      const int total =
          builder.Reduce(*AsCombiner(*scan.combine), scan.operands);
      return builder.Inline(*scan.combine, {builder.Result(total, kEarlierRows),
                                            builder.Add(std::move(copy))})[0];
    }
    std::vector<Expr> before = PartPoint();
    before.back() += -1;
    const int has_carry = builder.NonNegative(before.back());
    Operands arguments = carries_.Load(builder, nest_.body[value].operands[0],
                                       carries_.Address(before), has_carry);
    const Operands own = builder.Scan(scan.combine, scan.operands);
    arguments.insert(arguments.end(), own.begin(), own.end());
    const Operands whole = builder.Inline(*scan.combine, std::move(arguments));
    return builder.Apply(PointwiseOp::kSelect,
                         {has_carry, whole[copy.bits], own[copy.bits]});
  }

  void StorePartials(NestBuilder& builder, int value,
                     std::span<const int> results) {
    partials_.Store(builder, value, results, partials_.Address(PartPoint()));
  }

  Results Combine(NestBuilder& builder, int reduction,
                  std::span<const Expr> point) const {
    const Results part =
        partials_.LoadResults(builder, reduction, partials_.Address(point));
    const std::span<const Expr> extents = loops_.extents;
    return ReduceParts(
        builder, nest_.body[reduction].combiner, part,
        PartLength(point.back()) * Product(extents.subspan(cut_.loop + 1)),
        Product(extents.subspan(loops_.parallel)));
  }

  const Nest& nest_;
  const Loops& loops_;
  const RowCut cut_;
  const std::vector<LoopSet> depends_;
  const Shape grid_;
  const std::vector<int> order_;
  PartialResults partials_;
  PartialResults carries_;
};

}  // namespace

Pieces CutIntoParts(const Nest& whole, RowCut cut, NestProgram& program,
                    const ScheduleContext& context) {
  const bool looks_back = cut.looks_back;
  Splitter splitter(whole, std::move(cut), program);
  Pieces nests;
  const auto add = [&](Nest nest) {
    if (nest.body.empty()) return;
    nests.emplace_back(
        Arrange(NormalizeLoops(std::move(nest), context), context));
  };
  for (int value = 0; value < std::ssize(whole.body); ++value) {
    if (looks_back || whole.body[value].opcode != Opcode::kScan) continue;
    nests.emplace_back(splitter.ScanTotals(value));
    add(splitter.Carries(value));
  }
  nests.emplace_back(splitter.Parts());
  add(splitter.Total());
  return nests;
}

}  // namespace ferrite
