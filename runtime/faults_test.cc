// The JIT on a machine that misbehaves, and in a process that lives long.

#include <link.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/status_macros.h"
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

constexpr char kGraph[] = "graph f(x: i32[n]) { return sum(x + i32[1] {2}) }";

// Compiles, runs and frees kGraph.
absl::StatusOr<int64_t> Sum(int64_t count, const CompileOptions& options = {}) {
  FERRITE_ASSIGN_OR_RETURN(const Graph graph, ParseGraph(kGraph));
  FERRITE_ASSIGN_OR_RETURN(const Program program, Compile(graph, options));
  FERRITE_ASSIGN_OR_RETURN(const Tensor x, Tensor::Zeros(DType::kI32, {count}));
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> y,
                           RunOnTensors(program, {{x}}, {.threads = 2}));
  return y[0].GetBits(0);
}

// Runs checks that change the process in a copy of it. `checks` returns false
// if this machine does not allow them.
void InChild(absl::FunctionRef<bool()> checks) {
  constexpr int kSkipped = 77;
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    const bool ran = checks();
    std::fflush(nullptr);
    _exit(ran ? int{testing::Test::HasFailure()} : kSkipped);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (testing::ExitedWithCode(kSkipped)(status))
    GTEST_SKIP() << "this machine does not allow the test";
  EXPECT_EQ(status, 0);
}

int64_t AddressSpace() {
  return std::stoll(ReadFile("/proc/self/statm").value()) * getpagesize();
}

TEST(FaultsTest, AChildUsesAndFreesWhatItsParentMade) {
  const Program program = Compile(*ParseGraph(kGraph)).value();
  const Tensor x = *Tensor::Zeros(DType::kI32, {1 << 22});
  std::optional call =
      PreparedCall::Create(program, {{x}}, {.threads = 3}).value();
  ASSERT_THAT(call->Run(), IsOk());
  InChild([&] {
    for (int i = 0; i < 3; ++i) EXPECT_THAT(call->Run(), IsOk());
    EXPECT_EQ(call->Outputs().value()[0].GetBits(0), 1 << 23);
    call.reset();
    EXPECT_THAT(Compile(*ParseGraph("graph g(x: f32[3]) { return -x }")),
                IsOk());
    return true;
  });
  EXPECT_THAT(call->Run(), IsOk());
}

TEST(FaultsTest, ExhaustedMemoryIsAnError) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer ends a process that is out of memory";
#endif
  ASSERT_THAT(Sum(1), IsOk());
  const std::string path = testing::TempDir() + "large";
  ASSERT_THAT(WriteFile(path, ""), IsOk());
  fs::resize_file(path, 1 << 30);
  InChild([&] {
    const rlim_t bytes = AddressSpace() + (300 << 20);
    const rlimit limit = {bytes, bytes};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    const auto exhausted =
        StatusIs(StatusCode::kResourceExhausted, HasSubstr("memory"));
    EXPECT_THAT(Tensor::Zeros(DType::kU8, {1 << 30}).status(), exhausted);
    EXPECT_THAT(ReadFile(path).status(), exhausted);
    const Program large =
        Compile(*ParseGraph("graph f() { return iota([2**28]) }")).value();
    EXPECT_THAT(RunOnTensors(large, {}).status(), exhausted);
    EXPECT_THAT(Sum(1 << 20), IsOkAndHolds(1 << 21));
    return true;
  });
}

// Gives this process mounts of its own.
bool Isolate() {
  const std::string user = absl::StrCat(geteuid(), " ", geteuid(), " 1");
  const std::string group = absl::StrCat(getegid(), " ", getegid(), " 1");
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
         WriteFile("/proc/self/uid_map", user).ok() &&
         WriteFile("/proc/self/setgroups", "deny").ok() &&
         WriteFile("/proc/self/gid_map", group).ok();
}

