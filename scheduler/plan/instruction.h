// The scalar instructions that loop bodies are made of.
//
// A body is a list in static single assignment form with no control flow: an
// instruction's position names its value, and operands come before their users.
// Instructions describe one point of the iteration space, whose coordinate
// along loop i is Expr::Variable(i).

#ifndef FERRITE_SCHEDULER_PLAN_INSTRUCTION_H_
#define FERRITE_SCHEDULER_PLAN_INSTRUCTION_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar_function.h"

namespace ferrite {

// In place of a value, a loop or a buffer that is absent.
inline constexpr int kNone = -1;

enum class Opcode : uint8_t {
  // `bits`, as Encode gives them for `type`.
  kConstant,
  // The value of `index`, as an i32 or i64.
  kIndex,
  // The bool `index >= 0`.
  kNonNegative,
  // `op` on the operands. Integer division by zero gives some value and does
  // not trap; a kCheck reports it. Floats below 32 bits occur only in casts,
  // bitcasts and selects.
  kPointwise,
  // The element of `buffer` at `index`, plus the i32 or i64 value `offset` if
  // there is one. Where `mask` is false, it touches no memory and gives zero.
  // In a Callback, `bits` may be 4. Then `index` counts the buffer's nibbles,
  // the low one of each byte first, and a vector's are neighbours that start
  // at an even one.
  kLoad,
  // Writes operands[0] to the element of `buffer` that a kLoad would read,
  // where `mask` is true. Unless it is Write::kInOrder, no two points write the
  // same element, other than those that differ in loops on which the store does
  // not depend.
  kStore,
  // Reports the fault `bits` wherever the bool operands[0] is true. For a
  // bad index, the other operands are the index and the extent of each axis.
  kCheck,
  // Combines operands[0] over the loops of `scope` with `combiner`. It has no
  // value; kResult reads it. `type` is the operand's, and is no float below 32
  // bits.
  // For kArgMax and kArgMin, operands[1] is the point's i32 or i64 position,
  // never negative; if every input is the combiner's identity, the resulting
  // position may also be 0.
  kReduce,
  // Result number `bits` of the kReduce operands[0], whose `scope` it has. A
  // position has the type that it went in with. `bits` may also be
  // kEarlierRows.
  kResult,
  // Combines the tuples of its operands with `combine`, in order along the only
  // reduced loop. It has no value; kPrefix reads it.
  kScan,
  // Part `bits` of what the kScan operands[0] has made of this point and all
  // before it.
  kPrefix,
  // The sum of operands[0] times operands[1] over the loops of `scope`, in the
  // accumulator `type`. Only a nest for a template has it; see
  // gemm/contraction.h. `bits` is 1 if it may have reduced precision.
  kDot,
  // In A of a thin GEMM with one row: the sum of operands[0] along that row.
  kRowSum,
  // A summary, over the first of two reduced loops, of the scores operands[0]
  // and the values operands[1]. `bits` is an Attended. A last operand that is
  // an i64 says how many points count, from the first.
  kAttend,
  // In a Callback: value number `bits` of those that the template hands in, and
  // the handing back of operands[0].
  kGiven,
  kYield,
  // Holds the value of operands[0] at each point in on-chip memory, for later
  // sweeps. It has no value; kRecall reads it.
  kKeep,
  // What the kKeep operands[0] holds for this point.
  kRecall,
};

// The loops over which a reduction combines.
enum class Scope : uint8_t {
  kRow,     // all reduced loops
  kGroup,   // the last of several reduced loops, which have constant extents
  kColumn,  // the last parallel loop; there is one reduced loop
};

// On a GPU, a result that combines the first results of all earlier rows along
// the last parallel loop. The combiner must give the same in any order.
inline constexpr uint64_t kEarlierRows = 2;

// The results of a kAttend.
enum Attended : uint8_t {
  kWeightedMean,  // of the values, by the softmax of the scores
  kGreatestScore,
  kTotalWeight,  // the sum of exp(score - greatest)
  // In a back-to-back GEMM, which is attention without a softmax: the sum of
  // the values times the scores, as rounded to their type. Its scores may come
  // from two dots.
  kWeightedSum,
  // Only for a kGiven: the second of those dots, of its sums, or of a thin
  // GEMM.
  kOtherDot,
};

// What a store finds in its element.
enum class Write : uint8_t {
  kFirst,   // nothing yet
  kUpdate,  // what an earlier nest wrote
  // That, or what an earlier point of the same row did: the points of the only
  // reduced loop take turns. It is combined with the new value by `op`.
  kInOrder,
};

// What a kCheck can report.
enum class Fault : uint8_t {
  kIndexOutOfRange = 1,
  kDivisionByZero = 2,
  kValueOutOfRange = 3,
};

// The graph node that a kCheck blames. Equal checks are made once, whatever
// their nodes, so all compare equal.
struct Culprit {
  friend bool operator==(Culprit, Culprit) { return true; }

  int node = kNone;
};

// Values of a body. Bodies are copied often, and few instructions take more.
using Operands = absl::InlinedVector<int, 4>;

struct Instruction {
  // Calls `visit` on each operand, and on the mask and offset if present.
  void ForEachInput(absl::FunctionRef<void(int)> visit) const;
  void UpdateInputs(absl::FunctionRef<int(int)> replacement);

  bool is_access() const {
    return opcode == Opcode::kLoad || opcode == Opcode::kStore;
  }
  bool loads_nibbles() const { return opcode == Opcode::kLoad && bits == 4; }
  // True for a kGiven that differs from column to column.
  bool gives_vector() const {
    return opcode == Opcode::kGiven &&
           (bits == kWeightedMean || bits == kOtherDot);
  }
  bool combines() const {
    return opcode == Opcode::kReduce || opcode == Opcode::kScan;
  }
  // True if it acts at each point, whether or not its inputs change.
  bool spans_all_loops() const {
    return combines() || opcode == Opcode::kKeep || write == Write::kInOrder;
  }
  bool looks_back() const {
    return opcode == Opcode::kResult && bits == kEarlierRows;
  }
  bool has_effect() const {
    return opcode == Opcode::kStore || opcode == Opcode::kCheck ||
           opcode == Opcode::kYield;
  }

  friend bool operator==(const Instruction&, const Instruction&) = default;

  template <typename H>
  friend H AbslHashValue(H state, const Instruction& i) {
    return H::combine(std::move(state), i.opcode, i.type, i.op, i.combiner,
                      i.scope, i.write, i.combine, i.operands, i.bits, i.buffer,
                      i.index, i.offset, i.mask);
  }

  Opcode opcode = Opcode::kConstant;
  DType type = DType::kF32;  // of the value produced, stored, kept or combined
  PointwiseOp op = PointwiseOp::kCast;
  Combiner combiner = Combiner::kSum;
  Scope scope = Scope::kRow;
  Write write = Write::kFirst;
  std::shared_ptr<const ScalarFunction> combine;
  Operands operands;
  uint64_t bits = 0;
  int buffer = kNone;
  Expr index;
  int offset = kNone;
  int mask = kNone;
  Culprit culprit;
};

// `step` as a kConstant or a kPointwise, with its own numbering of operands.
Instruction AsInstruction(const ScalarFunction::Step& step);

// Such as "f32 load b0[8*i0 + i1] if v3", with value n written as vn.
std::string ToString(const Instruction& instruction);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_INSTRUCTION_H_
