// What a kernel keeps in its thread's scratch memory, and where.

#ifndef FERRITE_CODEGEN_CPU_SCRATCH_H_
#define FERRITE_CODEGEN_CPU_SCRATCH_H_

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "ferrite/codegen_cpu/placement.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite::cpu {

// An array with an element for each point of some loops within a block. The
// vector loop is its last dimension, and is padded to whole vectors; the
// results of groups lack that one.
struct ScratchArray {
  struct Dimension {
    int loop = 0;
    int64_t stride = 0;  // in elements
  };

  int64_t offset = 0;  // in bytes
  int element_bytes = 0;
  std::vector<Dimension> outer;  // the dimensions before the vector loop's
};

inline bool IsGroupResult(const Statement& statement) {
  return statement.opcode == Opcode::kResult &&
         statement.scope == Scope::kGroup;
}

// The most points of `loop` that a block has, if some array spans it.
int64_t PointsInBlock(const FusedKernel& kernel, int loop);

// The statement whose array `value` uses. That is `value` itself, except that
// transposed loads of the same elements share the array of the first, and so do
// equal results of groups.
int OwnerOf(const FusedKernel& kernel, int value);

class Scratch {
 public:
  // Gives an array to each kKeep, transposed access, accumulator with a result
  // for each lane, result of groups, and value that `nests` carry between
  // stages.
  Scratch(const FusedKernel& kernel, std::span<const StageNest> nests);

  int64_t bytes() const { return bytes_; }

  // By the statement that each is for.
  const std::map<int, ScratchArray>& arrays() const { return arrays_; }

 private:
  void Allocate(int value, int element_bytes, LoopSet loops);

  const FusedKernel& kernel_;
  std::map<int, ScratchArray> arrays_;
  int64_t bytes_ = 0;
};

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_SCRATCH_H_
