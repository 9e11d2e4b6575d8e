#include <fstream>
#include <sstream>

#include "ferrite/codegen/embedded_file.h"
#include "ferrite/tools/bazel/test_files.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;

TEST(EmbedTest, HoldsOurFilesByteForByte) {
  std::ostringstream expected;
  expected << std::ifstream("tools/bazel/precompiled_test.h").rdbuf();
  const EmbeddedFile& file = TestFiles().front();
  EXPECT_EQ(file.path, "ferrite/tools/bazel/precompiled_test.h");
  EXPECT_EQ(file.contents, expected.str());
}

TEST(EmbedTest, NamesExternalFilesByIncludePath) {
  EXPECT_THAT(
      TestFiles(),
      Contains(AllOf(Field(&EmbeddedFile::path, "hwy/highway.h"),
                     Field(&EmbeddedFile::contents, HasSubstr("HWY_TARGET")))));
}

}  // namespace
}  // namespace ferrite
