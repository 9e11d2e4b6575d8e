// Seeded random graphs against the interpreter. For a long run, or to repeat a
// failure:
//
//   ./bazelw run //tests:random_test -- --first_seed=5000 --seeds=2000

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/testing/bounds.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/ir/text/printer.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

// Kernels take several times as long to compile with sanitizers.
#ifdef __SANITIZE_ADDRESS__
constexpr int64_t kUsualSeeds = 8;
#else
constexpr int64_t kUsualSeeds = 56;
#endif

ABSL_FLAG(int64_t, first_seed, 0, "The first seed to try.");
ABSL_FLAG(int64_t, seeds, kUsualSeeds, "How many seeds to try.");

namespace ferrite {
namespace {

using ::absl_testing::IsOk;

// The seeds of one group share a compilation and a strategy.
constexpr int64_t kGroupSize = 8;

using Checker = absl::FunctionRef<absl::Status(const RandomProgram& program,
                                               const ScheduleOptions& options,
                                               int64_t group)>;

absl::Status Check(int64_t first, int64_t count, Checker checker) {
  FERRITE_ASSIGN_OR_RETURN(const RandomProgram program,
                           MakeRandomProgram(first, count));
  const int64_t group = first / kGroupSize;
  absl::Status status = checker(program, VariedOptions(group, program), group);
  if (status.ok() || count > 1) return status;
  return absl::InternalError(
      absl::StrCat(status.message(), "\n", PrintGraph(program.graph)));
}

void CheckGroup(int64_t first, int64_t count, Checker checker) {
  const std::string flags =
      absl::StrCat("--first_seed=", first, " --seeds=", count);
  // A guard page ends the process, and then this is all there is to go on.
  std::fprintf(stderr, "trying %s\n", flags.c_str());
  if (count == 1) {
    const auto program = MakeRandomProgram(first);
    if (program.ok()) std::fputs(PrintGraph(program->graph).c_str(), stderr);
  }
  const absl::Status status = Check(first, count, checker);
  if (status.ok()) return;
  bool narrowed = false;
  for (int64_t seed = first; count > 1 && seed < first + count; ++seed) {
    const absl::Status alone = Check(seed, 1, checker);
    if (alone.ok()) continue;
    ADD_FAILURE() << "--first_seed=" << seed << " --seeds=1 fails "
                  << alone.message();
    narrowed = true;
  }
  if (!narrowed) ADD_FAILURE() << flags << " fails " << status.message();
}

void CheckAllSeeds(Checker checker) {
  const int64_t begin = absl::GetFlag(FLAGS_first_seed);
  const int64_t end = begin + absl::GetFlag(FLAGS_seeds);
  const int64_t base = begin / kGroupSize * kGroupSize;
  ParallelFor((end - base + kGroupSize - 1) / kGroupSize, [&](int64_t group) {
    const int64_t first = std::max(base + group * kGroupSize, begin);
    const int64_t last = std::min(base + (group + 1) * kGroupSize, end);
    CheckGroup(first, last - first, checker);
  });
}

using RandomTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(RandomTest);

TEST_P(RandomTest, AgreesWithTheInterpreter) {
  CheckAllSeeds([&](const RandomProgram& program,
                    const ScheduleOptions& options, int64_t /*group*/) {
    return CheckProgram(program.graph, program.calls, Options(options));
  });
}

TEST(EmulatedGpuTest, AgreesWithTheInterpreter) {
  CheckAllSeeds([](const RandomProgram& program, const ScheduleOptions& options,
                   int64_t group) {
    return CheckOnEmulatedGpu(program.graph, program.calls, options,
                              /*aligned=*/group % 11 % 3 != 2);
  });
}

// The rest compile nothing, and so can afford more seeds.
void ForManySeeds(
    int factor, absl::FunctionRef<void(const RandomProgram&, int64_t)> check) {
  ParallelFor(factor * absl::GetFlag(FLAGS_seeds), [&](int64_t i) {
    const int64_t seed = absl::GetFlag(FLAGS_first_seed) + i;
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    const auto program = MakeRandomProgram(seed);
    ASSERT_THAT(program.status(), IsOk());
    check(*program, seed);
  });
}

TEST(RandomPassesTest, SimplifyingKeepsValues) {
  ForManySeeds(3, [](const RandomProgram& program, int64_t seed) {
    const auto& [inputs, sizes] = program.calls[seed % program.calls.size()];
    const auto prepared = Prepare(program.graph);
    ASSERT_THAT(prepared.status(), IsOk());
    const auto values = Interpret(*prepared, inputs, sizes);
    ASSERT_THAT(values.status(), IsOk());
    const auto bounds = *InterpretBounds(program.graph, inputs, sizes);
    for (size_t i = 0; i < bounds.size(); ++i) {
      EXPECT_THAT(CheckWithin((*values)[i], bounds[i]), IsOk())
          << PrintGraph(program.graph) << PrintGraph(*prepared);
    }
  });
}

TEST(RandomPassesTest, SchedulingSucceedsAndRepeats) {
  ForManySeeds(5, [](const RandomProgram& program, int64_t seed) {
    const ScheduleOptions options = VariedOptions(seed, program);
    for (const Target& target :
         {Target::Cpu(2, 16), Target::Cpu(64, 64), Target::Hopper()}) {
      const auto plan = ScheduleVerified(program.graph, target, options);
      ASSERT_THAT(plan.status(), IsOk()) << PrintGraph(program.graph);
      EXPECT_EQ(ToString(*plan),
                ToString(*Schedule(program.graph, target, options)));
    }
  });
}

}  // namespace
}  // namespace ferrite

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  absl::ParseCommandLine(argc, argv);
  return RUN_ALL_TESTS();
}
