// Recognises integers of 4 bits, which graphs unpack by ordinary arithmetic:
//
//   stack(w & 15, w >> 4)        (w >> 4 * iota) & 15
//
// Neighbouring lanes then share their loads, and would each fetch their own.

#ifndef FERRITE_SCHEDULER_GEMM_NIBBLES_H_
#define FERRITE_SCHEDULER_GEMM_NIBBLES_H_

#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

// `nest`, with loads of nibbles where `vector_loop` runs along them.
Nest LoadNibbles(const Nest& nest, int vector_loop);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_NIBBLES_H_
