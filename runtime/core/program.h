// A compiled program as plain data, the same for every device.
//
// Nothing here owns memory, so a program can be built at run time by the JIT or
// be a set of constants in generated source.

#ifndef FERRITE_RUNTIME_CORE_PROGRAM_H_
#define FERRITE_RUNTIME_CORE_PROGRAM_H_

#include <cstdint>
#include <span>

#include "ferrite/runtime/core/abi.h"

namespace ferrite::core {

// A position in the table of every number that depends on the sizes. The table
// starts with the sizes, and goes on with the result of each SizeOp. A list,
// such as a shape, is named by the first of its consecutive slots.
using Slot = int32_t;

// Computes one slot from earlier ones.
struct SizeOp {
  // Division rounds down, and a zero divisor gives 0.
  enum class Code : uint8_t {
    kConstant,
    kCopy,
    kAdd,
    kMultiply,
    kFloorDiv,
    kMod,
    kMin,
    kMax,
  };

  Code code = Code::kConstant;
  Slot a = 0;
  Slot b = 0;
  int64_t constant = 0;
};

// An input's extent or stride is `coefficient * size + rest`, which gives
// `size` once the other two are known.
struct SizeEquation {
  Slot size = 0;
  Slot coefficient = 0;
  Slot rest = 0;
  int32_t input = 0;
  int32_t axis = 0;
  bool is_stride = false;
};

struct Requirement {
  Slot value = 0;
  bool is_equality = false;  // value == 0, or else value >= 0
  const char* description = "";
};

// A size that a step defines, by writing to its slot.
struct DataSize {
  const char* name = "";
  Slot slot = 0;
  // Those that need it and no later data size, ascending.
  std::span<const Slot> dependents;
};

// An input or an output.
struct Parameter {
  const char* name = "";
  const char* type = "";  // such as "f32[rows, 8]"
  DLDataType dtype = {};
  int32_t rank = 0;
  Slot shape = 0;
  Slot strides = 0;
  Slot bytes = 0;  // from its first byte to just past its last; 0 if empty
  // Of an output that is state: the input that it takes the place of.
  int32_t overwrites = -1;
  // Of an output whose shape depends on data: the context's memory for it.
  int32_t region = -1;
};

// Any other buffer: a constant in the device's memory, or else a temporary at
// `offset` in the workspace, or else one that has a region to itself for a
// time.
struct InternalBuffer {
  void* constant = nullptr;
  Slot offset = 0;
  // Until a library is loaded: where its weights have the constant.
  int64_t position = -1;
  int32_t region = -1;
};

// A call to an outside function.
struct Call {
  const char* function = "";
  std::span<const Parameter> tensors;  // its inputs, then its outputs
  int32_t input_count = 0;
};

// What the host does between kernels; see scheduler/plan/control.h.
struct Control {
  enum class Kind : uint8_t { kRead, kSet, kCheck, kReserve, kJump };

  // kRead: a position in Program::data_sizes. kSet: also its value. kReserve: a
  // region and its bytes. kJump: a position in Program::launches, and what must
  // be 0.
  struct Entry {
    int32_t target = 0;
    Slot value = 0;
  };

  Kind kind = Kind::kRead;
  std::span<const Entry> entries;
  std::span<const Requirement> requirements;  // for kCheck
};

// Runs a kernel, unless it has no tiles; or makes a call, or a step of control.
struct Launch {
  enum class Kind : uint8_t { kKernel, kCall, kControl };

  int32_t kernel = 0;  // or a position in Program::calls or Program::controls
  Kind kind = Kind::kKernel;
  // Positions in the list of inputs, then outputs, then internal buffers.
  std::span<const int32_t> buffers;
  Slot sizes = 0;
  int32_t size_count = 0;
  Slot tiles = 0;
  Slot work = 0;  // bytes moved plus operations
  Slot needs_wide_indices = 0;
  int32_t first_check = 0;  // where its kernel's start in Program::checks
};

struct Program {
  DLDevice device = {kDLCPU, 0};

  std::span<const char* const> size_names;
  std::span<const SizeOp> size_ops;
  std::span<const SizeEquation> equations;
  int32_t equation_ops = 0;  // how many of size_ops the equations need
  std::span<const Requirement> requirements;

  std::span<const Parameter> inputs;
  std::span<const Parameter> outputs;
  std::span<const InternalBuffer> internal_buffers;
  Slot workspace_bytes = 0;

  std::span<const Call> calls;
  std::span<const DataSize> data_sizes;
  int32_t region_count = 0;
  std::span<const Control> controls;
  std::span<const Launch> launches;
  std::span<const char* const> checks;  // what the failure of each means
};

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_PROGRAM_H_
