// Runs the command within a test.

#ifndef FERRITE_TOOLS_CLI_COMMAND_TESTING_H_
#define FERRITE_TOOLS_CLI_COMMAND_TESTING_H_

#include <filesystem>
#include <ostream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/tools/cli/command.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cli {

struct Result {
  int status;
  std::string out;
  std::string err;
};

inline void PrintTo(const Result& result, std::ostream* stream) {
  *stream << "status " << result.status << "\n" << result.out << result.err;
}

// The words of `line` are separated by spaces.
inline Result Ferrite(std::string_view line) {
  const std::vector<std::string> words =
      absl::StrSplit(line, ' ', absl::SkipEmpty());
  std::ostringstream out, err;
  const int status = RunCommand(words, out, err);
  return {status, out.str(), err.str()};
}

inline auto Prints(const std::string& text) {
  return testing::FieldsAre(0, testing::HasSubstr(text), testing::_);
}

// Each test works in an empty directory.
class InEmptyDirectory : public testing::Test {
 protected:
  InEmptyDirectory() {
    const auto directory =
        std::filesystem::path(testing::TempDir()) /
        testing::UnitTest::GetInstance()->current_test_suite()->name();
    std::filesystem::remove_all(directory);
    std::filesystem::create_directories(directory);
    std::filesystem::current_path(directory);
  }
  ~InEmptyDirectory() override { std::filesystem::current_path(start_); }

  static void Write(std::string_view path, std::string_view contents) {
    ASSERT_TRUE(WriteFile(path, contents).ok());
  }

 private:
  std::filesystem::path start_ = std::filesystem::current_path();
};

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_COMMAND_TESTING_H_
