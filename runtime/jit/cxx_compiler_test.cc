// Tests the compiler driver with its cache, on headers small enough to be
// quick.

#include "ferrite/runtime/jit/cxx_compiler.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/jit/cache.h"
#include "ferrite/runtime/jit/digest.h"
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
    return Call(libraries.paths[0]);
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
  EXPECT_FALSE(first->were_cached);
  EXPECT_EQ(Call(first->paths[0]), 41);
  EXPECT_EQ(Call(first->paths[1]), 42);
  EXPECT_TRUE(Compile({"kBase + 2"})->were_cached);
  options_.flags.back() = "-DBASE=50";
  EXPECT_THAT(Evaluate("kBase + 2"), IsOkAndHolds(52));
}

TEST_P(CxxCompilerTest, RebuildsWhatIsDamaged) {
  ASSERT_THAT(Evaluate("kBase"), IsOkAndHolds(40));
  Overwrite({".so", ".h", ".gch", ".pch"});
  EXPECT_THAT(Evaluate("kBase"), IsOkAndHolds(40));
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

TEST_F(CacheTest, GivesUpOnACompilerThatHangs) {
  const fs::path script = parent_ / "slow c++";
  ASSERT_THAT(WriteFile(script.native(), "#!/bin/sh\nsleep 1000\n"), IsOk());
  fs::permissions(script, fs::perms::owner_all);
  const auto compiler = CxxCompiler::Find(
      cache_, {.compiler = script, .timeout = absl::Milliseconds(50)});
  ASSERT_THAT(compiler, IsOk());
  EXPECT_THAT(compiler->Compile({{"int x;"}}),
              StatusIs(StatusCode::kDeadlineExceeded, HasSubstr("slow c++")));
}

}  // namespace
}  // namespace ferrite::jit
