// Writes the model of library_test.cc, and the file that holds its weights.
//
//   write_model MODEL WEIGHTS

#include <filesystem>
#include <string>

#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/schema.pb.h"
#include "ferrite/frontends/onnx/testing.h"
#include "ferrite/ir/file_io.h"

namespace ferrite::onnx {
namespace {

bool WriteModel(const std::string& model_path,
                const std::filesystem::path& weights_path) {
  const Model model =
      MakeModel(17, R"("the input": f32["batch size", 2])",
                {MakeStep("out:0 = Mul(the input, w)")}, {"out:0"});
  schema::ModelProto proto;
  schema::TensorProto weights;
  if (!proto.ParseFromString(Serialize(model)) ||
      !weights.ParseFromString(Serialize(Evaluate("f32[2] {2, -3}")))) {
    return false;
  }
  if (!WriteFile(weights_path.native(), weights.raw_data()).ok()) return false;

  weights.set_name("w");
  weights.clear_raw_data();
  weights.set_data_location(schema::TensorProto::EXTERNAL);
  weights.add_external_data()->set_key("location");
  weights.mutable_external_data(0)->set_value(weights_path.filename().native());
  *proto.mutable_graph()->add_initializer() = weights;
  return WriteFile(model_path, proto.SerializeAsString()).ok();
}

}  // namespace
}  // namespace ferrite::onnx

int main(int argc, char** argv) {
  return argc == 3 && ferrite::onnx::WriteModel(argv[1], argv[2]) ? 0 : 1;
}
