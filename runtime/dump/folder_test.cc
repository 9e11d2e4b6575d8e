#include "ferrite/runtime/dump/folder.h"

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/status/status_matchers.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/dump/dump.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

namespace fs = std::filesystem;
using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::HasSubstr;

constexpr uintmax_t kWeightBytes = 1 << 20;

// Calls with the same weights.
Dump Call(int64_t n) {
  Dump call = {
      .graph = *ParseGraph("graph f(w: u8[1048576], x: u8[n]) { return x }"),
      .sizes = {{"n", n}}};
  call.inputs = *RandomInputs(call.graph, call.sizes, /*seed=*/0);
  return call;
}

Dump Completed(Dump call) {
  call.outputs = {call.inputs[1]};
  return call;
}

TEST(FolderTest, HoldsWeightsOnce) {
  const std::string folder = testing::TempDir() + "/folder";
  fs::create_directories(folder);
  const std::string first = AddToFolder(Call(2), folder).value();
  const std::string second = AddToFolder(Call(3), folder).value();
  ASSERT_THAT(CompleteInFolder(Completed(Call(2)), first), IsOk());
  ASSERT_THAT(CompleteInFolder(Completed(Call(3)), second), IsOk());
  EXPECT_GT(fs::file_size(first), kWeightBytes);
  EXPECT_LT(fs::file_size(second), kWeightBytes / 100);

  const std::string whole = folder + "/whole";
  ASSERT_THAT(SaveDump(LoadDump(second).value(), whole), IsOk());
  fs::remove(first);
  EXPECT_THAT(LoadDump(second),
              StatusIs(_, HasSubstr(fs::path(first).filename().native())));
  EXPECT_TRUE(SerializeDump(LoadDump(whole).value()) ==
              SerializeDump(Completed(Call(3))));
}

}  // namespace
}  // namespace ferrite
