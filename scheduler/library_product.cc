#include "ferrite/scheduler/library_product.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/gpu_template_tiling.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/slots.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// The library's speed over a template's. It has tensor cores for f64.
constexpr double kLead = 1.03;
constexpr double kLeadInF32 = 1.2;
constexpr double kLeadInF64 = 3;
constexpr double kLeadBeforeHopper = 1.3;
// What its calls cost beyond a launch.
constexpr double kCallMicroseconds = 5;

// The load that the slot yields, or its only store, if that is of the sums.
const Statement* AccessOf(const Kernel& kernel, SlotName name) {
  const Slot& slot = kernel.slots[name];
  if (name != kResult) return YieldedLoad(slot);
  const std::vector<Statement>& body = slot.code.body;
  const bool narrows =
      body.size() == 3 && body[1].opcode == Opcode::kPointwise &&
      body[1].op == PointwiseOp::kCast && body[1].type == OperandTypeOf(kernel);
  const Statement& store = body.back();
  return (body.size() == 2 || narrows) && body[0].opcode == Opcode::kGiven &&
                 store.opcode == Opcode::kStore &&
                 store.operands[0] == std::ssize(body) - 2
             ? &store
             : nullptr;
}

}  // namespace

bool SuitsLibrary(const Kernel& kernel, SlotName name) {
  const Statement* access = AccessOf(kernel, name);
  if (access == nullptr) return false;
  const Slot& slot = kernel.slots[name];
  const std::optional<Matrix> matrix = MatrixOf(slot, *access);
  // Lines may not overlap, and nothing may run backwards.
  return matrix && IsAffine(matrix->origin) &&
         Ranges().ProveNonNegative(matrix->pitch -
                                   slot.code.loops.extents.back()) &&
         Ranges().ProveNonNegative(Coefficient(matrix->origin, 0)) &&
         Ranges().ProveNonNegative(
             matrix->origin.Substitute(std::vector<Expr>(1)));
}

bool PrefersLibrary(const Kernel& kernel, const ScheduleContext& context) {
  const Target& target = context.target;
  const DType type = OperandTypeOf(kernel);
  const std::vector<Expr>& extents = kernel.loops.extents;
  if (!target.has_blas || kernel.form != Form::kProduct || !IsFloat(type) ||
      !Ranges().ProveLess(0, extents[kDepthLoop]))
    return false;
  double others = kCallMicroseconds;
  for (const SlotName name : {kLeft, kRight, kResult}) {
    const std::vector<Statement>& body = kernel.slots[name].code.body;
    if (name != kResult) {
      // A convolution's patches are not to be stored, and a check stays in its
      // slot.
      const Statement& yielded = body[body.back().operands[0]];
      const bool is_widened = yielded.opcode == Opcode::kPointwise &&
                              yielded.op == PointwiseOp::kCast &&
                              ByteSize(body[yielded.operands[0]].type) == 1;
      if (is_widened ||
          std::ranges::any_of(body, [](const Statement& statement) {
            return statement.mask != kNone ||
                   statement.opcode == Opcode::kCheck;
          }))
        return false;
    }
    if (SuitsLibrary(kernel, name)) continue;
    const DType staged = name == kResult ? AccumulatorType(type) : type;
    others += target.launch_microseconds +
              2 * ByteSize(staged) *
                  context.Count(kernel.slots[name].code.loops.extents) /
                  target.bytes_per_microsecond;
  }
  if (context.options.product != ForcedProduct::kAuto)
    return context.options.product == ForcedProduct::kLibrary;
  const double lead = type == DType::kF64               ? kLeadInF64
                      : type == DType::kF32             ? kLeadInF32
                      : target.compute_capability == 90 ? kLead
                                                        : kLeadBeforeHopper;
  // With few rows or columns, memory limits both alike.
  return std::min(context.Hint(extents[kRowLoop]),
                  context.Hint(extents[kColumnLoop])) >= 64 &&
         others < LeastGpuMicroseconds(kernel, context) * (1 - 1 / lead);
}

void UseLibrary(Kernel& kernel, Step& step) {
  Kernel library = {.routine = Routine::kLibraryProduct,
                    .loops = kernel.loops,
                    .form = kernel.form};
  step.sizes = kernel.loops.extents;
  for (const SlotName name : {kLeft, kRight, kResult}) {
    const Statement& access = *AccessOf(kernel, name);
    const auto [origin, pitch] =
        MatrixOf(kernel.slots[name], access).value_or(Matrix());
    step.buffers.push_back(access.buffer);
    step.sizes.insert(
        step.sizes.end(),
        {origin.Substitute(std::vector<Expr>(1)), Coefficient(origin, 0), pitch,
         kernel.slots[name].flipped ? 1 : 0});
    library.arguments.push_back(
        {access.type, name != kResult, name == kResult});
  }
  library.arguments.push_back({.dtype = DType::kU8, .written = true});
  library.size_count = static_cast<int>(step.sizes.size());
  library.tiling.tiles = 1;
  for (int loop = kBatchLoop; loop <= kDepthLoop; ++loop) {
    library.loops.extents[loop] = Expr::Symbol(SizeArgumentName(loop));
    if (loop != kDepthLoop)
      library.tiling.tiles =
          Min(library.tiling.tiles, library.loops.extents[loop]);
  }
  kernel = std::move(library);
}

}  // namespace ferrite
