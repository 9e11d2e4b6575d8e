#include "ferrite/tools/cli/command.h"

#include <cstdint>
#include <filesystem>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tools/cli/command_testing.h"
#include "ferrite/tools/cli/npy.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cli {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

// Each test starts with a graph and an input for it.
class CommandTest : public InEmptyDirectory {
 protected:
  void SetUp() override {
    Write("g.fir", "graph g(x: f32[n, 2 * m]) { y = exp(x) return y }");
    Write("x.npy", *SerializeNpy(*Tensor::Zeros(DType::kF32, {1, 2})));
  }
};

TEST_F(CommandTest, Helps) {
  EXPECT_THAT(Ferrite("--help"), Prints("convert"));
  EXPECT_THAT(Ferrite("run -h"), Prints("--atol X"));
  EXPECT_THAT(Ferrite("help bench"), Prints("--json"));
  EXPECT_THAT(Ferrite(""), FieldsAre(2, IsEmpty(), StartsWith("Usage")));
}

TEST_F(CommandTest, TakesASizeOfZeroFromAFile) {
  Write("empty.npy", *SerializeNpy(*Tensor::Zeros(DType::kF32, {4, 0})));
  EXPECT_THAT(Ferrite("run g.fir --input x=empty.npy"), Prints("f32[4, 0]"));
}

TEST_F(CommandTest, TakesABoundedSizeFromAFile) {
  Write("b.fir", "graph b(x: f32[m, n]) { require n == min(n, 512) return x }");
  Write("b.npy", *SerializeNpy(*Tensor::Zeros(DType::kF32, {1, 4})));
  EXPECT_THAT(Ferrite("run b.fir --input x=b.npy"), Prints("f32[1, 4]"));
}

TEST_F(CommandTest, NamesTheMistake) {
  Write("bad.fir", "graph g(x: f32[4]) {\n  return frob(x)\n}");
  Write("big.fir", "graph g(x: f32[n]) { require n >= 99999 return x }");
  Write("cut.npy", ReadFile("x.npy")->substr(0, 130));
  Write("wide.npy", *SerializeNpy(*Tensor::Zeros(DType::kF64, {1, 2})));
  Write("odd.npy", *SerializeNpy(*Tensor::Zeros(DType::kF32, {1, 3})));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"frob g.fir", "unknown command 'frob'"},
      {"run", "no graph is given"},
      {"run g.fir g.fir", "unexpected argument 'g.fir'"},
      {"run g.fir --json", "unknown option '--json'"},
      {"run g.fir --size", "--size needs a value"},
      {"run g.fir --check=1", "--check takes no value"},
      {"run g.fir --device tpu", "takes cpu or cuda, not 'tpu'"},
      {"run g.fir --size k=1", "a name from the graph (n, m), not 'k=1'"},
      {"run g.fir --size n=-1", "an integer of 0 or more, not '-1'"},
      {"run g.fir --size n=1 --size n=2", "gives 'n' twice"},
      {"run g.fir --size n=1000000000 --size m=1000000000", "memory"},
      {"run g.fir --check --rtol nan", "a number of 0 or more"},
      {"run g.fir --atol 1", "need --check"},
      {"run big.fir", "no default sizes will do: n must be at least 99999"},
      {"run none.fir", "none.fir: cannot read"},
      {"run bad.fir", "bad.fir:2:"},
      {"run g.fir --input x=none.npy", "none.npy: cannot read"},
      {"run g.fir --input x=cut.npy", "cut.npy: the file is cut short"},
      {"run g.fir --input x=wide.npy", "its file holds f64[1, 2]"},
      {"run g.fir --input x=odd.npy", "its file holds f32[1, 3]"},
      {"run g.fir --input x=x.npy --size n=2", "f32[n, 2*m] with n=2, but"},
      {"run g.fir --input x=x.npy -o g.fir", "cannot make the directory"},
      {"explain g.fir --emit asm", "summary, ir, plan, source or svg"},
      {"run g.txt", "g.txt: the name must end in .fir, .firb, .onnx or .fird"},
      {"bench g.fir --input x=x.npy --kernel 1", "there is no kernel 1"},
      {"bench g.fir --kernel 4294967296", "an integer below 2^31"},
      {"bench g.fir --input x=x.npy --trace no/t.json", "no/t.json"},
      {"replay g.fir g.fir --device tpu", "takes cpu or cuda"},
      {"cut g.fir", "needs --kernel N"},
      {"cut g.fir --input x=x.npy --kernel 7", "there is no kernel 7"},
      {"minimize g.fir -o small.txt", "small.txt: the name must end in"},
      {"convert g.fir", "needs -o FILE"},
      {"convert g.fir -o g.txt", "g.txt"},
  };
  for (const auto& [line, message] : cases) {
    EXPECT_THAT(Ferrite(line),
                FieldsAre(2, testing::_,
                          AllOf(StartsWith("ferrite: "), HasSubstr(message))))
        << line;
  }
}

