// Emits the statements that any code may have, as calls into the support
// library.
//
// The text assumes these names in scope: the loop counters, sizes and buffers
// of codegen/emit.h; `at`, the span of a vector loop; `faults`; and in a
// callback, `port`.

#ifndef FERRITE_CODEGEN_CPU_POINTWISE_EMITTER_H_
#define FERRITE_CODEGEN_CPU_POINTWISE_EMITTER_H_

#include <string>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu {

class PointwiseEmitter {
 public:
  // `code` must outlive the emitter.
  PointwiseEmitter(const Code& code, int lanes)
      : code_(code), lanes_(lanes), ranges_(code.loops.ranges()) {}

  // Statement `value`, as one line.
  std::string Line(int value, bool in_vector_loop) const;

  std::string Index(const Expr& index) const;

  // That of the first lane, without an offset that varies.
  std::string Address(const Statement& access) const;

  // A mask that is the same in all lanes, as a bool. One that only bounds
  // indices needs no other statement.
  std::string Condition(int mask) const;

 private:
  bool Varies(int value) const {
    return value != kNone && code_.body[value].varies;
  }

  std::string Value(const Statement& statement) const;
  std::string Pointwise(const Statement& statement) const;
  std::string Load(const Statement& load) const;
  std::string Store(const Statement& store) const;
  std::string Update(const Statement& store) const;
  std::string LaneOffsets(const Statement& access) const;

  const Code& code_;
  const int lanes_;
  const Ranges ranges_;
};

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_POINTWISE_EMITTER_H_
