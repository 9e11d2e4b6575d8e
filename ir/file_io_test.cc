#include "ferrite/ir/file_io.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iterator>
#include <string>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

namespace fs = std::filesystem;

using ::absl_testing::IsOk;
using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::HasSubstr;

class FileIoTest : public testing::Test {
 protected:
  FileIoTest() {
    fs::remove_all(folder_);
    fs::create_directories(folder_ + "inner");
    umask(022);
  }

  int Mode() const { return static_cast<int>(fs::status(path_).permissions()); }

  const std::string folder_ = testing::TempDir() + "files/";
  const std::string path_ = folder_ + "file";
};

TEST_F(FileIoTest, ANewFileFollowsTheUmaskUnlessItIsPrivate) {
  ASSERT_THAT(ReplaceFile(path_, "a"), IsOk());
  EXPECT_EQ(Mode(), 0644);
  fs::remove(path_);
  ASSERT_THAT(ReplaceFile(path_, "a", Readers::kOwnerOnly), IsOk());
  EXPECT_EQ(Mode(), 0600);
}

TEST_F(FileIoTest, AReplacedFileKeepsItsMode) {
  ASSERT_THAT(WriteFile(path_, "old"), IsOk());
  for (const Readers readers : {Readers::kAsUmaskAllows, Readers::kOwnerOnly}) {
    for (const int mode : {0600, 0664, 0750}) {
      chmod(path_.c_str(), mode);
      ASSERT_THAT(ReplaceFile(path_, "new", readers), IsOk());
      EXPECT_EQ(Mode(), mode);
    }
  }
}

TEST_F(FileIoTest, AFailedWriteLeavesTheOldFileAndNothingElse) {
  ASSERT_THAT(WriteFile(path_, "old"), IsOk());
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight = {4, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const absl::Status status = ReplaceFile(path_, "far too long");
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(status.message(), path_ + ": cannot write: File too large");
  EXPECT_THAT(ReadFile(path_), IsOkAndHolds("old"));
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(folder_)), 2);
}

TEST_F(FileIoTest, WritesThroughLinks) {
  const std::string link = folder_ + "link";
  fs::create_symlink("inner/link", link);
  fs::create_symlink("../file", folder_ + "inner/link");
  for (const char* contents : {"created", "replaced"}) {
    ASSERT_THAT(ReplaceFile(link, contents), IsOk());
    EXPECT_TRUE(fs::is_symlink(link));
    EXPECT_THAT(ReadFile(path_), IsOkAndHolds(contents));
  }
  fs::create_symlink("loop", folder_ + "loop");
  EXPECT_THAT(ReplaceFile(folder_ + "loop", ""),
              StatusIs(_, HasSubstr("symbolic links")));
}

TEST_F(FileIoTest, TakesTheLongestName) {
  EXPECT_THAT(ReplaceFile(folder_ + std::string(255, 'n'), "a"), IsOk());
}

TEST_F(FileIoTest, AppendsToARedirectedDescriptor) {
  const int file = open(path_.c_str(), O_WRONLY | O_CREAT, 0600);
  ASSERT_EQ(write(file, "1", 1), 1);
  EXPECT_THAT(ReplaceFile("/dev/fd/" + std::to_string(file), "2"), IsOk());
  ASSERT_EQ(write(file, "3", 1), 1);
  close(file);
  EXPECT_THAT(ReadFile(path_), IsOkAndHolds("123"));
}

TEST_F(FileIoTest, WritesIntoAPipe) {
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  const int reader = open(path_.c_str(), O_RDONLY | O_NONBLOCK);
  EXPECT_THAT(ReplaceFile(path_, "p"), IsOk());
  char got = 0;
  EXPECT_EQ(read(reader, &got, 1), 1);
  close(reader);
  EXPECT_EQ(got, 'p');
  EXPECT_TRUE(fs::is_fifo(path_));
}

TEST_F(FileIoTest, NamesAGitLfsPointer) {
  ASSERT_THAT(WriteFile(path_,
                        "version https://git-lfs.github.com/spec/v1\n"
                        "oid sha256:4d7a\nsize 12345\n"),
              IsOk());
  EXPECT_THAT(ReadFile(path_), StatusIs(_, HasSubstr("Git LFS pointer")));
  EXPECT_THAT(ReadFileStart(path_, 7), IsOkAndHolds("version"));
  EXPECT_THAT(RefuseLfsPointer(path_, "version 2"), IsOk());
}

}  // namespace
}  // namespace ferrite
