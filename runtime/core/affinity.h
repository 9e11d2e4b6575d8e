// The CPUs that the calling thread may run on.

#ifndef FERRITE_RUNTIME_CORE_AFFINITY_H_
#define FERRITE_RUNTIME_CORE_AFFINITY_H_

namespace ferrite::core {

// How many there are.
int AvailableCpus();

// Keeps one thread off the CPU of a thread that it works beside.
//
// In a virtual machine, Linux may not count a halted CPU as idle. It then wakes
// a thread on the waker's CPU, and leaves both there for many milliseconds.
class Sidestep {
 public:
  // If this thread is on `cpu` and has another to go to, takes `cpu` out of its
  // affinity, and puts back the one that it took out before.
  void Avoid(int cpu);

 private:
  int avoided_ = -1;
};

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_AFFINITY_H_
