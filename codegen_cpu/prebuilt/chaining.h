// Joins the operations on f32 of a segment into chains.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_CHAINING_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_CHAINING_H_

#include <span>
#include <vector>

#include "ferrite/codegen_cpu/prebuilt/chain_primitive.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"

namespace ferrite::cpu::prebuilt {

struct ChainingRules {
  ChainPrimitive* primitive;
  // For each value: how many operations use it, its own included. One more if
  // it must reach its memory.
  std::span<const int> uses;
  // Values that the longest chain asks for as it goes.
  std::span<const int> prefetched;
  Slot streams;
};

// Pure operations may move ahead of those that they do not use, so none may
// read an array that another of them writes.
std::vector<Operation> FormChains(std::vector<Operation> operations,
                                  const ChainingRules& rules);

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_CHAINING_H_
