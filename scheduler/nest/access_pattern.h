// How a nest's loads and stores move through memory, at the size hints. Loop
// order, tiling, alignment of nests and the cost model all read this.

#ifndef FERRITE_SCHEDULER_NEST_ACCESS_PATTERN_H_
#define FERRITE_SCHEDULER_NEST_ACCESS_PATTERN_H_

#include <cstdint>
#include <span>
#include <vector>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

// The stride along a loop when the address comes from loaded data.
inline constexpr int64_t kScattered = int64_t{1} << 50;

struct AccessPattern {
  int value = 0;  // the load or store, as a position in the body
  bool is_store = false;
  int element_bytes = 0;
  // How much it touches in all; a broadcast counts once.
  double bytes = 0;
  // For each loop, the distance in elements between its first two points.
  std::vector<int64_t> strides;
};

std::vector<AccessPattern> AccessPatterns(const Nest& nest,
                                          const ScheduleContext& context);

// Sorts `loops` so that those with smaller strides come last. Larger accesses
// have more say, and loops that no access tells apart keep their order.
void SortByStride(std::span<const AccessPattern> accesses,
                  std::span<int> loops);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_ACCESS_PATTERN_H_
