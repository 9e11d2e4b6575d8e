// The functions that an interpreted kernel is made of. Each does one operation
// on a whole *block*: a few lines of some points each. They are built ahead for
// every instruction set, from the support library that generated code calls.
//
// A value lies in memory as a buffer's elements do, except that a bool is 32
// bits, all equal. Its lines are padded to whole parts, and a primitive may
// read and write the padding.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_PRIMITIVES_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_PRIMITIVES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"

namespace ferrite::cpu::prebuilt {

inline int ValueBytes(DType type) {
  return type == DType::kBool ? 4 : ByteSize(type);
}

// Where a value is, for the points of a block.
struct View {
  // For a value whose elements have so many bytes.
  std::byte* At(int64_t line, int64_t point, int bytes) const {
    return data + line * pitch + (step == 0 ? 0 : point * bytes);
  }
  // For a bool, an i32 or an i64.
  int64_t IntegerAt(int64_t line, int64_t point, int bytes) const {
    const auto read = [&](auto integer) -> int64_t {
      std::memcpy(&integer, At(line, point, bytes), sizeof(integer));
      return integer;
    };
    return bytes == 4 ? read(int32_t{}) : read(int64_t{});
  }

  std::byte* data = nullptr;
  // Bytes from line to line, and from part to part. With 0, all are the same.
  int64_t pitch = 0;
  int64_t step = 0;
};

struct Block {
  int32_t lines = 1;
  int32_t points = 1;
};

// Computes `result`, which may be where an operand is.
using Operands = std::array<const View*, 3>;
using Primitive = void(const View& result, const Operands& operands,
                       Block block);

// These give null for a narrow type that they do not take. Its operations are
// those of i32, and it converts by way of i32 or f32.
Primitive* FindPointwise(Isa isa, PointwiseOp op, DType type);
Primitive* FindCast(Isa isa, DType from, DType to);
// AtLeast for kMax, and AtMost for kMin.
Primitive* FindClamp(Isa isa, PointwiseOp op, DType type);
Primitive* FindCopy(Isa isa, int bytes);

// A reduction or a scan. Its state is a value: one for each line if lanes are
// combined, and otherwise one for each part.
struct Accumulator {
  int bytes = 0;
  Primitive* reset = nullptr;
  // A reduction's result is its state. A scan's is its prefixes, and its state
  // is its second operand.
  Primitive* feed = nullptr;
  // Their operand is the state.
  std::array<Primitive*, 2> results = {};
};

// What an accumulator is for. Its type has 32 or 64 bits, and is not bool.
struct Accumulation {
  DType type = DType::kF32;
  // The parts of a vector whose lanes are combined, or 0 if they are not.
  int parts = 0;
  // Only f32 takes narrow positions, and the promise that they ascend.
  bool has_narrow_positions = false;
  bool ascending = false;
};
Accumulator FindReduction(Isa isa, Combiner combiner, Accumulation how);
Accumulator FindRunningSum(Isa isa, Accumulation how);

// Work on the elements `firsts[line] + point * stride` of a buffer.
struct Access {
  static constexpr int64_t kMaskedOff = INT64_MIN;

  std::byte* buffer;
  const int64_t* firsts;  // or kMaskedOff, for a whole line
  int64_t stride;
  bool streams;  // if a store should go around the caches
  View value;    // to load or to store
  View offsets;  // from point to point, if the primitive takes them
  View mask;     // likewise
  Block block;
};
using AccessPrimitive = void(const Access& access);

// What is known of an access ahead of time.
struct AccessPattern {
  enum class Stride : uint8_t { kZero, kOne, kTwo, kAny };

  int bytes = 4;
  Stride stride = Stride::kAny;
  int offset_bytes = 0;  // 0 without offsets
  bool has_mask = false;
};
AccessPrimitive* FindLoad(Isa isa, AccessPattern pattern);
AccessPrimitive* FindStore(Isa isa, AccessPattern pattern);
// It gives i32.
AccessPrimitive* FindNibbleLoad(Isa isa);
// Combines the value into the elements by `op`, point after point. It takes a
// mask and offsets of i64, either of which may be null. A bool is a byte here.
AccessPrimitive* FindUpdate(Isa isa, PointwiseOp op, DType type);
// These touch no buffer. They give the elements' positions, as i32 or i64, and
// whether those are not negative.
AccessPrimitive* FindIota(Isa isa, DType type);
AccessPrimitive* FindNonNegative(Isa isa);

// As TransposeIn and TransposeOut in transpose-inl.h.
struct Transposition {
  std::byte* buffer;
  std::byte* scratch;
  int64_t points, crosses;
  int64_t pitch, scratch_pitch;
};
using TransposePrimitive = void(const Transposition& transposition);
TransposePrimitive* FindTranspose(Isa isa, int bytes, bool is_inward);

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_PRIMITIVES_H_
