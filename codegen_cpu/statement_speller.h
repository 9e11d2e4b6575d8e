// Spells single statements of a kernel as calls into the support library.
//
// The text assumes these names in scope: the loop counters, sizes and buffers
// of codegen/spelling.h; `at`, the span of a vector loop; `scratch` and the
// arrays in it; `faults`; in a slot, `port`; and the bounds of the block, from
// BlockBegin.

#ifndef FERRITE_CODEGEN_CPU_STATEMENT_SPELLER_H_
#define FERRITE_CODEGEN_CPU_STATEMENT_SPELLER_H_

#include <string>

#include "ferrite/codegen_cpu/scratch.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/kernel.h"

namespace ferrite::cpu {

// The names of the bounds, within a block, of a parallel vector or cross loop.
std::string BlockBegin(int loop);
std::string BlockEnd(int loop);

class StatementSpeller {
 public:
  StatementSpeller(const Kernel& kernel, const Scratch& scratch)
      : kernel_(kernel), scratch_(scratch), ranges_(kernel.loops.ranges()) {}

  std::string Index(const Expr& index) const;

  // Statement `value`, as one line.
  std::string Spell(int value, bool in_vector_loop) const;

  // Declares the scratch array of `value`.
  std::string DeclareArray(int value) const;

  // Declares the accumulator of a kReduce or a kScan that combines lanes, or
  // resets that of any other at the span.
  std::string StartReduction(int value) const;

  // Puts the kResult `value` of the group that has just ended in its array.
  std::string SaveGroupResult(int value) const;

  // Put a value that is carried between stages in its array, and get it back.
  std::string Save(int value) const;
  std::string Restore(int value) const;

  // Fills the array of a transposed load, or empties that of a store.
  std::string Transpose(int value) const;

 private:
  std::string Value(int value) const;
  std::string Load(const Statement& load) const;
  std::string Store(const Statement& store) const;
  std::string StoreInterleaved(int value) const;
  std::string Update(const Statement& store) const;
  std::string Address(const Statement& access) const;
  std::string Condition(int mask) const;
  std::string LaneOffsets(const Statement& load) const;

  std::string WithinBlock(int loop) const;
  std::string LoadScratch(int value) const;
  std::string StoreScratch(int value, int stored) const;
  std::string ScratchAddress(int value) const;

  std::string Accumulator(int reduce) const;
  std::string Result(const Statement& result) const;

  const Kernel& kernel_;
  const Scratch& scratch_;
  const Ranges ranges_;
};

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_STATEMENT_SPELLER_H_
