// Pointwise operations on all types, from the primitives that exist for some.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_ARITHMETIC_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_ARITHMETIC_H_

#include <cstdint>
#include <span>
#include <vector>

#include "ferrite/codegen_cpu/prebuilt/routine_builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu::prebuilt {

// A value of a routine. An integer of under 32 bits may be held as an i32.
struct Typed {
  int value = kNone;
  DType type = DType::kF32;
  DType held = type;
};

class Arithmetic {
 public:
  explicit Arithmetic(RoutineBuilder& builder) : builder_(builder) {}

  Typed Constant(uint64_t bits, DType type);
  Typed Number(Scalar number, DType type) {
    return Constant(Encode(number, type), type);
  }

  // The result is held as `type`.
  Typed Convert(Typed x, DType type);
  // The value as its own type is held; and as a buffer holds it.
  int Exactly(Typed x) { return Convert(x, x.type).value; }
  int AsStored(Typed x);
  // The reverse of that.
  Typed FromStored(int value, DType type);

  // `type` is the result's.
  Typed Apply(PointwiseOp op, DType type, std::span<const Typed> operands);
  Typed Apply(PointwiseOp op, Typed a, Typed b);
  // See IsClamp in ../choices.h.
  Typed Clamp(PointwiseOp op, Typed x, Typed bound);
  Typed Select(Typed condition, Typed yes, Typed no);

  std::vector<Typed> Call(const ScalarFunction& function,
                          std::vector<Typed> arguments);

 private:
  RoutineBuilder& builder_;
};

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_ARITHMETIC_H_
