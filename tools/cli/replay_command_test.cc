// Replay, cut and minimize, with faults planted in the real compiler's output.
// These tests keep off the GPU, since the commands fork.

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/tools/cli/command_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cli {
namespace {

namespace fs = std::filesystem;

using ::testing::_;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;

// A C++ compiler that gets erf wrong, makes tanh crash, and rejects log1p.
constexpr std::string_view kFaultyCompiler = R"(#!/bin/sh
for word; do
  case $word in *.cc)
    sed -i -e 's/= Erf(/= Neg(/' -e 's/= Tanh(/= (__builtin_trap(), /' \
      -e 's/= Log1p(/= Unknown(/' "$word"
  esac
done
exec "${REAL_CXX:-c++}" "$@"
)";

class ReplayCommandTest : public InEmptyDirectory {
 protected:
  static void SetUpTestSuite() {
    const std::string path = fs::path(testing::TempDir()) / "faulty_compiler";
    Write(path, kFaultyCompiler);
    fs::permissions(path, fs::perms::owner_all);
    if (const char* real = std::getenv("FERRITE_CXX")) {
      setenv("REAL_CXX", real, /*replace=*/0);
    }
    setenv("FERRITE_CXX", path.c_str(), /*replace=*/1);
    setenv("FERRITE_TIER", "compiled", /*replace=*/1);
  }

  // Writes NAME.fir, whose second kernel applies `op`.
  static void WriteGraph(std::string_view name, std::string_view op) {
    Write(absl::StrCat(name, ".fir"), absl::StrFormat(R"(
      graph f(x: f32[8, 16]) {
        rows = mean(x, axis=1)
        return y: %s(-abs(sum(rows)))
      })",
                                                      op));
  }

  // And records a call of it as NAME.fird.
  static void Record(std::string_view name, std::string_view op) {
    WriteGraph(name, op);
    ASSERT_EQ(Ferrite(absl::StrCat("run ", name, ".fir --dump d")).status, 0);
    fs::rename(*fs::directory_iterator("d"), absl::StrCat(name, ".fird"));
  }
};

TEST_F(ReplayCommandTest, FindsAndCutsOutTheWrongKernel) {
  Record("f", "erf");
  EXPECT_THAT(
      Ferrite("replay f.fird"),
      FieldsAre(0,
                MatchesRegex("ok    f.fird: agrees with the recorded call\n"
                             " +output 'y': ok, exactly equal, at rtol .*"),
                ""));
  EXPECT_THAT(
      Ferrite("replay f.fird --check"),
      FieldsAre(1,
                MatchesRegex("FAIL  f.fird: differs from the interpreter\n"
                             " +output 'y': 1 of 1 .* expected .*\n"
                             " +kernel 1 .*erf. is the first to differ .*"),
                ""));
  EXPECT_EQ(Ferrite("replay f.fird --check --atol 100").status, 0);

  EXPECT_THAT(Ferrite("cut f.fird --kernel 0 -o k0.fird"), Prints("(x: "));
  EXPECT_THAT(Ferrite("cut f.fird --kernel 1 -o k1.fird"), Prints("erf("));
  EXPECT_EQ(Ferrite("replay k0.fird").status, 0);
  EXPECT_EQ(Ferrite("replay k1.fird").status, 1);
}

TEST_F(ReplayCommandTest, OneBadFileHidesNoOther) {
  Record("good", "exp");
  WriteGraph("<wrong&\"\xff>", "erf");
  WriteGraph("crash", "tanh");
  Write("short.fird", ReadFile("good.fird")->substr(0, 100));
  EXPECT_THAT(
      Ferrite("replay short.fird crash.fir <wrong&\"\xff>.fir none.fird "
              "good.fird --junit r.xml"),
      FieldsAre(2,
                AllOf(HasSubstr("ERROR short.fird: cannot be replayed\n"),
                      HasSubstr("FAIL  crash.fir: crashes: "),
                      HasSubstr("ok    good.fird: agrees"),
                      HasSubstr("1 passed, 2 failed, 2 could not be replayed")),
                ""));
  EXPECT_THAT(
      *ReadFile("r.xml"),
      AllOf(HasSubstr(R"(tests="5" failures="2" errors="2")"),
            HasSubstr("name=\"&lt;wrong&amp;&quot;\uFFFD&gt;.fir\""),
            HasSubstr(R"(<failure message="differs from the interpreter">)"
                      "output &apos;y&apos;"),
            HasSubstr(R"(<error message="cannot be replayed">the file is)")));
  EXPECT_EQ(Ferrite("replay crash.fir good.fird").status, 1);
  EXPECT_EQ(Ferrite("replay good.fird good.fir").status, 0);
  EXPECT_EQ(Ferrite("replay good.fird --junit no/r.xml").status, 2);
}

