#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/runtime/cuda/nvrtc.h"
#include "ferrite/tools/cli/command.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cli {
namespace {

namespace fs = std::filesystem;

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Key;

using Files = std::map<std::string, std::string>;

// Each test works in an empty directory.
class CompileTest : public testing::Test {
 protected:
  void SetUp() override {
    const fs::path directory = fs::path(testing::TempDir()) / "compile";
    fs::remove_all(directory);
    fs::create_directories(directory);
    fs::current_path(directory);
    Write("g.fir", R"(graph scale(x: f16[n, 3] strides [1, n], "k.0": size) {
                        require n >= 2
                        return y: x * f16[3] {1, 2, 3} * "k.0"
                      })");
  }
  void TearDown() override { fs::current_path(start_); }

  static void Write(std::string_view path, std::string_view contents) {
    ASSERT_TRUE(WriteFile(path, contents).ok());
  }

  // Returns what the command says, which is nothing unless it fails.
  static std::string Compile(std::string_view arguments) {
    const std::vector<std::string> words =
        absl::StrSplit(absl::StrCat("compile ", arguments), ' ');
    std::ostringstream said;
    const int status = RunCommand(words, said, said);
    EXPECT_EQ(status, said.view().empty() ? 0 : 2) << said.view();
    return said.str();
  }

  static Files Read(const fs::path& folder) {
    Files files;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (!entry.is_regular_file()) continue;
      files[entry.path().lexically_relative(folder)] =
          *ReadFile(entry.path().string());
    }
    return files;
  }

  static void ExpectTheSameAnywhere(const std::string& flags) {
    fs::create_directory("far");
    fs::copy_file("g.fir", "far/other.fir");
    ASSERT_EQ(Compile("g.fir -o a " + flags), "");
    ASSERT_EQ(Compile("far/other.fir -o far/b/c " + flags), "");
    EXPECT_TRUE(Read("a") == Read("far/b/c"));
  }

 private:
  fs::path start_ = fs::current_path();
};

TEST_F(CompileTest, DocumentsTheHeader) {
  ASSERT_EQ(Compile("g.fir -o out --namespace a::b --size n=7 --size k.0=2"),
            "");
  EXPECT_THAT(Read("out")["scale.h"],
              AllOf(HasSubstr("namespace a::b {"), HasSubstr(" Scale : "),
                    HasSubstr("// Tuned for k.0 = 2, n = 7,"),
                    HasSubstr("// n must be at least 2."),
                    HasSubstr("// f16[n, 3], with strides [1, n]\n"),
                    HasSubstr("View<const ::ferrite::aot::Float16, 2> x"),
                    HasSubstr("k_0 = FERRITE_INFER_SIZE;  // \"k.0\"\n")));
}

TEST_F(CompileTest, WritesEveryHeaderThatTheRuntimeIncludes) {
  ASSERT_EQ(Compile("g.fir -o out"), "");
  const Files files = Read("out");
  EXPECT_THAT(files,
              AllOf(Contains(Key("scale.mk")), Contains(Key("scale.cmake")),
                    Contains(Key("kernel_headers/hwy/highway.h"))));
  for (const auto& [path, text] : files) {
    if (path.starts_with("kernel_headers/hwy/")) continue;
    for (const std::string_view line : absl::StrSplit(text, '\n')) {
      if (!line.starts_with("#include \"")) continue;
      const std::string header(line.substr(10, line.find('"', 10) - 10));
      EXPECT_TRUE(files.contains(header) ||
                  files.contains("kernel_headers/" + header) ||
                  header == "benchmark/benchmark.h")
          << path << " includes " << header;
    }
  }
}

TEST_F(CompileTest, GivesTheSameCpuFilesAnywhere) {
  ExpectTheSameAnywhere("--device=cpu");
}

TEST_F(CompileTest, GivesTheSameCudaFilesAnywhere) {
  if (!cuda::Nvrtc::Load().ok()) GTEST_SKIP() << "no NVRTC";
  ExpectTheSameAnywhere("--device=cuda --arch=sm_89");
  Files files = Read("a");
  EXPECT_THAT(files["scale.h"], HasSubstr("Variants: sm_89, ptx."));
  EXPECT_THAT(files["scale.data.bin"],
              AllOf(HasSubstr("\177ELF"), HasSubstr(".target sm_80")));
}

