#include "ferrite/scheduler/rewrite/mixed_order.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/kernel/stages.h"
#include "ferrite/scheduler/kernel/strategy.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/partial_results.h"
#include "ferrite/scheduler/nest/reductions.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/rewrite/parts.h"

namespace ferrite {
namespace {

// For a mixed-order nest.
bool HasGroupsOfRows(const Nest& nest) { return nest.loops.parallel > 1; }

// The two loops of a mixed-order nest.
constexpr int kRows = 0;
constexpr int kColumns = 1;

class Stripper {
 public:
  Stripper(const Nest& nest, Expr height, NestProgram& program)
      : nest_(nest),
        rows_(nest.loops.extents[kRows]),
        columns_(nest.loops.extents[kColumns]),
        height_(std::move(height)),
        strips_(CeilDiv(rows_, height_)),
        depends_(Dependences(nest)),
        partials_(program, {strips_, columns_}) {}

  // Without the work for each column, and with the results of the columns
  // stored as those of the first strip.
  Nest RowWork() {
    NestBuilder builder(nest_.loops);
    builder.Append(nest_, {}, [&](int value, Instruction copy) {
      if (copy.has_effect() && IsForColumn(value)) return kNone;
      const int added = builder.Add(std::move(copy));
      if (builder[added].opcode != Opcode::kReduce ||
          builder[added].scope != Scope::kColumn)
        return added;
      partials_.Store(builder, value, ResultsOf(builder, added),
                      Expr::Variable(kColumns));
      return added;
    });
    return std::move(builder).Finish(nest_.nodes);
  }

  // Cuts the last parallel loop of `nest`, which comes from RowWork.
  ArrangedNest InStrips(const Nest& nest, int64_t width) const {
    const int loop = nest.loops.parallel - 1;
    const Expr strip = Expr::Variable(loop);
    Loops loops = {nest.loops.extents, nest.loops.parallel + 1, width};
    loops.extents[loop] = Height(strip);
    loops.extents.insert(loops.extents.begin() + loop, strips_);
    std::vector<Expr> variables = LoopVariables(loop);
    variables.push_back(strip * height_ + Expr::Variable(loop + 1));
    variables.push_back(Expr::Variable(loop + 2));

    const std::vector<bool> is_partial = FollowsColumns(nest);
    NestBuilder builder(loops);
    builder.Append(nest, variables, [&](int value, Instruction copy) {
      if (is_partial[value] && copy.is_access()) copy.index += strip * columns_;
      return builder.Add(std::move(copy));
    });
    return {std::move(builder).Finish(nest.nodes), {loops.size() - 1, kNone}};
  }

  Nest ColumnWork() const {
    const Expr column = Expr::Variable(0), strip = Expr::Variable(1);
    NestBuilder builder({{columns_, strips_}, 1});
    builder.Append(
        nest_, std::vector<Expr>{0, column}, [&](int value, Instruction copy) {
          if (copy.has_effect() && !IsForColumn(value)) return kNone;
          if (copy.opcode != Opcode::kResult || copy.scope != Scope::kColumn)
            return builder.Add(std::move(copy));
          const int reduction = nest_.body[value].operands[0];
          const Results part = partials_.LoadResults(builder, reduction,
                                                     strip * columns_ + column);
          return ReduceParts(builder, nest_.body[reduction].combiner, part,
                             Height(strip), rows_)[copy.bits];
        });
    return std::move(builder).Finish(nest_.nodes);
  }

 private:
  bool IsForColumn(int value) const {
    return (depends_[value] & Only(kRows)) == 0;
  }

  Expr Height(const Expr& strip) const {
    return LengthOfRun(rows_, height_, strip);
  }

  const Nest& nest_;
  const Expr rows_;
  const Expr columns_;
  const Expr height_;
  const Expr strips_;
  const std::vector<LoopSet> depends_;
  PartialResults partials_;
};

}  // namespace

absl::Status CheckStrips(const Nest& nest) {
  const std::vector<LoopSet> depends = Dependences(nest);
  const std::vector<bool> follows = FollowsColumns(nest);
  for (size_t value = 0; value < nest.body.size(); ++value) {
    const bool per_row = (depends[value] & Only(nest.loops.parallel - 1)) != 0;
    if (follows[value] && per_row) {
      return absl::FailedPreconditionError(
          "the results of columns are ready only after all rows");
    }
    // It would be made even if there were no rows.
    if (nest.body[value].opcode == Opcode::kCheck && !per_row &&
        !follows[value]) {
      return absl::FailedPreconditionError(
          "all rows share a check of an index or a divisor");
    }
  }
  if (CountSweeps(nest) > 1 && !nest.loops.extents.back().is_constant()) {
    return absl::FailedPreconditionError(
        "rows of unknown length cannot be swept twice within a strip");
  }
  return absl::OkStatus();
}

Pieces CutIntoStrips(const Nest& nest, NestProgram& program,
                     const ScheduleContext& context) {
  if (FormOf(nest) != Form::kMixedOrder) return {};
  if (HasGroupsOfRows(nest)) {
    ArrangedNest whole = {nest, {nest.loops.size() - 1, kNone}};
    whole.nest.loops.strip_width = nest.loops.extents.back().constant_term();
    return {std::move(whole)};
  }
  const Expr& columns = nest.loops.extents[kColumns];
  const StripShape shape = DesiredStrips(context.Hint(columns), context);
  Stripper stripper(nest,
                    Max(shape.least_height,
                        CeilDiv(nest.loops.extents[kRows], shape.most_strips)),
                    program);
  const ArrangedNest rows = {stripper.RowWork(), {kColumns}};
  Pieces pieces = {rows};
  int64_t width = columns.AsConstant().value_or(INT64_MAX);
  if (width > shape.width && CountSweeps(nest) == 1) {
    width = shape.width;
    pieces = CutIntoParts(rows.nest, {kColumns, width}, program, context);
  }
  pieces[0] = stripper.InStrips(pieces[0].nest, width);
  pieces.emplace_back(stripper.ColumnWork());
  return pieces;
}

}  // namespace ferrite
