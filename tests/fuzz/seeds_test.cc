// A short and repeatable round of fuzzing, with no sanitizer or feedback.

#include <cstddef>
#include <filesystem>
#include <map>
#include <random>
#include <string>

#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/tests/fuzz/mutation.h"
#include "ferrite/tests/fuzz/readers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::fuzz {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::string> Seeds(const Reader& reader) {
  std::map<std::string, std::string> seeds;
  for (const char* folder : {"testdata", "tests/fuzz/seeds"}) {
    for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
      if (path.extension() == absl::StrCat(".", reader.extension)) {
        seeds[path] = ReadFile(path.native()).value();
      }
    }
  }
  return seeds;
}

class SeedsTest : public testing::TestWithParam<Reader> {};

INSTANTIATE_TEST_SUITE_P(, SeedsTest,
                         testing::ValuesIn(Readers().begin(), Readers().end()),
                         [](const auto& info) {
                           return std::string(info.param.extension);
                         });

TEST_P(SeedsTest, TakesOrRefusesEachMutant) {
  constexpr int kMutants = 3000;
  const Reader& reader = GetParam();
  const auto seeds = Seeds(reader);
  ASSERT_FALSE(seeds.empty());
  int taken = 0;
  for (const auto& [path, seed] : seeds) {
    ASSERT_THAT(reader.check(seed), absl_testing::IsOkAndHolds(true)) << path;
    for (size_t i = 0; i < kMutants / seeds.size(); ++i) {
      std::mt19937 random(i);
      std::string file = seed;
      for (size_t changes = 0; changes <= i % 3; ++changes)
        file = Mutate(file, reader.syntax, random);
      const absl::StatusOr<bool> result = reader.check(file);
      ASSERT_THAT(result, absl_testing::IsOk()) << path << ", mutant " << i;
      taken += *result;
    }
  }
  // The mutants are neither all harmless nor all hopeless.
  EXPECT_GT(taken, kMutants / 100);
  EXPECT_LT(taken, kMutants * 9 / 10);
}

TEST_P(SeedsTest, RefusesEachTruncation) {
  const Reader& reader = GetParam();
  for (const auto& [path, seed] : Seeds(reader)) {
    const size_t end = reader.syntax == Reader::Syntax::kText
                           ? seed.find_last_not_of('\n') + 1
                           : seed.size();
    for (size_t size = 0; size < end; ++size) {
      const absl::StatusOr<bool> taken = reader.check(seed.substr(0, size));
      ASSERT_THAT(taken, absl_testing::IsOk()) << path << " at " << size;
      ASSERT_FALSE(*taken) << path << " at " << size;
    }
  }
}

}  // namespace
}  // namespace ferrite::fuzz
