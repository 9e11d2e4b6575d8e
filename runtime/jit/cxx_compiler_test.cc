// Tests the compiler driver with its cache, on headers small enough to be
// quick.

#include "ferrite/runtime/jit/cxx_compiler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/jit/cache.h"
#include "ferrite/runtime/jit/digest.h"
#include "ferrite/runtime/progress_line.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::jit {
namespace {

namespace fs = std::filesystem;

using ::absl::StatusCode;
using ::absl_testing::IsOk;
using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::HasSubstr;
using ::testing::Optional;

TEST(DigestTest, IsBlake2b) {
  EXPECT_EQ(Digest(""),
            "0e5751c026e543b2e8ab2eb06099daa1d1e5df47778f7787faab45cdf12fe3a8");
  EXPECT_EQ(Digest(std::string(128, 'a')),
            "ae2aa48507885c4c950fb809b2076f959cde9f8ea6da260d9a3587df33dac450");
  EXPECT_EQ(Digest(std::string(300, 'a') + "bc"),
            "2fb325ebf06634aa599da8dd97454f5ccd5c1c0e01cd6a20439c2cc1a5b4e172");
  EXPECT_NE(DigestList({{"ab", "c"}}), DigestList({{"a", "bc"}}));
}

class CacheTest : public testing::Test {
 protected:
  const ScratchFolder root_ = ScratchFolder::Create(testing::TempDir()).value();
  // Whatever a shell would make something of.
  const fs::path parent_ = root_.path() / "a \"b\" 'c' $(d); *";
  const Cache cache_ = Cache::Open(parent_).value();
};

TEST_F(CacheTest, IsPrivate) {
  EXPECT_EQ(cache_.folder().parent_path(), parent_);
  EXPECT_EQ(fs::status(cache_.folder()).permissions(), fs::perms::owner_all);
}

TEST_F(CacheTest, DropsDamagedEntries) {
  const fs::path entry = cache_.folder() / "key";
  EXPECT_EQ(cache_.Load("key"), std::nullopt);
  ASSERT_THAT(cache_.Store("key", "bytes"), IsOk());
  EXPECT_THAT(cache_.Load("key"), Optional(std::string("bytes")));

  fs::copy_file(entry, cache_.folder() / "other");
  EXPECT_EQ(cache_.Load("other"), std::nullopt);
  const std::string whole = ReadFile(entry.native()).value();
  for (const std::string& damaged :
       {"B" + whole.substr(1), whole.substr(0, 66), std::string()}) {
    ASSERT_THAT(WriteFile(entry.native(), damaged), IsOk());
    EXPECT_EQ(cache_.Load("key"), std::nullopt);
  }
}

TEST_F(CacheTest, FallsBackToTheTemporaryFolder) {
  const fs::path file = root_.path() / "file";
  ASSERT_THAT(WriteFile(file.native(), ""), IsOk());
  fs::permissions(cache_.folder(), fs::perms::all);
  const std::string previous = fs::temp_directory_path();

  setenv("TMPDIR", root_.path().c_str(), 1);
  EXPECT_EQ(Cache::Open(file)->folder().parent_path(), root_.path());
  EXPECT_EQ(Cache::Open(parent_)->folder().parent_path(), root_.path());
  setenv("TMPDIR", file.c_str(), 1);
  EXPECT_THAT(Cache::Open(file), StatusIs(StatusCode::kUnavailable,
                                          HasSubstr("FERRITE_CACHE_DIR")));
  setenv("TMPDIR", previous.c_str(), 1);
}

TEST_F(CacheTest, EvictsWhatWasUsedLongestAgo) {
  setenv("FERRITE_CACHE_MB", "1", 1);
  const Cache small = Cache::Open(parent_).value();
  unsetenv("FERRITE_CACHE_MB");
  const std::string bytes(100 << 10, 'x');
  const auto long_ago =
      fs::file_time_type::clock::now() - std::chrono::days(100);
  // A killed process left one folder, and another belongs to an entry.
  for (const char* name : {"scratch-left", "0.d"}) {
    fs::create_directory(small.folder() / name);
    fs::last_write_time(small.folder() / name, long_ago);
  }
  for (int i = 0; i < 40; ++i) {
    const std::string key = absl::StrCat(i);
    ASSERT_THAT(small.Store(key, bytes), IsOk());
    fs::last_write_time(small.folder() / key, long_ago + std::chrono::days(i));
    EXPECT_EQ(small.Load("1").has_value(), i >= 1);
  }
  std::set<std::string> names;
  for (const fs::path& path : fs::directory_iterator(small.folder()))
    names.insert(path.filename());
  EXPECT_THAT(names, testing::ElementsAre("1", "32", "33", "34", "35", "36",
                                          "37", "38", "39"));

  // What is in use stays, even beyond the limit.
  for (int i = 40; i < 60; ++i)
    ASSERT_THAT(small.Store(absl::StrCat(i), bytes), IsOk());
  EXPECT_EQ(small.Load("39"), std::nullopt);
  EXPECT_EQ(small.Load("40"), bytes);
}

TEST_F(CacheTest, RefusesALimitThatIsNoNumber) {
  setenv("FERRITE_CACHE_MB", "2G", 1);
  EXPECT_THAT(Cache::Open(parent_), StatusIs(StatusCode::kInvalidArgument,
                                             HasSubstr("FERRITE_CACHE_MB")));
  unsetenv("FERRITE_CACHE_MB");
}

TEST_F(CacheTest, WaitsForALockOnlyAsLongAsItIsTold) {
  const auto done = [] { return absl::OkStatus(); };
  const auto give_up = [] { return absl::DeadlineExceededError("enough"); };
  const auto take = [&] { return cache_.WithLock("a", done, give_up); };
  EXPECT_THAT(cache_.WithLock("a", take, done),
              StatusIs(StatusCode::kDeadlineExceeded));
  EXPECT_THAT(take(), IsOk());
}

// What `action` writes to the standard error stream, if that is a terminal.
std::string OnTerminal(absl::FunctionRef<void()> action) {
  const int screen = posix_openpt(O_RDWR | O_NOCTTY);
  EXPECT_EQ(unlockpt(screen), 0);
  const int terminal = open(ptsname(screen), O_WRONLY | O_NOCTTY);
  const int saved = dup(STDERR_FILENO);
  dup2(terminal, STDERR_FILENO);
  close(terminal);
  action();
  dup2(saved, STDERR_FILENO);
  close(saved);
  std::string text;
  for (char next = 0; read(screen, &next, 1) == 1;) text += next;
  close(screen);
  return text;
}

constexpr EmbeddedFile kHeaders[] = {
    {"a/prelude.h", "#ifndef A\n#define A\n#include \"b/base.h\"\n#endif\n"},
    {"b/base.h", "constexpr int kBase = BASE;\n"}};

// The parameter names the compiler.
class CxxCompilerTest : public CacheTest,
                        public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (!GetParam().empty() && !CxxCompiler::Find(cache_, options_).ok()) {
      GTEST_SKIP() << GetParam() << " is not installed";
    }
  }

  absl::StatusOr<CxxCompiler::Libraries> Compile(
      const std::vector<std::string>& expressions) const {
    std::vector<std::string> sources;
    for (const std::string& expression : expressions) {
      sources.push_back(absl::StrCat("#include \"a/prelude.h\"\n",
                                     "extern \"C\" int f() { return ",
                                     expression, "; }\n"));
    }
    FERRITE_ASSIGN_OR_RETURN(const CxxCompiler compiler,
                             CxxCompiler::Find(cache_, options_));
    return compiler.Compile(sources);
  }

  static int Call(const fs::path& path) {
    void* library = dlopen(path.c_str(), RTLD_NOW);
    const int result = reinterpret_cast<int (*)()>(dlsym(library, "f"))();
    dlclose(library);
    return result;
  }

  absl::StatusOr<int> Evaluate(const std::string& expression) const {
    FERRITE_ASSIGN_OR_RETURN(const auto libraries, Compile({expression}));
    return Call(libraries[0]);
  }

  void Overwrite(const std::vector<std::string>& extensions) const {
    int count = 0;
    for (const auto& file : fs::recursive_directory_iterator(cache_.folder())) {
      if (std::ranges::count(extensions, file.path().extension().native())) {
        count += WriteFile(file.path().native(), "#error damaged\n").ok();
      }
    }
    ASSERT_GT(count, 0);
  }

  CxxCompiler::Options options_ = {
      .compiler = GetParam(),
      .flags = {"-fPIC", "-std=c++17", "-DBASE=40"},
      .headers = kHeaders,
      .headers_digest = DigestFiles(kHeaders),
      .prelude = "a/prelude.h"};
};

