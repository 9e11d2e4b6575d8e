// Turns the buffers and the sizes that a kernel's code names into its
// arguments.
//
//   load b7[i0*m + i1]  over [n // 2, m]
//
// becomes, with a step that passes the buffer b7 and the sizes n // 2 and m,
//
//   load b0[i0*s1 + i1]  over [s0, s1]

#ifndef FERRITE_SCHEDULER_KERNEL_BINDING_H_
#define FERRITE_SCHEDULER_KERNEL_BINDING_H_

#include <cstdint>
#include <optional>
#include <span>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// A kernel, and the step that launches it.
struct Launch {
  std::optional<Kernel> kernel;  // a call has none
  Step step;
  Expr exceeds_32_bits;  // from Exceeds32Bits
};

class Binder {
 public:
  // Fills in `kernel` and `step`, which must outlive it.
  Binder(KernelSignature& kernel, Step& step) : kernel_(kernel), step_(step) {}

  // Gives the kernel 32-bit indices, for the sizes at which those will do.
  // `exceeds` is from Exceeds32Bits.
  void ChooseIndexType(const Expr& exceeds, const Target& target);

  // Replaces the parts of `expr` that depend on sizes alone by arguments, which
  // the host evaluates once.
  Expr Bind(const Expr& expr);
  void Bind(Code& code);

  // The argument for `value`, which is never negative, or its position.
  Expr AsArgument(const Expr& value) { return SizeArgument(PositionOf(value)); }
  int PositionOf(const Expr& value);

 private:
  Expr BindStore(const Expr& index);
  void BindBuffer(Statement& access);

  KernelSignature& kernel_;
  Step& step_;
};

// 1 at the sizes for which an index or a counter of `nest` may need more than
// 32 bits; otherwise 0. Tiles may pass the end of each loop by its `overhang`.
Expr Exceeds32Bits(const Nest& nest, std::span<const int64_t> overhang,
                   std::span<const Buffer> buffers);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_BINDING_H_
