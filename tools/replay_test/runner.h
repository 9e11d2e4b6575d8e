// The program behind ferrite_replay_test. It links the interpreter and
// GoogleTest, but nothing that compiles a kernel.

#ifndef FERRITE_TOOLS_REPLAY_TEST_RUNNER_H_
#define FERRITE_TOOLS_REPLAY_TEST_RUNNER_H_

#include <optional>
#include <span>

#include "ferrite/runtime/aot/description.h"

namespace ferrite::replay_test {

struct Case {
  const char* path = "";                      // of a dump or a graph
  const aot::Description* library = nullptr;  // compiled from that file
  std::optional<int> kernels;
};

struct Options {
  bool against_interpreter = false;
  std::optional<double> rtol;
  std::optional<double> atol;
};

// Runs the tests PATH.VARIANT for each variant of each case, and PATH.kernels
// for each pinned count. It skips a variant that this machine does not run;
// with
// --require_device, it fails if that leaves none. Other flags are GoogleTest's.
int Main(int argc, char** argv, std::span<const Case> cases,
         const Options& options);

}  // namespace ferrite::replay_test

#endif  // FERRITE_TOOLS_REPLAY_TEST_RUNNER_H_