TEST(FaultsTest, TheCachesDiskMayBeFullOrReadOnly) {
  const std::string disk = testing::TempDir() + "disk";
  const std::string spare = testing::TempDir() + "spare";
  for (const std::string& folder : {disk, spare}) fs::create_directory(folder);
  InChild([&] {
    if (!Isolate() || mount("none", disk.c_str(), "tmpfs", 0, "size=1m") != 0)
      return false;
    const CompileOptions options = {.cache_dir = disk};
    setenv("TMPDIR", disk.c_str(), 1);
    EXPECT_THAT(Sum(3, options),
                StatusIs(testing::_, HasSubstr("No space left")));
    setenv("TMPDIR", spare.c_str(), 1);
    EXPECT_THAT(Sum(3, options), IsOkAndHolds(6));

    // As in an image whose cache was filled when it was built.
    const std::string mine = absl::StrCat("/ferrite-", geteuid());
    for (const fs::path& path : fs::directory_iterator(spare + mine)) {
      if (path.extension() == ".so" || path.extension() == ".kernel")
        fs::copy(path, disk + mine);
    }
    fs::remove_all(spare + mine);
    EXPECT_EQ(mount("none", disk.c_str(), "tmpfs", MS_REMOUNT | MS_RDONLY, ""),
              0);
    for (const std::string& temporary : {spare, disk}) {
      setenv("TMPDIR", temporary.c_str(), 1);
      EXPECT_TRUE(Compile(*ParseGraph(kGraph), options).value().was_cached());
      EXPECT_THAT(Sum(3, options), IsOkAndHolds(6));
    }
    EXPECT_THAT(
        Compile(*ParseGraph("graph g(x: f32[3]) { return -x }"), options),
        StatusIs(testing::_, HasSubstr("Read-only file system")));
    return true;
  });
}

TEST(FaultsTest, ACacheThatCannotHoldExecutablesCostsOnlySpeed) {
  const std::string disk = testing::TempDir() + "noexec";
  fs::create_directory(disk);
  InChild([&] {
    if (!Isolate() || mount("none", disk.c_str(), "tmpfs", MS_NOEXEC, "") != 0)
      return false;
    EXPECT_THAT(Sum(3, {.cache_dir = disk}),
                StatusIs(StatusCode::kInternal, HasSubstr("cannot load")));
    const CompileOptions options = {.cache_dir = disk, .tier = Tier::kAuto};
    EXPECT_THAT(Sum(3, options), IsOkAndHolds(6));
    EXPECT_GT(Compile(*ParseGraph(kGraph), options).value().CountPrebuilt(), 0);
    return true;
  });
}

TEST(FaultsTest, NothingLeaksOverTenThousandCycles) {
  const auto count = [](const char* folder) {
    return std::ranges::distance(fs::directory_iterator(folder));
  };
  const auto libraries = [] {
    int total = 0;
    dl_iterate_phdr([](dl_phdr_info*, size_t,
                       void* sum) { return ++*static_cast<int*>(sum), 0; },
                    &total);
    return total;
  };
  const auto heap = [] {
    const struct mallinfo info = mallinfo();
    return int64_t{info.uordblks} + info.hblkhd;
  };
  // Some cycles are long enough to start a thread.
  const auto cycle = [](int times) {
    for (int i = 0; i < times; ++i) {
      const int64_t length = i % 100 == 0 ? 1 << 20 : 10;
      ASSERT_THAT(Sum(length), IsOkAndHolds(2 * length));
    }
  };
  cycle(200);
  const auto before = std::pair(count("/proc/self/fd"), libraries());
  const int64_t heap_before = heap();
  [[maybe_unused]] const int64_t space_before = AddressSpace();
  cycle(10'000);
  EXPECT_EQ(std::pair(count("/proc/self/fd"), libraries()), before);
  // The least allocation in each cycle would come to 320 kB.
  EXPECT_LT(heap() - heap_before, 100'000);
#ifndef __SANITIZE_ADDRESS__
  // A page in each cycle would come to 40 MB, and threads' stacks to more.
  EXPECT_LT(AddressSpace() - space_before, 20 << 20);
#endif
}

}  // namespace
}  // namespace ferrite
