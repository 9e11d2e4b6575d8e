// Nests that become templates: GEMMs, convolutions and attention.
//
// Such a nest has a kDot in place of a reduction, and is otherwise ordinary, so
// pointwise work fuses around it by the usual rules. Which GemmLoop each of its
// loops belongs to follows from what depends on it. *Flattening* leaves one
// loop for each. So a convolution
//
//   loops [8, 56, 56, 64] reducing [3, 3, 32]
//
// becomes, with its windows as addresses of A,
//
//   loops [1, 25088, 64] reducing [288]

#ifndef FERRITE_SCHEDULER_GEMM_CONTRACTION_H_
#define FERRITE_SCHEDULER_GEMM_CONTRACTION_H_

#include <cstdint>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite {

// With no more rows than this, reading the other operand is all the work, and
// an ordinary reduction does that best.
inline constexpr int64_t kFewRows = 1;

// The position of the kDot, and in attention that of a kAttend.
int FindDot(const Nest& nest);
int FindAttend(const Nest& nest);
// The kRowSum of a thin GEMM, or kNone.
int FindRowSum(const Nest& nest);

// For attention: the value that says how many keys count, or kNone.
int FindKeyBound(const Nest& nest);

// The second kDot of a back-to-back or a thin GEMM, or kNone.
int FindOtherDot(const Nest& nest);

// True if it is of Form::kAttention, and has no softmax.
bool IsBackToBack(const Nest& nest);

// The second kWeightedSum of a back-to-back GEMM, or kNone.
int FindOtherSum(const Nest& nest);

// True if `nest` is two back-to-back GEMMs that one template can run, and that
// gain from it because they share a dot. The gradients of attention's keys and
// values are such.
bool IsPairOfSums(const Nest& nest, const ScheduleContext& context);

// For each GemmLoop, the nest's loops that make it up, outermost first.
using Axes = std::vector<std::vector<int>>;
Axes AssignAxes(const Nest& nest, const ScheduleContext& context);

Expr ExtentOf(const Nest& nest, const std::vector<int>& loops);

GemmShape ShapeOf(const Nest& nest, const Axes& axes);
GemmShape ShapeOf(const Nest& flattened);

// `nest` with one loop for each GemmLoop.
Nest Flatten(const Nest& nest, const Axes& axes);

// For a GEMM: A and B exchanged, and with them M and N.
Nest Exchanged(Nest nest);

// False if a GEMM is better off as an ordinary reduction.
bool WantsTemplate(const Nest& nest, const ScheduleContext& context);
Nest AsReduction(const Nest& nest);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_CONTRACTION_H_
