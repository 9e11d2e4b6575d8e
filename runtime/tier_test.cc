#include "ferrite/runtime/tier.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

namespace fs = std::filesystem;

using ::absl::StatusCode;
using ::absl_testing::IsOk;
using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::HasSubstr;

// The branch that is never taken has a kernel that stays cold.
constexpr char kText[] = R"(graph f(x: f32[300, 1001]) {
  return if(isnan(sum(x)), x,
            then=graph (y: f32[300, 1001]) { return cumsum(y, 0) },
            else=graph (y: f32[300, 1001]) { return softmax(sin(y), axis=-1) })
})";

class TierTest : public testing::Test {
 protected:
  TierTest() { fs::create_directory(folder_); }

  Program Load(Tier tier, const std::string& compiler = "") const {
    return Compile(graph_,
                   {.cache_dir = folder_, .tier = tier, .compiler = compiler})
        .value();
  }

  // Calls `program` until `is_done`. Every call must give the same bits.
  void CallUntil(const Program& program,
                 absl::FunctionRef<bool()> is_done) const {
    const absl::Time deadline = absl::Now() + absl::Minutes(9);
    do {
      ASSERT_LT(absl::Now(), deadline);
      ASSERT_THAT(RunOnTensors(program, inputs_, {.threads = 1}),
                  IsOkAndHolds(expected_));
      // The compiler in the background gets only an idle core.
      absl::SleepFor(absl::Milliseconds(10));
    } while (!is_done());
  }

  // A compiler that adds its process's number to a log, and then runs `rest`.
  std::string FakeCompiler(const std::string& rest) const {
    const fs::path path = folder_ / "compiler";
    EXPECT_THAT(
        WriteFile(path.native(),
                  absl::StrCat("#!/bin/sh\necho $$ >>\"$0.log\"\n", rest)),
        IsOk());
    fs::permissions(path, fs::perms::owner_all);
    return path;
  }
  std::string Log() const {
    return ReadFile((folder_ / "compiler.log").native()).value_or("");
  }
  int CountRuns() const { return std::ranges::count(Log(), '\n'); }
  bool FirstRunIsAlive() const {
    int process = 0;
    EXPECT_TRUE(absl::SimpleAtoi(Log().substr(0, Log().find('\n')), &process));
    return kill(process, 0) == 0;
  }

  const fs::path folder_ =
      fs::path(testing::TempDir()) /
      testing::UnitTest::GetInstance()->current_test_info()->name();
  const Graph graph_ = ParseGraph(kText).value();
  const std::vector<Tensor> inputs_ =
      RandomInputs(graph_, {}, /*seed=*/1).value();
  const std::vector<Tensor> expected_ =
      RunOnTensors(Load(Tier::kPrebuilt), inputs_).value();
};

TEST_F(TierTest, NeedsNoCompiler) {
  EXPECT_TRUE(fs::is_empty(folder_));
  const Program program = Load(Tier::kAuto, "/no/such/c++");
  EXPECT_EQ(program.CountPrebuilt(), program.plan().kernels.size());
  EXPECT_THAT(RunOnTensors(program, inputs_), IsOkAndHolds(expected_));
}

TEST_F(TierTest, SwapsHotKernelsInAndKeepsThem) {
  const Program program = Load(Tier::kAuto);
  EXPECT_EQ(program.CountPrebuilt(), program.plan().kernels.size());
  const int before = program.CountPrebuilt();
  CallUntil(program, [&] { return program.CountPrebuilt() < before; });
  CallUntil(program, [] { return true; });
  EXPECT_GT(program.CountPrebuilt(), 0);

  const Program next = Load(Tier::kAuto);
  EXPECT_LT(next.CountPrebuilt(), before);
  EXPECT_FALSE(next.was_cached());
  EXPECT_EQ(Load(Tier::kCompiled).CountPrebuilt(), 0);
  EXPECT_TRUE(Load(Tier::kAuto).was_cached());
  EXPECT_EQ(Load(Tier::kPrebuilt).CountPrebuilt(), before);
}

TEST_F(TierTest, AFailingCompilerIsTriedOnce) {
  const Program program = Load(Tier::kAuto, FakeCompiler("exit 1"));
  CallUntil(program, [&] { return CountRuns() > 0; });
  const absl::Time later = absl::Now() + absl::Seconds(1);
  CallUntil(program, [&] { return absl::Now() > later; });
  EXPECT_EQ(CountRuns(), 1);
}

TEST_F(TierTest, ACompilerEndsWithItsProgram) {
  std::optional program = Load(Tier::kAuto, FakeCompiler("exec sleep 9999"));
  CallUntil(*program, [&] { return CountRuns() > 0; });
  EXPECT_TRUE(FirstRunIsAlive());
  program.reset();
  CallUntil(Load(Tier::kPrebuilt), [&] { return !FirstRunIsAlive(); });
}

TEST_F(TierTest, ForkAndExitStopTheCompilerAndLeaveNothingBehind) {
  const Program program = Load(Tier::kAuto, FakeCompiler("exec sleep 9999"));
  CallUntil(program, [&] { return CountRuns() > 0; });
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    // It could not compile if it had inherited the cache's lock.
    CallUntil(program, [&] { return CountRuns() > 1; });
    std::exit(HasFailure());
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_FALSE(FirstRunIsAlive());
  for (const fs::path& path : fs::recursive_directory_iterator(folder_))
    EXPECT_FALSE(path.filename().native().starts_with("scratch")) << path;
  CallUntil(program, [&] { return CountRuns() > 2; });
}

TEST_F(TierTest, FollowsTheEnvironmentUnlessTold) {
  setenv("FERRITE_TIER", "fast", /*replace=*/1);
  EXPECT_THAT(
      Compile(graph_),
      StatusIs(
          StatusCode::kInvalidArgument,
          "FERRITE_TIER must be auto, prebuilt or compiled, not \"fast\""));
  EXPECT_THAT(Compile(graph_, {.tier = Tier::kPrebuilt}), IsOk());
  setenv("FERRITE_TIER", "compiled", /*replace=*/1);
  EXPECT_THAT(Compile(graph_, {.compiler = "/no/such/c++"}),
              StatusIs(StatusCode::kUnavailable, HasSubstr("/no/such/c++")));
  unsetenv("FERRITE_TIER");
  EXPECT_THAT(TierForTiming(std::nullopt), IsOkAndHolds(Tier::kCompiled));
  EXPECT_THAT(TierForTiming(Tier::kPrebuilt), IsOkAndHolds(Tier::kPrebuilt));
}

}  // namespace
}  // namespace ferrite
