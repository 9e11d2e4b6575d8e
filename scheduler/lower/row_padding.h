// A GPU's templates fetch a matrix at full speed only if its rows start at
// aligned addresses. So temporaries whose rows are as long as a side of a large
// GEMM get padding after each. They all get it, and stay aligned with each
// other.

#ifndef FERRITE_SCHEDULER_LOWER_ROW_PADDING_H_
#define FERRITE_SCHEDULER_LOWER_ROW_PADDING_H_

#include <span>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/nest/context.h"

namespace ferrite {

class RowPadding {
 public:
  RowPadding(const Graph& graph, const ScheduleContext& context);

  // `type` with its padding, if its axes lie in `order`.
  TensorType Pad(TensorType type, std::span<const int> order) const;

 private:
  std::vector<Expr> sides_;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_ROW_PADDING_H_
