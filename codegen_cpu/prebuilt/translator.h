// Translates the statements that any code may have, case by case as
// ../pointwise_emitter.cc emits them.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_TRANSLATOR_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_TRANSLATOR_H_

#include <optional>
#include <vector>

#include "ferrite/codegen_cpu/prebuilt/arithmetic.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/codegen_cpu/prebuilt/routine_builder.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite::cpu::prebuilt {

// A statement's lane stride holds only within a vector. This is true if its
// index does something else from one vector to the next.
bool IsPiecewise(const Statement& statement, int vector_loop);

// `grid`, without lines if a lane stride would differ between them; and the
// most points of a block for it.
struct Blocking {
  Grid grid;
  int points = 0;
};
Blocking ChooseBlocking(const Code& code, Grid grid);

class Translator {
 public:
  // All must outlive it.
  Translator(const Code& code, const KernelSignature& kernel,
             RoutineBuilder& builder)
      : code_(code),
        kernel_(kernel),
        builder_(builder),
        arithmetic_(builder),
        values_(code.body.size()) {}

  Arithmetic& arithmetic() { return arithmetic_; }
  // What a statement has become.
  Typed& operator[](int statement) { return values_[statement]; }

  // A store goes around the caches where `streams` is not 0.
  void Translate(int statement, const Expr& streams = 0);

  // `first + point * stride`, and whether that is not negative. `first` is that
  // of each line, or else of each vector.
  Typed Iota(DType type, const Expr& first, const Expr& stride,
             bool by_vectors = false);
  Typed NonNegative(const Expr& first, const Expr& stride,
                    bool by_vectors = false);

 private:
  bool Varies(int statement) const {
    return statement != kNone && code_.body[statement].varies;
  }
  bool IsPiecewise(const Statement& statement) const {
    return prebuilt::IsPiecewise(statement, builder_.grid().vector_loop);
  }

  Typed Count(AccessPrimitive* primitive, DType type, const Expr& first,
              const Expr& stride, bool by_vectors);
  Typed Pointwise(const Statement& statement);
  Transfer Address(const Statement& access);
  AccessPattern PatternOf(const Statement& access) const;
  Typed Load(const Statement& load);
  void Store(const Statement& store, const Expr& streams);
  void Update(const Statement& store);
  void AddCheck(const Statement& check);

  const Code& code_;
  const KernelSignature& kernel_;
  RoutineBuilder& builder_;
  Arithmetic arithmetic_;
  std::vector<Typed> values_;
};

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_TRANSLATOR_H_
