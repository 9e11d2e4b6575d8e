// The bytes of a constant buffer, made when a device or a file takes them.

#ifndef FERRITE_SCHEDULER_PLAN_CONSTANT_H_
#define FERRITE_SCHEDULER_PLAN_CONSTANT_H_

#include <cstdint>

#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// True if a second copy would cost too much memory.
inline bool IsWorthHoldingOnce(const Tensor& constant) {
  return constant.bytes().size() >= 64 << 10;
}

int64_t BytesOf(const Buffer& constant);

// Few of them are in memory at a time, and few pages of a mapped source.
void StreamConstant(const Buffer& constant, ByteSink sink);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_CONSTANT_H_
