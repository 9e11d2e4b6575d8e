#include "ferrite/ir/graph_file.h"

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr std::string_view kText = "graph f(x: f32[n]) {\n  return x\n}\n";

std::string Path(const std::string& name) { return testing::TempDir() + name; }

std::string LoadError(const std::string& path) {
  return std::string(LoadGraph(path).status().message());
}

TEST(GraphFileTest, ExtensionChoosesTheForm) {
  for (const std::string name : {"a.fir", "a.firb", "B.FIR"}) {
    ASSERT_THAT(SaveGraph(*ParseGraph(kText), Path(name)), IsOk());
    EXPECT_EQ(*ReadFile(Path(name)) == kText, name != "a.firb");
    const absl::StatusOr<Graph> graph = LoadGraph(Path(name));
    ASSERT_THAT(graph, IsOk());
    EXPECT_EQ(PrintGraph(*graph), kText);
  }
}

TEST(GraphFileTest, LoadErrorsNameThePathAndTheCause) {
  ASSERT_THAT(WriteFile(Path("bad.fir"), "\ngraph 3"), IsOk());
  EXPECT_THAT(LoadError(Path("bad.fir")), StartsWith(Path("bad.fir:2:7: ")));
  ASSERT_THAT(WriteFile(Path("text.firb"), kText), IsOk());
  EXPECT_THAT(LoadError(Path("text.firb")),
              StartsWith(Path("text.firb: this is not a .firb file")));
  EXPECT_EQ(LoadError("none.fir"),
            "none.fir: cannot read: No such file or directory");
  std::filesystem::create_directory(Path("folder.fir"));
  EXPECT_THAT(LoadError(Path("folder.fir")), HasSubstr("Is a directory"));
  EXPECT_EQ(LoadError("a.txt"),
            "a.txt: a graph's file must end in .fir or .firb");
}

TEST(GraphFileTest, SaveReportsABadPathOrGraph) {
  Graph graph = *ParseGraph(kText);
  EXPECT_EQ(SaveGraph(graph, "none/a.fir").message(),
            "none/a.fir: cannot write: No such file or directory");
  graph.outputs[0].value.node = 7;
  EXPECT_FALSE(SaveGraph(graph, Path("invalid.fir")).ok());
  EXPECT_FALSE(std::filesystem::exists(Path("invalid.fir")));
}

}  // namespace
}  // namespace ferrite
