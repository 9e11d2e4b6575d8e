#include "ferrite/ir/mapped_file.h"

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/tensor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::HasSubstr;

class MappedFileTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_THAT(ReplaceFile(path_, bytes_), IsOk()); }

  Tensor Borrow() const {
    const auto file = MappedFile::Open(path_).value();
    return Tensor::Borrow(DType::kU8, {1 << 20}, file->bytes(), file).value();
  }

  static std::string BytesOf(const Tensor& tensor) {
    return Collect([&](ByteSink sink) { tensor.Stream(sink); });
  }

  const std::string path_ = testing::TempDir() + "/mapped";
  const std::string bytes_ = std::string(1 << 20, 'a');
};

TEST_F(MappedFileTest, ATensorOutlivesItsFile) {
  const Tensor tensor = Borrow();
  EXPECT_TRUE(tensor.is_borrowed());
  ASSERT_THAT(ReplaceFile(path_, "other"), IsOk());
  EXPECT_THAT(tensor.CheckUnchanged(), IsOk());
  std::filesystem::remove(path_);
  tensor.Evict();
  EXPECT_TRUE(BytesOf(tensor) == bytes_);
}

TEST_F(MappedFileTest, AChangeGoesToACopy) {
  const Tensor tensor = Borrow();
  Tensor copy = tensor;
  copy.mutable_bytes()[1] = std::byte{'b'};
  EXPECT_EQ(BytesOf(copy).substr(0, 3), "aba");
  EXPECT_TRUE(BytesOf(tensor) == bytes_);
}

TEST_F(MappedFileTest, NoticesAFileThatIsWrittenOver) {
  const Tensor tensor = Borrow();
  std::ofstream(path_) << "other";
  EXPECT_THAT(tensor.CheckUnchanged(), StatusIs(_, HasSubstr(path_)));
}

TEST_F(MappedFileTest, RefusesWhatIsMissingOrTooShort) {
  EXPECT_THAT(MappedFile::Open(path_ + ".not"),
              StatusIs(absl::StatusCode::kNotFound));
  EXPECT_FALSE(Tensor::Borrow(DType::kF32, {2}, "seven b").ok());
}

}  // namespace
}  // namespace ferrite
