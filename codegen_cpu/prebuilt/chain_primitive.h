// The one primitive that does several operations: a *chain* on values of 32
// bits, which are f32 unless a link says otherwise.
//
// It is an accumulator machine. Each link works on eight vectors that stay in
// the processor's registers, so a value goes to memory only if it has another
// user. Loads and stores also overlap with arithmetic, as in generated code.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_CHAIN_PRIMITIVE_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_CHAIN_PRIMITIVE_H_

#include <cstdint>
#include <span>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"

namespace ferrite::cpu::prebuilt {

struct Link {
  enum class Code : uint8_t {
    // The accumulator becomes the operand, converted.
    kLoad,
    kLoadI32,
    kLoadI8,
    kLoadU8,
    kLoadF16,
    kLoadBF16,
    // The accumulator comes first, or last in those that are reversed.
    kAdd,
    kSub,
    kReversedSub,
    kMul,
    kDiv,
    kReversedDiv,
    kMaximum,
    kMinimum,
    kAtLeast,
    kAtMost,
    kLt,
    kReversedLt,
    kLe,
    kReversedLe,
    kAddI32,
    // These also have the next link's operand.
    kFma,          // x * a + b
    kReversedFma,  // a * b + x
    kSelect,       // x ? a : b
    kKeepIf,       // a ? x : b
    kKeepUnless,   // b ? a : x
    // These have none.
    kBoolToI32,
    kSquare,
    kNeg,
    kAbs,
    kRound,
    kExp,
    kErf,
    kTanh,
    kSigmoid,
    // The operand becomes the accumulator, converted.
    kStore,
    kStoreI8,
    kStoreU8,
    kStoreBF16,
    kStream,
    // The operand is only asked for.
    kPrefetch,
  };

  Code code;
  int operand;  // a position among the views, or negative
};

inline constexpr int kMostLinks = 48;

// Unless it `streams`, kStream is kStore.
using ChainPrimitive = void(std::span<const Link> links, const View* views,
                            Block block, bool streams);
ChainPrimitive* FindChain(Isa isa);

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_CHAIN_PRIMITIVE_H_