TEST_F(CommandTest, RunsFromFilesToFiles) {
  EXPECT_THAT(Ferrite("run g.fir --input=x=x.npy --output a/b"),
              FieldsAre(0, "y = f32[1, 2] {1, 1}\nwrote a/b/y.npy\n", ""));
  EXPECT_EQ(LoadNpy("a/b/y.npy", DType::kF32)->Get(1), Scalar(1.0));
}

TEST_F(CommandTest, OutputsStayInTheirDirectory) {
  Write("names.fir", R"(graph g(x: f32[]) {
    return "../up": x, "a/b": x, "a b": x, "A_B": x,
        "得点": x, "größe/1": x })");
  ASSERT_EQ(Ferrite("run names.fir -o out").status, 0);
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator("out")) {
    files.push_back(entry.path().filename());
  }
  EXPECT_THAT(files,
              UnorderedElementsAre("_.._up.npy", "a_b.npy", "a_b_2.npy",
                                   "A_B_3.npy", "得点.npy", "größe_1.npy"));
}

TEST_F(CommandTest, NamesAndPathsStayText) {
  const std::string folder = R"(a "b" 'c' $(d); *)";
  const std::string graph = folder + "/<e> `f`.fir";
  std::filesystem::create_directory(folder);
  Write(
      graph,
      R"(graph "*/\n#include <g>"("*/\n#include <x>": f32["*/\n#include <n>"]) {
    require "*/\n#include <n>" >= 1, "*/\n#include <r>"
    "*/\n#include <y>" = exp("*/\n#include <x>")
    return "*/\n#include <y>"
  })");
  const auto run = [&](std::vector<std::string> words) {
    words.insert(words.begin() + 1, graph);
    std::ostringstream out, err;
    EXPECT_EQ(RunCommand(words, out, err), 0) << words[0] << ": " << err.str();
    return out.str();
  };
  const auto directive = testing::ContainsRegex("\n#include <.>");
  EXPECT_THAT(run({"run", "--check", "-o", folder, "--dump", folder}),
              testing::Not(directive));
  EXPECT_THAT(run({"explain", "--emit", "source"}), testing::Not(directive));
  EXPECT_THAT(run({"explain", "--emit", "svg"}),
              testing::Not(testing::ContainsRegex("include <.>")));
  run({"replay", "--junit", folder + "/report.xml"});
  EXPECT_THAT(*ReadFile(folder + "/report.xml"),
              testing::HasSubstr("&lt;e&gt;"));
  run({"compile", "--name", "named", "-o", folder + "/library"});
  for (const auto& file :
       std::filesystem::directory_iterator(folder + "/library")) {
    if (!file.is_regular_file()) continue;
    EXPECT_THAT(*ReadFile(file.path().native()), testing::Not(directive))
        << file;
  }
}

TEST_F(CommandTest, CheckPassesAndFails) {
  const std::string line = "run g.fir --check --size n=64 --size m=64";
  EXPECT_THAT(Ferrite(line), Prints("check y: ok"));
  // No fast exp is correctly rounded on thousands of inputs.
  EXPECT_THAT(Ferrite(line + " --rtol 0 --atol 0"),
              FieldsAre(1, ContainsRegex("of 8192 elements differ.*expected"),
                        IsEmpty()));
  EXPECT_EQ(Ferrite(line).out, Ferrite(line).out);
  EXPECT_NE(Ferrite(line).out, Ferrite(line + " --seed 1").out);
}

