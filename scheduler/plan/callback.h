// The prologues and the epilogue of a GEMM: pointwise code that a hand-written
// template calls for its operands, and with its results.

#ifndef FERRITE_SCHEDULER_PLAN_CALLBACK_H_
#define FERRITE_SCHEDULER_PLAN_CALLBACK_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/code.h"

namespace ferrite {

// The loops of a GEMM, which sums A[batch, m, k] * B[batch, n, k] over K. In
// attention, M counts the queries, K the keys and N the values' columns, and
// the scores are sums over the features.
enum GemmLoop : uint8_t { kBatchLoop, kMLoop, kNLoop, kKLoop, kFeatureLoop };

enum class Role : uint8_t {
  // Each of these prologues yields an operand.
  kA,
  kB,
  kQueries,
  kKeys,
  kValues,
  // The same, for a back-to-back GEMM whose scores come from two dots.
  kOtherQueries,
  kOtherKeys,
  // For one that has a second sum, with scores of its own.
  kOtherValues,
  // And for a thin GEMM that multiplies A by two matrices.
  kOtherB,
  // It yields the terms of a kRowSum, whose total A is then given.
  kRowTerms,
  // Each yields the zero points of an operand that is direct and has 8 bits:
  // one for each row of A, or column of B. The template subtracts them.
  kAZeroPoints,
  kBZeroPoints,
  // Each yields the factor of an operand in FP8, which is the same over each
  // kScaleDepth steps along K, and for B over each kScaleColumns columns.
  kAScales,
  kBScales,
  // It yields how many keys a query sees, where that depends on data.
  kKeyBound,
  // It yields -inf for keys that a query is sure not to see, and otherwise 0.
  kMask,
  // On a GPU, where the scores leave their mask out. The first yields whether a
  // query sees a key. The second counts both in blocks of kMaskBlock, and
  // yields a BlockKind.
  kVisible,
  kBlockKinds,
  // It is given the dots of queries and keys, and yields the scores.
  kScores,
  kOtherScores,
  // It is given the sums, or each Attended.
  kEpilogue,
};

inline constexpr int64_t kScaleDepth = 128, kScaleColumns = 64;

inline constexpr int64_t kMaskBlock = 64;
// Any block may be called partial.
enum BlockKind : uint8_t { kHiddenBlock, kPartialBlock, kFullBlock };

inline bool IsPrologue(Role role) { return role < Role::kRowTerms; }

inline bool YieldsScores(Role role) {
  return role == Role::kScores || role == Role::kOtherScores;
}

std::string_view Name(Role role);

// The two loops that a role has besides the batch.
std::array<GemmLoop, 2> LoopsOf(Role role);

// On a CPU, the columns of B that are packed side by side.
inline constexpr int kPanelWidth = 16;

// A value that is `(code - zero) * scale`, rounded once, where the code is a
// loaded integer of 4 or 8 bits. The others are the same in all lanes, and the
// difference is exact in 16 bits. These are positions in a callback's body.
struct Dequantization {
  int load = kNone;
  bool flips_top_bit = false;  // of the loaded bits, to give the code
  int zero = kNone;            // a multiple of a half; 0 if absent
  int scale = kNone;           // of the value's type; 1 if absent
};

// It uses its kernel's arguments. It has three loops, all parallel: the batch,
// and those of its role, of which the last is the vector loop.
struct Callback : Code {
  static constexpr int kVectorLoop = 2;

  GemmLoop line_loop() const { return LoopsOf(role)[transposed]; }
  GemmLoop lane_loop() const { return LoopsOf(role)[!transposed]; }

  Role role = Role::kEpilogue;
  // True if the role's two loops have changed places.
  bool transposed = false;
  int lanes = 1;
  // True for a prologue that only yields a load, which the template can use as
  // it lies.
  bool direct = false;
  // If not 0, a direct A is no matrix, as a convolution's windows are not. Its
  // vector loop comes in runs of this length, and each lies in one piece or is
  // masked off. The template keeps a pointer to each: an indirect GEMM.
  int64_t run = 0;
  // If TMA fetches that load: which of the kernel's sizes give the extents of
  // its last two loops, the vector loop first, and the pitch of its lines.
  std::optional<std::array<int, 3>> tma_sizes;
  // If not 0, the pitch holds only within runs of so many lines.
  int64_t tma_run = 0;
  // For the values of a back-to-back GEMM: the keys that are the same matrix,
  // and whose tile serves for both.
  std::optional<Role> same_as;
  // For what B of a thin GEMM yields, if it is such a value. A GPU then unpacks
  // it two at a time.
  std::optional<Dequantization> dequantization;
};

// The statement that a prologue, or the code for the scores, yields.
const Statement& Yielded(const Callback& callback);

// The load that `callback` yields, if it does nothing else with it; or else
// null.
const Statement* YieldedLoad(const Callback& callback);

// The same, but the callback may also convert what it loads.
const Statement* ConvertedLoad(const Callback& callback);

// For an access that does not mix the batch with the other loops: its index
// where those are 0.
Expr OriginOf(const Statement& access);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_CALLBACK_H_
