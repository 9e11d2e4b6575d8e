// Finds the bits of its words that a sort has to look at.

#ifndef FERRITE_SCHEDULER_LOWER_SORT_KEYS_H_
#define FERRITE_SCHEDULER_LOWER_SORT_KEYS_H_

#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

// The composites put a key above each word's position in its row, and positions
// are in order from the start.
KeyBits FindKeyBits(const Graph& graph, Value words);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_SORT_KEYS_H_
