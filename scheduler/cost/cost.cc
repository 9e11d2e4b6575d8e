#include "ferrite/scheduler/cost/cost.h"

#include <algorithm>

#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

double Bandwidth(double cores, const Target& target) {
  return std::min(cores * target.core_bytes_per_microsecond,
                  target.bytes_per_microsecond);
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  bytes += other.bytes;
  cached_bytes += other.cached_bytes;
  cycles += other.cycles;
  occupancy = std::min(occupancy + other.occupancy, 1.0);
  launches = std::max(launches, other.launches);
  return *this;
}

double Microseconds(const Cost& cost, const Target& target) {
  const double cores = cost.occupancy * target.cores;
  const double moving =
      cost.bytes / Bandwidth(cores, target) +
      cost.cached_bytes / (cores * target.core_cached_bytes_per_microsecond);
  const double computing =
      cost.cycles / (cores * target.cycles_per_microsecond);
  return cost.launches * target.launch_microseconds +
         std::max(moving, computing);
}

double CyclesOfLanes(double instructions, const Target& target) {
  return instructions / target.lanes_per_cycle;
}

double CyclesOfMultiplyAdds(double count, int element_bytes,
                            const Target& target, bool is_tf32) {
  if ((element_bytes <= 2 || is_tf32) &&
      target.tensor_multiply_adds_per_cycle > 0)
    return count * element_bytes / 2 / target.tensor_multiply_adds_per_cycle;
  return count * std::max(element_bytes, 4) / 4 /
         target.multiply_adds_per_cycle;
}

double OccupancyOf(double tiles, const Target& target) {
  return std::clamp(tiles, 1.0, 1.0 * target.cores) / target.cores;
}

double BytesPerLaunch(const Target& target) {
  return target.launch_microseconds * Bandwidth(target.cores, target);
}

}  // namespace ferrite
