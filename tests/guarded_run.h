// Runs a CPU program so that a stray access cannot go unnoticed.

#ifndef FERRITE_TESTS_GUARDED_RUN_H_
#define FERRITE_TESTS_GUARDED_RUN_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/jit.h"

namespace ferrite {

// Which end of each buffer touches a page that faults.
enum class Guard : uint8_t { kBefore, kAfter };

// Inputs are read-only. Outputs and the workspace start out as junk that
// depends on `guard`, so two runs differ wherever the program left junk or read
// it.
absl::StatusOr<std::vector<Tensor>> RunGuarded(const Program& program,
                                               const Arguments& arguments,
                                               Guard guard, int threads);

}  // namespace ferrite

#endif  // FERRITE_TESTS_GUARDED_RUN_H_