INSTANTIATE_TEST_SUITE_P(, CxxCompilerTest, testing::Values("", "clang++"),
                         [](const auto& info) {
                           return info.param.empty() ? "Default" : "Clang";
                         });

TEST_P(CxxCompilerTest, CompilesOnceForEachSourceAndFlags) {
  const auto first = Compile({"kBase + 1", "kBase + 2"});
  ASSERT_THAT(first, IsOk());
  EXPECT_EQ(Call(first->at(0)), 41);
  EXPECT_EQ(Call(first->at(1)), 42);
  // A second compilation would put another file in its place.
  const std::filesystem::path link = first->at(1).string() + ".link";
  std::filesystem::create_hard_link(first->at(1), link);
  EXPECT_TRUE(std::filesystem::equivalent(Compile({"kBase + 2"})->at(0), link));
  options_.flags.back() = "-DBASE=50";
  EXPECT_THAT(Evaluate("kBase + 2"), IsOkAndHolds(52));
}

TEST_P(CxxCompilerTest, RebuildsWhatIsDamaged) {
  ASSERT_THAT(Evaluate("kBase"), IsOkAndHolds(40));
  Overwrite({".so", ".h", ".gch", ".pch"});
  EXPECT_THAT(Evaluate("kBase"), IsOkAndHolds(40));
}

