// No subcommand may replace an input, or a file of another kind than it writes.

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/tools/cli/command_testing.h"
#include "ferrite/tools/cli/npy.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cli {
namespace {

namespace fs = std::filesystem;

using ::testing::_;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

class OutputGuardTest : public InEmptyDirectory {
 protected:
  void SetUp() override {
    Write("f.fir", "# Mine.\ngraph f(x: f32[2]) { return a: -x, y: x + x }");
    Write("y.npy", *SerializeNpy(*Tensor::Zeros(DType::kF32, {2})));
  }

  static void Record() {
    ASSERT_EQ(Ferrite("cut f.fir --kernel 0 -o f.fird").status, 0);
  }

  static std::map<fs::path, std::string> AllFiles() {
    std::map<fs::path, std::string> files;
    for (const fs::path& path : fs::recursive_directory_iterator(".")) {
      files[path] = ReadFile(path.native()).value_or("");
    }
    return files;
  }

  static void ExpectRefusal(std::string_view line, const std::string& cause) {
    const auto before = AllFiles();
    EXPECT_THAT(Ferrite(line), FieldsAre(2, "", HasSubstr(cause))) << line;
    EXPECT_TRUE(AllFiles() == before) << line;
  }
};

TEST_F(OutputGuardTest, KeepsInputsUnderAnyName) {
  Record();
  Write("f.tuning", "ferrite-tuning 1\nend\n");
  fs::create_symlink("f.fir", "soft.fir");
  fs::create_hard_link("f.fir", "hard.fir");
  fs::create_directory_symlink(".", "here");
  for (const char* line : {
           "convert f.fir -o f.fir",
           "convert f.fir -o soft.fir",
           "convert soft.fir -o here/f.fir",
           "convert f.fir -o hard.fir",
           "cut f.fird --kernel 0 -o new.fir -o ./f.fird",
           "minimize f.fird -o f.fird",
           "run f.fir --input x=y.npy -o .",
           "bench f.fir --trace f.fir",
           "bench f.fir --tuning f.tuning --trace f.tuning",
           "replay f.fir f.fird --junit f.fird",
       }) {
    ExpectRefusal(line, "will not replace the input");
  }
}

TEST_F(OutputGuardTest, KeepsADumpThatWouldBeRecordedAgain) {
  ASSERT_EQ(Ferrite("run f.fir --dump d").status, 0);
  const fs::path dump = *fs::directory_iterator("d");
  EXPECT_EQ(fs::status(dump).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  const std::string line = absl::StrCat("run ", dump.native(), " --dump d");
  ExpectRefusal(line, "will not replace the input");
  EXPECT_EQ(Ferrite(line + " --input x=y.npy").status, 0);
}

TEST_F(OutputGuardTest, KeepsAModelsExternalData) {
  // A model whose one initializer has its elements in y.npy.
  Write("m.onnx", "\x3a\x15\x2a\x13\x6a\x11\x0a\x08location\x12\x05y.npy");
  ExpectRefusal("bench m.onnx --trace y.npy", "the input 'y.npy'");
}

TEST_F(OutputGuardTest, KeepsFilesOfOtherKinds) {
  Record();
  ExpectRefusal("replay --junit f.fird f.fir", "not a JUnit report");
  Write("pom.xml", "<?xml version=\"1.0\"?>\n<project/>\n");
  ExpectRefusal("replay f.fir --junit pom.xml", "not a JUnit report");
  Write("config.json", "{}");
  ExpectRefusal("bench f.fir --trace config.json", "not a trace");
  fs::create_symlink("y.npy", "link.firb");
  ExpectRefusal("convert f.fir -o link.firb", "not a graph in the binary form");
  Write("notes.fir", "# On graphs\ngraphs are fused");
  ExpectRefusal("convert f.fir -o notes.fir", "not a graph in the text form");
  Write("notes.fird", "text");
  ExpectRefusal("cut f.fir --kernel 0 -o notes.fird", "not a dump");
  Write("y.npy", "text");
  ExpectRefusal("run f.fir -o .", "not a NumPy array");
}

TEST_F(OutputGuardTest, ReplacesWhatItWroteAndEmptyFiles) {
  Write("r.xml", "");
  fs::copy_file("f.fir", "g.fir");
  for (const char* line : {
           "convert f.fir -o g.firb",
           "cut f.fir --kernel 0 -o g.fir -o g.fird",
           "run f.fir -o .",
           "bench f.fir --trace t.json",
           "replay f.fir --junit r.xml",
           "replay f.fir --junit /dev/null",
           "tune f.fir --seconds 0 -o /dev/null",
       }) {
    EXPECT_EQ(Ferrite(line).status, 0) << line;
    EXPECT_EQ(Ferrite(line).status, 0) << line;
  }
}

TEST_F(OutputGuardTest, CompileKeepsWhatItDidNotWrite) {
  for (const fs::path name :
       {"f.h", "f.cc", "f.mk", "f.flags", "f.data.bin", "dlpack/dlpack.h"}) {
    const fs::path path = "out" / name;
    fs::create_directories(path.parent_path());
    Write(path.native(), "by hand\n");
    ExpectRefusal("compile f.fir -o out", path.native() + ": will not replace");
    fs::remove_all("out");
  }
}

TEST_F(OutputGuardTest, CompileRenewsTheFolderOfAnotherRelease) {
  ASSERT_EQ(Ferrite("compile f.fir -o out").status, 0);
  const auto fresh = AllFiles();
  for (const auto& file : fs::recursive_directory_iterator("out")) {
    if (!file.is_regular_file()) continue;
    Write(file.path().native(), *ReadFile(file.path().native()) + "older");
  }
  EXPECT_THAT(Ferrite("compile f.fir -o out"), FieldsAre(0, "", ""));
  EXPECT_TRUE(AllFiles() == fresh);
}

TEST_F(OutputGuardTest, NamesAGitLfsPointerInPlaceOfAnyInput) {
  for (const char* name :
       {"p.fir", "p.firb", "p.fird", "p.onnx", "p.npy", "p.tuning"}) {
    Write(name, "version https://git-lfs.github.com/spec/v1\nsize 8\n");
  }
  for (const char* line :
       {"run p.fir", "run p.firb", "run p.fird", "run p.onnx",
        "run f.fir --input x=p.npy", "run f.fir --tuning p.tuning",
        "tune f.fir -o p.tuning"}) {
    EXPECT_THAT(Ferrite(line), FieldsAre(2, _, HasSubstr("Git LFS pointer")))
        << line;
  }
}

}  // namespace
}  // namespace ferrite::cli
