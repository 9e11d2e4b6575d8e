// The one thread of a process on which kernels are compiled while calls go on.

#ifndef FERRITE_RUNTIME_JIT_BACKGROUND_H_
#define FERRITE_RUNTIME_JIT_BACKGROUND_H_

#include <functional>

#include "ferrite/runtime/interrupt.h"

namespace ferrite::jit {

// Jobs run in turn, at a low priority. Before the process forks or exits, the
// running one is interrupted and waited for, and the others are dropped. So a
// job may never run, and whoever needs it must ask again.
void RunInBackground(std::function<void(const Interrupt&)> job);

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_BACKGROUND_H_