TEST_F(CompileTest, KeepsOneCopyOfAConstantOutOfTheSources) {
  std::string values = "12345.5";
  for (int i = 1; i < 65536; ++i) absl::StrAppend(&values, ", ", i);
  Write("w.fir",
        "graph w(x: f32[65536]) { return x * f32[65536] {" + values + "} }");
  ASSERT_EQ(Compile("w.fir -o out --no-runtime"), "");
  for (const auto& [path, text] : Read("out")) {
    if (path == "w.data.bin") {
      EXPECT_EQ(text.size(), 4 * 65536);
    } else {
      EXPECT_LT(text.size(), 8000) << path;
    }
  }
}

TEST_F(CompileTest, WritesOnlyTheChosenInstructionSets) {
  ASSERT_EQ(Compile("g.fir -o out --no-runtime --isa baseline --isa avx2"), "");
  Files files = Read("out");
  EXPECT_THAT(files["scale.h"], HasSubstr("Variants: avx2, baseline."));
  EXPECT_TRUE(files.contains("scale.avx2.cc"));
  EXPECT_FALSE(files.contains("scale.avx512.cc"));
}

TEST_F(CompileTest, RewritesOnlyWhatChanges) {
  ASSERT_EQ(Compile("g.fir -o out --size n=8"), "");
  const auto long_ago = fs::last_write_time("g.fir") - std::chrono::hours(1);
  fs::last_write_time("out/scale.h", long_ago);
  fs::last_write_time("out/scale.mk", long_ago);
  ASSERT_EQ(Compile("g.fir -o out --size n=9"), "");
  EXPECT_GT(fs::last_write_time("out/scale.h"), long_ago);
  EXPECT_EQ(fs::last_write_time("out/scale.mk"), long_ago);
}

TEST_F(CompileTest, HidesNoHeaderOfTheCLibrary) {
  ASSERT_EQ(Compile("g.fir -o out --isa baseline --name features"), "");
  ASSERT_EQ(Compile("g.fir -o out --isa baseline --name math"), "");
  Write("models.h", "#include \"features.h\"\n#include \"math.h\"\n");
  constexpr std::string_view kUses = R"(
      #include <cmath>
      double root = std::sqrt(2.0);
      Features first;
      Math second;)";
  Write("direct.cc", absl::StrCat(*ReadFile("models.h"), kUses));
  Write("nested.cc", absl::StrCat("#include \"models.h\"", kUses));
  for (const char* arguments : {"-I out direct.cc", "-iquote out nested.cc"}) {
    const std::string command = absl::StrCat(
        "${FERRITE_CXX:-c++} -std=c++20 -fsyntax-only ", arguments);
    // NOLINTNEXTLINE(bugprone-command-processor): the shell finds the compiler.
    EXPECT_EQ(std::system(command.c_str()), 0) << arguments;
  }
}

TEST_F(CompileTest, RejectsBadUsageAndWritesNothing) {
  for (const auto& [arguments, message] : {
           std::pair{"g.fir", "compile needs -o DIR"},
           {"none.fir -o out", "none.fir"},
           {"g.fir -o g.fir/out", "cannot make"},
           {"g.fir -o out --name ../x", "a library's name"},
           {"g.fir -o out --namespace a.b", "a namespace"},
           {"g.fir -o out --cores 0", "--cores takes 1 to"},
           {"g.fir -o out --isa neon", "avx512, avx2 or baseline"},
           {"g.fir -o out --device cuda --isa avx2", "needs --device cpu"},
           {"g.fir -o out --arch sm_90", "--arch needs --device cuda"},
           {"g.fir -o out --device cuda --cores 2", "needs --device cpu"},
           {"g.fir -o out --device cuda --arch 90", "such as sm_90"},
           {"g.fir -o out --device cuda --arch sm_75", "sm_80 or later"},
       }) {
    EXPECT_THAT(Compile(arguments), HasSubstr(message));
    EXPECT_FALSE(fs::exists("out")) << arguments;
  }
}

}  // namespace
}  // namespace ferrite::cli