TEST_P(CxxCompilerTest, IsNotMisledByAPreludeThatStillCompiles) {
  ASSERT_THAT(Evaluate("kBase"), IsOkAndHolds(40));
  Overwrite({".gch", ".pch"});
  for (const auto& file : fs::recursive_directory_iterator(cache_.folder())) {
    if (file.path().filename() == "base.h") {
      ASSERT_THAT(WriteFile(file.path().native(), "constexpr int kBase = 7;"),
                  IsOk());
    }
  }
  EXPECT_THAT(Evaluate("kBase + 1"), IsOkAndHolds(41));
}

TEST_P(CxxCompilerTest, ServesProcessesAtOnceThoughSomeAreKilled) {
  std::vector<pid_t> children;
  for (int i = 0; i < 6; ++i) {
    children.push_back(fork());
    ASSERT_GE(children.back(), 0);
    if (children.back() > 0) continue;
    // The first few die within a write, of a header or of a source.
    const rlim_t bytes = i < 3 ? 1 + 30 * i : RLIM_INFINITY;
    const rlimit size = {bytes, bytes}, no_core = {};
    setrlimit(RLIMIT_FSIZE, &size);
    setrlimit(RLIMIT_CORE, &no_core);
    _exit(Evaluate(absl::StrCat("kBase + ", i % 2)).value_or(0));
  }
  for (int i = 0; i < 6; ++i) {
    int status = 0;
    waitpid(children[i], &status, 0);
    if (i >= 3) {
      EXPECT_TRUE(testing::ExitedWithCode(40 + i % 2)(status)) << status;
    }
  }
  EXPECT_THAT(Evaluate("kBase + 1"), IsOkAndHolds(41));
}

TEST_P(CxxCompilerTest, ShowsProgressOnlyOnATerminalAndOnlyWhenCold) {
  testing::internal::CaptureStderr();
  EXPECT_THAT(Evaluate("1"), IsOk());
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  const auto compile = [&] { EXPECT_THAT(Evaluate("2"), IsOk()); };
  EXPECT_THAT(OnTerminal(compile),
              testing::AllOf(HasSubstr("ferrite: compiling kernels"),
                             testing::EndsWith("\r\033[K")));
  EXPECT_EQ(OnTerminal(compile), "");
  EXPECT_EQ(OnTerminal([&] {
              ProgressLine outer;
              outer.Show("tuning");
              EXPECT_THAT(Evaluate("3"), IsOk());
            }),
            "\r\033[Kferrite: tuning\r\033[K");
}

TEST_P(CxxCompilerTest, ServesThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([this, i] {
      EXPECT_THAT(Evaluate(absl::StrCat(i % 2)), IsOkAndHolds(i % 2));
    });
  }
}

TEST_P(CxxCompilerTest, QuotesTheCompilersErrors) {
  EXPECT_THAT(Evaluate("no_such_name"),
              StatusIs(StatusCode::kInternal, HasSubstr("no_such_name")));
}

TEST_F(CacheTest, NamesAMissingCompiler) {
  EXPECT_THAT(CxxCompiler::Find(cache_, {.compiler = "no such c++"}),
              StatusIs(StatusCode::kUnavailable, HasSubstr("\"no such c++\"")));
}

