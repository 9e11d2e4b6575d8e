#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/import.h"
#include "ferrite/frontends/onnx/schema.pb.h"
#include "ferrite/frontends/onnx/testing.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::onnx {
namespace {

using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using schema::TensorProto;
using ::testing::_;
using ::testing::HasSubstr;
namespace fs = std::filesystem;

// Each test works in an empty folder, and its model lies in a folder within
// that.
class ReaderTest : public testing::Test {
 protected:
  ReaderTest() {
    fs::remove_all(root_);
    fs::create_directories(root_ / "model/more");
    model_.add_opset_import()->set_version(17);
    weights_.set_name("w");
    weights_.set_data_type(TensorProto::UINT8);
    weights_.add_dims(3);
    model_.mutable_graph()->add_output()->set_name("w");
  }

  std::string Write(const std::string& name, std::string_view contents) {
    EXPECT_TRUE(WriteFile((root_ / name).native(), contents).ok());
    return root_ / name;
  }

  std::string Save() {
    return Write("model/m.onnx", model_.SerializeAsString());
  }

  static absl::StatusOr<Tensor> WeightsOf(const std::string& path) {
    FERRITE_ASSIGN_OR_RETURN(const Graph graph, ImportOnnx(path));
    FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> outputs,
                             Interpret(graph, {}));
    return outputs[0];
  }

