// Removes a piece that would store what an earlier one has stored already. Two
// products of one misaligned matrix would each stage it, as a layer's gradients
// do, and each layer would tabulate the same mask.

#ifndef FERRITE_SCHEDULER_REWRITE_COMMON_PIECES_H_
#define FERRITE_SCHEDULER_REWRITE_COMMON_PIECES_H_

#include <span>

#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {

// It concerns the buffers from `first_new` on. Each of those must be written by
// one piece, and read only within its variant.
void ShareCommonPieces(std::span<Variant> variants, int first_new);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_REWRITE_COMMON_PIECES_H_
