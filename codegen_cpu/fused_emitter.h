// Emits the statements of a fused kernel, as calls into the support library.
//
// Beyond what pointwise_emitter.h lists, the text assumes these names in scope:
// `scratch` and the arrays in it, and the bounds of the block, from BlockBegin.

#ifndef FERRITE_CODEGEN_CPU_FUSED_EMITTER_H_
#define FERRITE_CODEGEN_CPU_FUSED_EMITTER_H_

#include <string>

#include "ferrite/codegen_cpu/pointwise_emitter.h"
#include "ferrite/codegen_cpu/scratch.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"

namespace ferrite::cpu {

// The names of the bounds, within a block, of a parallel vector or cross loop.
std::string BlockBegin(int loop);
std::string BlockEnd(int loop);

class FusedEmitter {
 public:
  FusedEmitter(const FusedKernel& kernel, const Scratch& scratch)
      : kernel_(kernel),
        scratch_(scratch),
        pointwise_(kernel, kernel.tiling().lanes) {}

  std::string Index(const Expr& index) const { return pointwise_.Index(index); }

  // Statement `value`, as one line.
  std::string Line(int value, bool in_vector_loop) const;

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
  std::string Stream(const Statement& store) const;
  std::string StoreInterleaved(int value) const;
  std::string LoadGroupResult(int value) const;
  std::string WithinBlock(int loop) const;
  std::string LoadScratch(int value) const;
  std::string StoreScratch(int value, int stored) const;
  std::string ScratchAddress(int value) const;

  std::string Accumulator(int reduce) const;
  std::string Result(const Statement& result) const;

  const FusedKernel& kernel_;
  const Scratch& scratch_;
  const PointwiseEmitter pointwise_;
};

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_FUSED_EMITTER_H_