// The start of a script that stands in for a compiler.
std::string ScriptThatIs(std::string_view version) {
  return absl::StrCat(
      "#!/bin/sh\n[ \"$1\" = -E ] && exec echo version: ", version, "\n");
}

TEST_F(CacheTest, NamesACompilerThatIsTooOld) {
  for (const char* version : {"GCC 10", "Clang 13"}) {
    const fs::path script = parent_ / version;
    ASSERT_THAT(WriteFile(script.native(), ScriptThatIs(version)), IsOk());
    fs::permissions(script, fs::perms::owner_all);
    EXPECT_THAT(
        CxxCompiler::Find(cache_, {.compiler = script, .headers = kHeaders})
            ->Compile({{"int x;"}}),
        StatusIs(StatusCode::kUnavailable,
                 HasSubstr(absl::StrCat(" is ", version,
                                        ", but Ferrite needs GCC 11"))));
  }
}

TEST_F(CacheTest, KeepsNothingFromACompilerThatGoesWrong) {
  const fs::path script = parent_ / "bad c++";
  for (
      const auto& [body, message] :
      {std::pair{"echo oops; exit 3", "failed with status 3:\noops"},
       {"kill -KILL $$", "was killed by signal 9"},
       {"exit 0", "did not write a whole library"},
       {R"(for word; do [ "$last" = -o ] && head -c 999 /bin/sh >"$word"; last=$word; done)",
        "did not write a whole library"}}) {
    ASSERT_THAT(
        WriteFile(script.native(), absl::StrCat(ScriptThatIs("GCC 14"), body)),
        IsOk());
    fs::permissions(script, fs::perms::owner_all);
    const auto compiler = CxxCompiler::Find(
        cache_,
        {.compiler = script, .headers = kHeaders, .prelude = "a/prelude.h"});
    EXPECT_THAT(compiler->Compile({{"int x;"}}),
                StatusIs(StatusCode::kInternal, HasSubstr(message)));
  }
  for (const fs::path& path : fs::directory_iterator(cache_.folder())) {
    EXPECT_THAT(path.filename(),
                testing::Not(testing::ContainsRegex("scratch|so$")));
  }
}

TEST_F(CacheTest, GivesUpOnACompilerThatHangs) {
  const fs::path script = parent_ / "slow c++";
  ASSERT_THAT(WriteFile(script.native(), "#!/bin/sh\nsleep 1000\n"), IsOk());
  fs::permissions(script, fs::perms::owner_all);
  const auto compiler =
      CxxCompiler::Find(cache_, {.compiler = script,
                                 .headers = kHeaders,
                                 .timeout = absl::Milliseconds(50)});
  ASSERT_THAT(compiler, IsOk());
  EXPECT_THAT(compiler->Compile({{"int x;"}}),
              StatusIs(StatusCode::kDeadlineExceeded, HasSubstr("slow c++")));
}

// The script's child holds a FIFO open, so reading it to the end shows that the
// child has gone.
TEST_F(CacheTest, CompilersEndWithAnInterruptOrWithTheirProcess) {
  const fs::path script = parent_ / "slow c++";
  const fs::path fifo = parent_ / "slow c++.fifo";
  ASSERT_THAT(WriteFile(script.native(),
                        "#!/bin/sh\n(echo; sleep 1000) >\"$0.fifo\"\nexit 1\n"),
              IsOk());
  fs::permissions(script, fs::perms::owner_all);
  ASSERT_EQ(mkfifo(fifo.c_str(), S_IRWXU), 0);
  const fs::path stop = parent_ / "stop";
  for (const bool is_killed : {true, false}) {
    const pid_t host = fork();
    ASSERT_GE(host, 0);
    if (host == 0) {
      const auto compiler = CxxCompiler::Find(
          cache_, {.compiler = script,
                   .headers = kHeaders,
                   .interrupt = {[&] { return fs::exists(stop); }}});
      _exit(static_cast<int>(compiler->Compile({{"int x;"}}).status().code()));
    }
    std::ifstream child(fifo);
    ASSERT_EQ(child.get(), '\n');
    if (is_killed) {
      kill(host, SIGKILL);
    } else {
      ASSERT_THAT(WriteFile(stop.native(), ""), IsOk());
    }
    EXPECT_EQ(child.get(), EOF);
    int status = 0;
    waitpid(host, &status, 0);
    EXPECT_EQ(WEXITSTATUS(status),
              is_killed ? 0 : static_cast<int>(StatusCode::kCancelled));
  }
}

}  // namespace
}  // namespace ferrite::jit
