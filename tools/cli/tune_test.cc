#include "ferrite/ir/file_io.h"
#include "ferrite/runtime/tuning_file.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/tools/cli/command_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cli {
namespace {

using ::testing::_;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

using TuneTest = InEmptyDirectory;

TEST_F(TuneTest, SavesChoicesAndNeverTimesThemAgain) {
  Write("f.fir",
        "graph f(x: f32[64, 300], y: f32[9000]) { return softmax(x), exp(y) }");
  // Only the pointwise kernel cannot round differently.
  EXPECT_THAT(Ferrite("tune f.fir -o f.tuning --seconds 8 --keep-bits"),
              Prints("of 1 kernels improved"));
  EXPECT_THAT(LoadTuning("f.tuning").value(), testing::SizeIs(1));
  EXPECT_THAT(Ferrite("tune f.fir -o f.tuning --seconds 0"),
              Prints("0 of 1 kernels improved, 1.00x, after 0 trials"));
  EXPECT_THAT(LoadTuning("f.tuning").value(), testing::SizeIs(2));
  EXPECT_THAT(Ferrite("tune f.fir -o f.tuning"),
              Prints("no kernel is left to tune"));
  EXPECT_THAT(Ferrite("run f.fir --tuning f.tuning --check"),
              FieldsAre(0, _, ""));
}

TEST_F(TuneTest, ALibraryFollowsItsTuning) {
  Write("f.fir", "graph f(x: f32[64, 300]) { return softmax(x) }");
  Write("f.tuning", "ferrite-tuning 1\n* looped=1\nend\n");
  EXPECT_THAT(Ferrite("explain f.fir --tuning f.tuning"), Prints("looped"));
  ASSERT_THAT(Ferrite("compile f.fir -o plain --no-runtime"), Prints(""));
  ASSERT_THAT(Ferrite("compile f.fir -o tuned --no-runtime --tuning f.tuning"),
              Prints(""));
  EXPECT_NE(ReadFile("plain/f.baseline.cc").value(),
            ReadFile("tuned/f.baseline.cc").value());
}

TEST_F(TuneTest, LeavesAFileThatIsNotItsOwnAlone) {
  Write("f.fir", "graph f(x: f32[9]) { return -x }");
  EXPECT_THAT(
      Ferrite("tune f.fir -o f.fir"),
      FieldsAre(2, "", HasSubstr("f.fir: line 1: this is not a tuning file")));
  EXPECT_THAT(Ferrite("tune f.fir -o no/such/folder"),
              FieldsAre(2, "", HasSubstr("no/such/folder")));
  EXPECT_THAT(Ferrite("run f.fir --tuning missing"),
              FieldsAre(2, "", HasSubstr("missing")));
  EXPECT_THAT(Ferrite("run f.fir"), Prints(""));
}

}  // namespace
}  // namespace ferrite::cli
