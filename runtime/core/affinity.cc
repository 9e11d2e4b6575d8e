#include "ferrite/runtime/core/affinity.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

namespace ferrite::core {

int AvailableCpus() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0) return CPU_COUNT(&cpus);
  return std::max(1, static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)));
}

void Sidestep::Avoid(int cpu) {
  cpu_set_t cpus;
  if (cpu < 0 || cpu >= CPU_SETSIZE || sched_getcpu() != cpu ||
      sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
    return;
  if (avoided_ >= 0) CPU_SET(avoided_, &cpus);
  CPU_CLR(cpu, &cpus);
  if (CPU_COUNT(&cpus) > 0 && sched_setaffinity(0, sizeof(cpus), &cpus) == 0)
    avoided_ = cpu;
}

}  // namespace ferrite::core
