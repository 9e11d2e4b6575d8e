// What the end-to-end tests share.
//
//   using ThingTest = BackendTest;
//   FERRITE_ON_EVERY_BACKEND(ThingTest);
//
//   TEST_P(ThingTest, Works) {
//     EXPECT_THAT(CheckProgram(graph, calls, Options()), IsOk());
//   }

#ifndef FERRITE_TESTS_HARNESS_H_
#define FERRITE_TESTS_HARNESS_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/options.h"
#include "gtest/gtest.h"

namespace ferrite {

// The name of each CPU instruction set, and "cuda".
std::vector<std::string> AllBackends();

// Is skipped, with the reason, where this machine lacks the back end. Compiling
// takes most of the time, so unless FERRITE_TIER says otherwise, only the best
// instruction set has compiled kernels, and the others prebuilt ones.
class BackendTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  CompileOptions Options(ScheduleOptions schedule = {}) const;
};

#define FERRITE_ON_EVERY_BACKEND(suite)                               \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(AllBackends()), \
                           [](const auto& test) { return test.param; })

// As `index` rises, goes through the combinations of forced strategies, of
// tunings, and of size hints that are absent, true or misleading.
ScheduleOptions VariedOptions(int64_t index, const RandomProgram& program);

// Runs `program` twice, with its buffers at different alignments and with
// different numbers of threads, and fails unless both runs give the same bits.
// On a CPU, the buffers have guard pages around them.
absl::StatusOr<std::vector<Tensor>> RunCarefully(const Program& program,
                                                 const Arguments& arguments);

// Compiles `graph` and checks each call's outputs against their bounds. The
// message names every output that is wrong, with the sizes and the options. On
// a CPU, the prebuilt tier must also give the same bits.
absl::Status CheckProgram(const Graph& graph, std::span<const Arguments> calls,
                          const CompileOptions& options);

// The same for CUDA source that runs on the CPU, which needs no GPU. `aligned`
// chooses between the source's two forms.
absl::Status CheckOnEmulatedGpu(const Graph& graph,
                                std::span<const Arguments> calls,
                                const ScheduleOptions& options, bool aligned);

// Calls `task` for each of [0, count), on all cores.
void ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> task);

}  // namespace ferrite

#endif  // FERRITE_TESTS_HARNESS_H_