TEST_F(CommandTest, CheckFailsWithoutAFiniteValue) {
  Write("nan.fir", "graph g(x: f32[4]) { return x, y: sqrt(-1 - abs(x)) }");
  EXPECT_THAT(Ferrite("run nan.fir --check"),
              FieldsAre(1, HasSubstr("check y: no element is finite"),
                        HasSubstr("no finite value to check")));
}

TEST_F(CommandTest, ReportsABadIndex) {
  Write("e.fir", "graph e(t: f32[4, 2], i: i64[]) { return embedding(t, i) }");
  Tensor index = *Tensor::Zeros(DType::kI64, {});
  index.Set(0, int64_t{4});
  Write("i.npy", *SerializeNpy(index));
  EXPECT_THAT(Ferrite("run e.fir --input i=i.npy"),
              FieldsAre(2, IsEmpty(), HasSubstr("out of range")));
}

TEST_F(CommandTest, ChoosesDefaultSizes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"(x: f32[n]) {", "n=1024"},
      {"(x: f32[a, b, c]) {", "a=128, b=128, c=128"},
      {"(x: f32[n, 7] strides [s, 1]) {", "n=1024, s=7"},
      {"(x: f32[n], y: f32[m]) { require m == 3 * n", "m=3072, n=1024"},
      {"(x: f32[n]) { require n % 5 == 0", "n=5"},
      {"(x: f32[n]) { require n == min(n, 512)", "n=512"},
  };
  for (const auto& [start, sizes] : cases) {
    Write("d.fir", "graph d" + start + " return x }");
    EXPECT_EQ(Ferrite("explain d.fir").err,
              "ferrite: assuming " + sizes + " (change with --size)\n");
  }
}

TEST_F(CommandTest, Explains) {
  EXPECT_THAT(Ferrite("explain g.fir"),
              Prints("input  x: f32[n, 2*m]\noutput y: f32[n, 2*m]\n"));
  EXPECT_THAT(Ferrite("explain g.fir --size n=10 --size m=50"),
              Prints("with m=50, n=10: 1 kernel, 8 kB of traffic"));
  EXPECT_TRUE(ParseGraph(Ferrite("explain g.fir --emit ir").out).ok());
  EXPECT_THAT(Ferrite("explain g.fir --emit svg"), Prints(">y = exp</text>"));
  Write("c.fir", "graph c(x: f32[512, 512]) { return sum(x, axis=0) }");
  EXPECT_THAT(Ferrite("explain c.fir"), Prints("hint: step 0 reduces 'x'"));
  EXPECT_THAT(Ferrite("explain g.fir --emit plan"), Prints("load"));
  EXPECT_THAT(Ferrite("explain g.fir --emit source"), Prints("#include"));
  EXPECT_THAT(Ferrite("explain g.fir --emit source --device cuda"),
              Prints("FERRITE_KERNEL"));
}

TEST_F(CommandTest, KeepsOperatorsOutOfFusion) {
  Write("u.fir", "graph u(x: f32[4]) { return abs(exp(-x)) }");
  EXPECT_THAT(Ferrite("explain u.fir"), Prints("1 kernel,"));
  EXPECT_THAT(Ferrite("explain u.fir --unfused abs"), Prints("2 kernels,"));
  EXPECT_THAT(Ferrite("explain u.fir --unfused all"), Prints("3 kernels,"));
  EXPECT_THAT(Ferrite("run u.fir --unfused abs,frob"),
              FieldsAre(0, testing::_, ContainsRegex("warning: .*frob")));
}

TEST_F(CommandTest, CountsOnlyTheVariantThatRuns) {
  Write("v.fir", "graph v(x: f32[n, m]) { return sum(x, axis=0) }");
  const std::string graph = " v.fir --size n=4 --size m=4096";
  EXPECT_THAT(Ferrite("explain" + graph), Prints("1 kernel, 81.9 kB"));
  EXPECT_THAT(Ferrite("bench" + graph).out,
              ContainsRegex("operators\n[^\n]* sum\n total .* 81.9 kB"));
}

