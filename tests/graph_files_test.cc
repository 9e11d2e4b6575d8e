// Graphs in files against the interpreter, each compiled once and run at
// several sizes: the samples in testdata/, and those in regressions/ that once
// failed.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/graph_file.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;

using GraphFilesTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(GraphFilesTest);

absl::Status CheckFile(const std::string& path, const CompileOptions& options) {
  FERRITE_ASSIGN_OR_RETURN(const Graph graph, LoadGraph(path));
  std::vector<Arguments> calls;
  for (const int64_t first : {0, 1, 3}) {
    Arguments& call = calls.emplace_back();
    int64_t value = first;
    for (const std::string& name : graph.sizes) {
      call.sizes[name] = value;
      value = 43 * first + 1;
    }
    FERRITE_ASSIGN_OR_RETURN(call.inputs, RandomInputs(graph, call.sizes));
  }
  return CheckProgram(graph, calls, options);
}

void CheckFolder(const char* folder, const CompileOptions& options) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".fir") paths.push_back(entry.path());
  }
  ASSERT_FALSE(paths.empty());
  ParallelFor(paths.size(), [&](int64_t i) {
    EXPECT_THAT(CheckFile(paths[i], options), IsOk()) << paths[i];
  });
}

TEST_P(GraphFilesTest, Samples) { CheckFolder("testdata", Options()); }

TEST_P(GraphFilesTest, Regressions) {
  for (const ForcedLanes lanes :
       {ForcedLanes::kRowWise, ForcedLanes::kColumnWise}) {
    CheckFolder("tests/regressions", Options({.lanes = lanes}));
  }
}

}  // namespace
}  // namespace ferrite
