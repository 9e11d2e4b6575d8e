// The statements of a kernel or a callback, as calls to primitives.
//
// Each operation does a whole block before the next starts. Values wait in
// *registers*, which are pieces of scratch memory that stay in the first-level
// cache, unless they can be used where they lie.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_ROUTINE_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_ROUTINE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ferrite/codegen_cpu/prebuilt/chain_primitive.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu::prebuilt {

// How a value or an operation depends on the points of a block.
struct Shape {
  friend bool operator==(Shape, Shape) = default;
  Shape operator|(Shape other) const {
    return {per_line || other.per_line, varies || other.varies};
  }

  bool per_line = false;
  bool varies = false;  // along a line
};

// Elements of one of the kernel's buffers, or else of an array in scratch
// memory, whose lines are padded.
struct Place {
  int buffer = kNone;
  int64_t array = 0;  // its offset
  int bytes = 0;      // of an element
  Index index;
};

struct Apply {
  Primitive* primitive;
  int result;
  std::array<int, 3> operands;
  Shape shape;
  // True if all that it does is to define `result`.
  bool is_pure = false;
  // What it would be in a chain, with its first operand in the accumulator.
  std::optional<Link::Code> link;
};

struct Chain {
  ChainPrimitive* primitive;
  std::vector<Link> links;  // their operands are values
  Shape shape;
  Slot streams = kNone;
};

// Says that a value is at `place`. A buffer has no padding, so that holds only
// while lines are whole parts, and the value has a register too.
struct Locate {
  int value;
  Place place;
};

// A load, a store, or anything else that needs an index for each line.
struct Transfer {
  AccessPrimitive* primitive;
  Place place;
  Slot stride;
  Shape shape;
  int value = kNone;
  int offset = kNone;
  int mask = kNone;
  // Whether the primitive takes those two. If not, they are the same throughout
  // a vector.
  bool takes_offset = false;
  bool takes_mask = false;
  Slot streams = kNone;
  bool is_pure = false;
  // True if it has nothing to do while a Locate holds.
  bool is_located = false;
  // True for a load whose value may be where the elements are, if its lines
  // turn out to lie evenly.
  bool may_locate = false;
  bool is_ordered = false;
};

struct Check {
  int number;
  int failed;
  std::vector<int> axes;  // an index and an extent for each, of i32 or i64
};

using Operation = std::variant<Apply, Chain, Locate, Transfer, Check>;

// Calls `visit` on the values whose elements it reads or writes.
void ForEachValue(const Operation& operation,
                  absl::FunctionRef<void(int)> visit);

struct Routine {
  struct Value {
    int bytes = 0;  // of an element
    Shape shape;
    int64_t offset = kNone;  // of its register, if it has one
    int constant = kNone;    // a position in `constants`
  };
  // One part of the widest kind.
  struct alignas(64) Constant {
    std::array<std::byte, 128> bytes;
  };

  int64_t scratch_bytes() const;

  IndexProgram indices;
  int part_lanes = 1;
  // The most in a block, with each line padded to whole vectors.
  int block_points = 1;
  std::vector<Value> values;
  std::vector<Constant> constants;
  // Lists of operations, which a kernel runs in different loops.
  std::vector<std::vector<Operation>> segments;
  int64_t memory_bytes = 0;  // for arrays and registers
};

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_ROUTINE_H_
