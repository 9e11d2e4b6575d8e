#include <filesystem>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/testing.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/tools/cli/command_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cli {
namespace {

using ::testing::_;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

class OnnxTest : public InEmptyDirectory {
 protected:
  // A test case whose model sums along the axes that an input gives.
  OnnxTest() {
    std::filesystem::create_directory("case");
    Write("case/model.onnx",
          Serialize(onnx::MakeModel(17, "x: f32[n, 2], axes: i64[1]",
                                    {onnx::MakeStep("y = ReduceSum(x, axes)")},
                                    {"y"})));
  }

  static void Record(int number, std::string_view x, std::string_view y) {
    const std::string folder = absl::StrCat("case/test_data_set_", number);
    std::filesystem::create_directory(folder);
    Write(folder + "/input_0.pb", onnx::Serialize(onnx::Evaluate(x)));
    Write(folder + "/input_1.pb",
          onnx::Serialize(onnx::Evaluate("i64[1] {1}")));
    Write(folder + "/output_0.pb", onnx::Serialize(onnx::Evaluate(y)));
  }
};

TEST_F(OnnxTest, CommandsTakeAModel) {
  Write("m.onnx",
        Serialize(onnx::MakeModel(17, "x: f32[rows, 8]",
                                  {onnx::MakeStep("y = Softmax(x)")}, {"y"})));
  EXPECT_THAT(Ferrite("run m.onnx --size rows=3 --check"),
              Prints("check y: ok"));
  EXPECT_THAT(Ferrite("explain m.onnx"), Prints("output y: f32[rows, 8]"));
  EXPECT_EQ(Ferrite("compile m.onnx -o library --no-runtime").status, 0);
  EXPECT_EQ(Ferrite("convert m.onnx -o m.firb").status, 0);
  EXPECT_THAT(Ferrite("convert m.firb -o back.onnx"),
              FieldsAre(2, "", HasSubstr("must end in .fir or .firb")));
  EXPECT_THAT(Ferrite("run case/model.onnx"),
              FieldsAre(2, "", HasSubstr("depends on the elements of 'axes'")));
}

TEST_F(OnnxTest, SizesAndInputsCanBeFixed) {
  Write("axes.fir", "graph g() { return axes: i64[1] {1} }");
  ASSERT_EQ(Ferrite("run axes.fir -o .").status, 0);
  EXPECT_THAT(Ferrite("explain case/model.onnx --constant axes=axes.npy"),
              Prints("output y: f32[n, 1]"));
  EXPECT_THAT(
      Ferrite("explain case/model.onnx --constant axes=axes.npy --fix n=5"),
      Prints("output y: f32[5, 1]"));
}

TEST_F(OnnxTest, ExamplesSayWhichExtentBroadcasts) {
  Write("m.onnx",
        Serialize(onnx::MakeModel(17, "a: f32[m], b: f32[n]",
                                  {onnx::MakeStep("y = Add(a, b)")}, {"y"})));
  EXPECT_THAT(Ferrite("run m.onnx --size m=1 --size n=3 --example a=1 "
                      "--example b=3 --check"),
              Prints("check y: ok"));
}

TEST_F(OnnxTest, ReplaysEachDataSet) {
  Record(0, "f32[2, 2] {1, 2, 3, 4}", "f32[2, 1] {3, 7}");
  EXPECT_THAT(Ferrite("replay case"), Prints("agrees with the recorded call"));
  Record(1, "f32[2, 2] {1, 2, 3, 4}", "f32[2, 1] {3, 8}");
  Record(2, "f32[2, 2] {1, 2, 3, 4}", "f32[2] {3, 7}");
  EXPECT_THAT(
      Ferrite("replay case"),
      FieldsAre(1,
                testing::AllOf(HasSubstr("is 7, expected 8"),
                               HasSubstr("is f32[2, 1], expected f32[2]"),
                               HasSubstr("1 passed, 2 failed")),
                _));
}

TEST_F(OnnxTest, SaysWhatIsWrongWithACase) {
  EXPECT_THAT(Ferrite("replay case"),
              FieldsAre(2, HasSubstr("must be an ONNX test case"), _));
  Record(0, "f32[1, 3] {1, 2, 3}", "f32[1, 1] {6}");
  EXPECT_THAT(
      Ferrite("replay case"),
      FieldsAre(2, HasSubstr("input 'x' is f32[n, 2], but is given f32[1, 3]"),
                _));
  Record(0, "f32[1, 2] {1, 2}", "f32[1, 1] {3}");
  std::filesystem::remove("case/test_data_set_0/output_0.pb");
  EXPECT_THAT(
      Ferrite("replay case"),
      FieldsAre(2, HasSubstr("output 'y' in output_0.pb: cannot read"), _));
}

}  // namespace
}  // namespace ferrite::cli