TEST_F(ReplayCommandTest, TracesTheLogOfANegativeNumber) {
  WriteGraph("f", "log");
  EXPECT_THAT(Ferrite("replay f.fir"),
              FieldsAre(1, HasSubstr("has no finite value to compare"), ""));
  EXPECT_THAT(
      Ferrite("replay f.fir --check-nan"),
      FieldsAre(1, ContainsRegex("kernel 1 .*log. stores -?nan .* hold none"),
                ""));
  Write("g.fir", "graph g(x: f32[4]) { return x / f32[4] {0, 1, 1, 1} }");
  EXPECT_EQ(Ferrite("replay g.fir --check-nan").status, 0);
  EXPECT_EQ(Ferrite("replay g.fir --check-finite").status, 1);
}

TEST_F(ReplayCommandTest, CutsOutAndMinimizesACrash) {
  WriteGraph("f", "tanh");
  ASSERT_EQ(Ferrite("cut f.fir --kernel 1 -o k.fird").status, 0);
  EXPECT_THAT(Ferrite("minimize k.fird").out,
              MatchesRegex("# crashes: [^\n]*\ngraph [^\n]*\n"
                           "[^\n]* = tanh[^\n]*\n  return [^\n]*\n}\n"));
}

TEST_F(ReplayCommandTest, FindsAFaultWithinALoop) {
  Write("f.fir", R"(graph f(x: f32[8]) {
    step = graph (v: f32[8]) { bad = erf(abs(v))  return bad + v }
    y = for(x * 2, body=step, count=3)
    return masked_select(y, x > 0)
  })");
  EXPECT_THAT(Ferrite("replay f.fir"), FieldsAre(1, HasSubstr("erf"), _));
  ASSERT_EQ(Ferrite("minimize f.fir -o small.fir").status, 0);
  EXPECT_THAT(*ReadFile("small.fir"),
              MatchesRegex("graph [^\n]*\n[^\n]* = erf[^\n]*\n  return .*"));
}

TEST_F(ReplayCommandTest, MinimizesAnErrorOfTheCompiler) {
  Write("f.fir", "graph f(x: f32[4]) { return log1p(abs(x)) + x }");
  ASSERT_EQ(Ferrite("replay f.fir").status, 2);
  EXPECT_THAT(Ferrite("minimize f.fir -o small.fir"), Prints("Unknown"));
  EXPECT_THAT(*ReadFile("small.fir"),
              MatchesRegex("graph [^\n]*\n[^\n]* = log1p[^\n]*\n  return .*"));
}

TEST_F(ReplayCommandTest, RefusesAnOutsideFunctionByName) {
  Write("f.fir", "graph f(x: f32[4]) { return call(x, @shuffle, [f32[4]]) }");
  EXPECT_THAT(Ferrite("replay f.fir"), FieldsAre(2, HasSubstr("shuffle"), ""));
}

TEST_F(ReplayCommandTest, MinimizesOnlyAFailure) {
  for (const char* op : {"exp", "log"}) {
    WriteGraph("f", op);
    EXPECT_THAT(Ferrite("minimize f.fir"),
                FieldsAre(2, "", HasSubstr("nothing to minimize")));
  }
}

TEST_F(ReplayCommandTest, MinimizesTwoHundredOperations) {
  std::string text = "graph f(t0: f32[n, 8], w: f32[8]) {\n";
  for (int i = 1; i <= 200; ++i) {
    const std::string calls[] = {
        absl::StrFormat("add(t%d, t%d)", i - 1, i / 2),
        absl::StrFormat("abs(t%d)", i - 1),
        absl::StrFormat("mul(t%d, w)", i - 1),
        absl::StrFormat("clamp(t%d, -1.0, 1.0)", i - 1),
        absl::StrFormat("sub(t%d, t%d)", i - 1, i - 4),
    };
    absl::StrAppendFormat(&text, "t%d = %s\n", i,
                          i == 140 ? "erf(t139)"
                          : i % 50 == 0
                              ? absl::StrFormat("softmax(t%d, axis=1)", i - 1)
                              : calls[i % 5]);
  }
  Write("f.fir", text + "return t50, t150, t200 }");
  EXPECT_THAT(Ferrite("minimize f.fir --size n=64 -o small.fir -o small.fird"),
              FieldsAre(0, HasSubstr("# differs from the interpreter"), _));
  EXPECT_EQ(*ReadFile("small.fir"), R"(graph f(t139: f32[n, 8]) {
  t140: f32[n, 8] = erf(t139)
  return t140
}
)");
  EXPECT_EQ(LoadDump("small.fird")->sizes.at("n"), 1);
  EXPECT_EQ(Ferrite("replay small.fird").status, 1);
}

}  // namespace
}  // namespace ferrite::cli