  absl::StatusOr<Tensor> External(
      const std::map<std::string, std::string>& entries) {
    weights_.set_data_location(TensorProto::EXTERNAL);
    weights_.clear_external_data();
    for (const auto& [key, value] : entries) {
      auto& entry = *weights_.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return WeightsOf(Save());
  }

  const fs::path root_ = fs::path(testing::TempDir()) / "reader";
  schema::ModelProto model_;
  TensorProto& weights_ = *model_.mutable_graph()->add_initializer();
};

TEST_F(ReaderTest, ReadsElementsFromTheFieldOfTheirType) {
  for (const int bits : {0x3c00, 0xc000, 0}) weights_.add_int32_data(bits);
  for (const int number : {1, -2, 3}) {
    weights_.add_float_data(number);
    weights_.add_double_data(number * 2);
    weights_.add_int64_data(number * 3);
    weights_.add_uint64_data(number + 2);
  }
  for (const auto& [type, expected] :
       {std::pair{TensorProto::FLOAT16, "f16[3] {1, -2, 0}"},
        {TensorProto::INT16, "i16[3] {15360, -16384, 0}"},
        {TensorProto::FLOAT, "f32[3] {1, -2, 3}"},
        {TensorProto::DOUBLE, "f64[3] {2, -4, 6}"},
        {TensorProto::INT64, "i64[3] {3, -6, 9}"},
        {TensorProto::UINT32, "u32[3] {3, 0, 5}"}}) {
    weights_.set_data_type(type);
    EXPECT_THAT(WeightsOf(Save()), IsOkAndHolds(Evaluate(expected)))
        << expected;
  }
}

TEST_F(ReaderTest, ReadsIntegersOfFourBits) {
  auto& cast = *model_.mutable_graph()->add_node();
  cast.set_op_type("Cast");
  cast.add_input("nibbles");
  cast.add_output("w");
  auto& to = *cast.add_attribute();
  to.set_name("to");
  to.set_type(schema::AttributeProto::INT);
  to.set_i(TensorProto::FLOAT);
  weights_.set_name("nibbles");
  weights_.set_raw_data("\xf1\x08");
  for (const auto& [type, expected] :
       {std::pair{TensorProto::UINT4, "f32[3] {1, 15, 8}"},
        {TensorProto::INT4, "f32[3] {1, -1, -8}"}}) {
    weights_.set_data_type(type);
    EXPECT_THAT(WeightsOf(Save()), IsOkAndHolds(Evaluate(expected)));
  }
}

TEST_F(ReaderTest, RefusesATensorThatIsNotAsDeclared) {
  weights_.set_raw_data("ab");
  EXPECT_THAT(
      WeightsOf(Save()),
      StatusIs(
          _,
          HasSubstr("initializer 'w': it is declared as u8[3], but holds 2")));
  weights_.set_dims(0, int64_t{1} << 62);
  weights_.add_dims(int64_t{1} << 62);
  EXPECT_THAT(WeightsOf(Save()), StatusIs(_, HasSubstr("but holds 2")));
  weights_.set_data_type(TensorProto::INT4);
  EXPECT_THAT(WeightsOf(Save()), StatusIs(absl::StatusCode::kInvalidArgument));
  weights_.set_data_type(TensorProto::STRING);
  EXPECT_THAT(WeightsOf(Save()), StatusIs(absl::StatusCode::kUnimplemented,
                                          HasSubstr("type STRING")));
}

TEST_F(ReaderTest, ReadsExternalData) {
  Write("model/more/w.bin", "..abc.");
  EXPECT_THAT(
      External({{"location", "more/w.bin"}, {"offset", "2"}, {"length", "3"}}),
      IsOkAndHolds(Evaluate("u8[3] {97, 98, 99}")));
  EXPECT_THAT(External({{"location", "more/w.bin"}, {"offset", "4"}}),
              StatusIs(_, HasSubstr("does not have 3 bytes at offset 4")));
  EXPECT_THAT(External({{"location", "more/w.bin"}, {"length", "6"}}),
              StatusIs(_, HasSubstr("its length is 6 bytes")));
  EXPECT_THAT(External({{"location", "more/w.bin"}, {"offset", "-1"}}),
              StatusIs(_, HasSubstr("has the offset '-1'")));
  EXPECT_THAT(External({{"location", "more"}}),
              StatusIs(_, HasSubstr("not a file")));
  EXPECT_THAT(External({{"location", "absent"}}),
              StatusIs(absl::StatusCode::kNotFound,
                       HasSubstr("external data 'absent'")));
}

TEST_F(ReaderTest, NamesAGitLfsPointerInPlaceOfExternalData) {
  Write("model/w.bin",
        "version https://git-lfs.github.com/spec/v1\noid sha256:ba7816bf\nsize "
        "3\n");
  for (const char* offset : {"0", "50", "5000"}) {
    EXPECT_THAT(External({{"location", "w.bin"}, {"offset", offset}}),
                StatusIs(_, HasSubstr("w.bin': this is a Git LFS pointer")))
        << offset;
  }
}

TEST_F(ReaderTest, ExternalDataMustLieInTheModelsFolder) {
  const std::string outside = Write("model.bin", "abc");
  fs::create_symlink(outside, root_ / "model/link");
  for (const std::string& location : std::vector<std::string>{
           outside, "../model.bin", "more/../../model.bin", "link"}) {
    EXPECT_THAT(External({{"location", location}}),
                StatusIs(_, HasSubstr("must lie within the model's folder")))
        << location;
  }
}

TEST_F(ReaderTest, AModelAndItsDataMayBeLinksIntoOneFolder) {
  Write("model/w.bin", "abc");
  ASSERT_TRUE(External({{"location", "w.bin"}}).ok());
  fs::create_directory(root_ / "view");
  for (const char* name : {"m.onnx", "w.bin"}) {
    fs::create_symlink(root_ / "model" / name, root_ / "view" / name);
  }
  EXPECT_THAT(WeightsOf(root_ / "view/m.onnx"),
              IsOkAndHolds(Evaluate("u8[3] {97, 98, 99}")));
}

TEST_F(ReaderTest, AModelAndItsDataMayBeAnyBlobsOfOneHubCache) {
  ASSERT_FALSE(External({{"location", "w.bin"}}).ok());
  const fs::path snapshot = root_ / "hub/repository/snapshots/main";
  const auto weights_among = [&](const std::string& model,
                                 const std::string& data) {
    fs::remove_all(root_ / "hub");
    fs::create_directories(snapshot);
    for (const std::string& name : {model, data}) {
      fs::create_directories((root_ / name).parent_path());
    }
    fs::create_symlink(Write(model, model_.SerializeAsString()),
                       snapshot / "m.onnx");
    fs::create_symlink(Write(data, "abc"), snapshot / "w.bin");
    return WeightsOf(snapshot / "m.onnx");
  };
  for (const char* model : {"hub/repository/blobs/1", "hub/blobs/01/1"}) {
    for (const char* data : {"hub/repository/blobs/2", "hub/blobs/02/2"}) {
      EXPECT_THAT(weights_among(model, data),
                  IsOkAndHolds(Evaluate("u8[3] {97, 98, 99}")))
          << model << " and " << data;
    }
    for (const char* data :
         {"hub/token", "hub/repository/refs/main", "other/blobs/02/2"}) {
      EXPECT_THAT(weights_among(model, data),
                  StatusIs(_, HasSubstr("must lie within the model's folder")))
          << model << " and " << data;
    }
  }
}

TEST_F(ReaderTest, NamesEveryDimension) {
  weights_.set_raw_data("abc");
  auto& input = *model_.mutable_graph()->add_input();
  input.set_name("x");
  auto& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(TensorProto::FLOAT);
  EXPECT_THAT(ImportOnnx(Save()),
              StatusIs(_, HasSubstr("input 'x': its rank is not declared")));
  auto& shape = *type.mutable_shape();
  shape.add_dim();
  shape.add_dim()->set_dim_value(-1);
  for (const char* name : {"x_0", "past + 1", "x", "x"}) {
    shape.add_dim()->set_dim_param(name);
  }
  const absl::StatusOr<Graph> graph = ImportOnnx(Save());
  ASSERT_TRUE(graph.ok()) << graph.status();
  EXPECT_THAT(graph->sizes,
              testing::ElementsAre("x_0_", "x_1", "x_0", "past + 1", "x_"));
}

TEST_F(ReaderTest, FindsRawDataWhereverItsFieldLies) {
  // Protobuf joins the two graphs, and takes the later of two values.
  schema::ModelProto first;
  *first.mutable_graph()->add_initializer() = weights_;
  first.mutable_graph()->mutable_initializer(0)->set_name("no data");
  weights_.set_raw_data("abc");
  weights_.mutable_unknown_fields()->assign("\x4a\3def");
  EXPECT_THAT(WeightsOf(Write("m.onnx", first.SerializeAsString() +
                                            model_.SerializeAsString())),
              IsOkAndHolds(Evaluate("u8[3] {100, 101, 102}")));
}

TEST_F(ReaderTest, RefusesANewerModelOnlyIfItUsesSomethingNew) {
  weights_.set_raw_data("abc");
  model_.set_ir_version(99);
  EXPECT_TRUE(WeightsOf(Save()).ok());
  weights_.mutable_unknown_fields()->assign("\xf8\1\1");  // field 31
  EXPECT_THAT(WeightsOf(Save()), StatusIs(absl::StatusCode::kUnimplemented,
                                          HasSubstr("IR version 99")));
}

TEST_F(ReaderTest, StopsAtATensorThatExceedsMemory) {
  constexpr int64_t kBytes = int64_t{1} << 43;
  std::error_code error;
  fs::resize_file(Write("model/w.bin", ""), kBytes, error);
  if (error) GTEST_SKIP() << "no sparse file of that size: " << error.message();
  weights_.set_dims(0, kBytes);
  model_.mutable_graph()->clear_output();
  weights_.set_data_location(TensorProto::EXTERNAL);
  weights_.add_external_data()->set_key("location");
  weights_.mutable_external_data(0)->set_value("w.bin");
  EXPECT_THAT(ImportOnnx(Save()),
              StatusIs(absl::StatusCode::kResourceExhausted));
  fs::remove(root_ / "model/w.bin");
}

TEST_F(ReaderTest, TakesTheHigherOfTwoOpsets) {
  model_.add_opset_import()->set_version(99);
  EXPECT_THAT(WeightsOf(Save()), StatusIs(_, HasSubstr("of opset 99")));
}

TEST_F(ReaderTest, RefusesANameThatIsGivenTwice) {
  *model_.mutable_graph()->add_initializer() = weights_;
  EXPECT_THAT(WeightsOf(Save()),
              StatusIs(_, HasSubstr("initializer 'w' is defined twice")));
  model_.mutable_graph()->clear_initializer();
  schema::NodeProto& node = *model_.mutable_graph()->add_node();
  for (int i = 0; i < 2; ++i) node.add_attribute()->set_name("axis");
  EXPECT_THAT(WeightsOf(Save()),
              StatusIs(_, HasSubstr("attribute 'axis' twice")));
}

TEST_F(ReaderTest, RefusesEveryTruncation) {
  const std::string file = Serialize(
      MakeModel(17, "x: f32[n]",
                {Let("c", "f32[1] {2}"), MakeStep("y = Mul(x, c)")}, {"y"}));
  ASSERT_TRUE(ImportOnnx(Write("m.onnx", file)).ok());
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_THAT(
        ImportOnnx(Write("m.onnx", file.substr(0, size))).status().message(),
        HasSubstr("m.onnx: "))
        << size;
  }
}

}  // namespace
}  // namespace ferrite::onnx