TEST_F(CommandTest, Benches) {
  const std::string line = "bench g.fir --size n=64 --size m=64";
  EXPECT_THAT(Ferrite(line).out,
              ContainsRegex("\n +0 .* 65.5 kB .*% .* exp\n"));
  EXPECT_THAT(Ferrite(line + " --json").out,
              AllOf(StartsWith("{"), ContainsRegex(R"("m": 64,\s*"n": 64)"),
                    ContainsRegex(R"("estimated_seconds": [0-9.]*[1-9])"),
                    HasSubstr(R"("bytes": 65536)")));
}

TEST_F(CommandTest, BenchesOneKernelAndTraces) {
  Write("two.fir",
        "graph two(x: f32[64, 64]) { return max(exp(sum(x, axis=1))) }");
  EXPECT_THAT(Ferrite("bench two.fir --kernel 1").out,
              ContainsRegex("operators\n +1 .* 260 B [^\n]*max\n$"));
  EXPECT_THAT(Ferrite("bench two.fir --kernel 1 --json").out,
              AllOf(HasSubstr(R"("kernel": 1)"), HasSubstr("\"total\": null")));
  ASSERT_EQ(Ferrite("bench two.fir --trace t.json").status, 0);
  EXPECT_THAT(*ReadFile("t.json"),
              ContainsRegex(R"("two","cat":"call".*"0: sum.*"1: .*max".*)"
                            R"("bytes":260.*"sample":14)"));
}

TEST_F(CommandTest, TakesADumpForAGraph) {
  const Result first =
      Ferrite("run g.fir --size n=2 --size m=3 --seed 5 --dump d");
  std::filesystem::rename(*std::filesystem::directory_iterator("d"), "g.fird");
  EXPECT_THAT(Ferrite("run g.fird"), FieldsAre(0, first.out, ""));
  EXPECT_THAT(Ferrite("explain g.fird"), Prints("with m=3, n=2"));
  EXPECT_THAT(Ferrite("explain g.fird --emit ir"), Prints("exp(x)"));
  EXPECT_THAT(Ferrite("bench g.fird"), Prints("on cpu with m=3, n=2"));
  ASSERT_EQ(Ferrite("convert g.fird -o back.fir").status, 0);
  EXPECT_THAT(*ReadFile("back.fir"), HasSubstr("exp(x)"));

  Write("zeros.npy", *SerializeNpy(*Tensor::Zeros(DType::kF32, {2, 6})));
  EXPECT_THAT(Ferrite("run g.fird --input x=zeros.npy"), Prints("{1, 1, "));
  EXPECT_THAT(Ferrite("run g.fird --input x=x.npy").err,
              HasSubstr("with m=3, n=2, but its file holds f32[1, 2]"));
  EXPECT_THAT(Ferrite("run g.fird --size n=1").err, HasSubstr("its own sizes"));
}

TEST_F(CommandTest, ConvertsThereAndBack) {
  EXPECT_THAT(Ferrite("convert g.fir -o g.firb"), FieldsAre(0, "", ""));
  Ferrite("convert g.firb -o back.fir");
  Ferrite("convert g.fir -o direct.fir");
  EXPECT_THAT(*ReadFile("back.fir"),
              AllOf(HasSubstr("exp(x)"), *ReadFile("direct.fir")));
}

TEST_F(CommandTest, ConvertMakesInputsConstants) {
  Write("sum.fir", "graph sum(x: f32[1, 2], y: f32[n, 2]) { return x + y }");
  EXPECT_THAT(Ferrite("convert sum.fir -o fixed.fir --constant x=x.npy"),
              FieldsAre(0, "", ""));
  EXPECT_THAT(*ReadFile("fixed.fir"),
              AllOf(HasSubstr("graph sum(y: f32[n, 2])"),
                    HasSubstr("x = f32[1, 2] {0")));
  EXPECT_THAT(Ferrite("convert sum.fir -o fixed.fir --constant y=x.npy").err,
              HasSubstr("input 'y' is f32[n, 2], but is given f32[1, 2]"));
}

TEST_F(CommandTest, RunsOnAGpuOrSaysWhyNot) {
  const Result result = Ferrite("run g.fir --device cuda --input x=x.npy");
  if (DetectTarget({.device = Device::kCuda}).ok()) {
    EXPECT_THAT(result, Prints("{1, 1}"));
  } else {
    EXPECT_THAT(result, FieldsAre(2, IsEmpty(), HasSubstr("CUDA")));
  }
}

}  // namespace
}  // namespace ferrite::cli
