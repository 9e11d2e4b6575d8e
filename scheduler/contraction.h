// Nests that become templates: matrix products, convolutions and attention.
//
// Such a nest has a kDot in place of a reduction, and is otherwise ordinary, so
// pointwise work fuses around it by the usual rules. What each loop is to the
// template follows from what depends on it. A convolution needs no case of its
// own: its windows are only addresses of the left operand.

#ifndef FERRITE_SCHEDULER_CONTRACTION_H_
#define FERRITE_SCHEDULER_CONTRACTION_H_

#include <cstdint>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// The most that attention's features, or its columns, may number.
int64_t MostHeadSize(DType type, const Target& target);

// With no more rows than this, reading the other operand is all the work, and
// an ordinary reduction does that best.
inline constexpr int64_t kFewRows = 1;

// The position of the kDot, and in attention that of a kAttend.
int FindDot(const Nest& nest);
int FindAttend(const Nest& nest);
// The second kDot of a chain, or kNone.
int FindOtherDot(const Nest& nest);

// For each TemplateLoop, the nest's loops that make it up, outermost first.
using Roles = std::vector<std::vector<int>>;
Roles AssignRoles(const Nest& nest, const Target& target);

Expr ExtentOf(const Nest& nest, const std::vector<int>& loops);

// `nest` with one loop for each role.
Nest Flatten(const Nest& nest, const Roles& roles);

// For a product: its operands exchanged, and with them its rows and columns.
Nest Exchanged(Nest nest);

// False if a product is better off as an ordinary reduction.
bool WantsTemplate(const Nest& nest, const ScheduleContext& context);
Nest AsReduction(const Nest& nest);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_CONTRACTION_H_
