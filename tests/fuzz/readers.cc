#include "ferrite/tests/fuzz/readers.h"

#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <span>
#include <string>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/import.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/proto/serialize.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "ferrite/ir/verifier.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/tuning_file.h"
#include "ferrite/scheduler/tuning.h"
#include "ferrite/tools/cli/npy.h"

namespace ferrite::fuzz {
namespace {

absl::Status Broken(std::string_view what, const absl::Status& cause = {}) {
  return absl::InternalError(
      absl::StrCat(what, cause.ok() ? "" : ": ", cause.message()));
}

template <typename T, typename Check>
absl::StatusOr<bool> Judge(const absl::StatusOr<T>& read, Check check) {
  if (read.ok()) {
    FERRITE_RETURN_IF_ERROR(check(*read));
    return true;
  }
  if (read.status().message().empty() || absl::IsInternal(read.status())) {
    return Broken("the refusal does not blame the file", read.status());
  }
  return false;
}

absl::Status CheckGraph(const Graph& graph) {
  if (absl::Status status = Verify(graph); !status.ok()) {
    return Broken("the graph is invalid", status);
  }
  const std::string text = PrintGraph(graph);
  for (const absl::StatusOr<Graph>& copy :
       {DeserializeGraph(SerializeGraph(graph)), ParseGraph(text)}) {
    if (!copy.ok()) return Broken(text + "cannot be read back", copy.status());
    if (copy->nodes.size() != graph.nodes.size()) {
      return Broken(absl::StrCat(text, "is read back as\n", PrintGraph(*copy)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> CheckText(std::string_view file) {
  return Judge(ParseGraph(file), CheckGraph);
}

absl::StatusOr<bool> CheckBinary(std::string_view file) {
  return Judge(DeserializeGraph(file), CheckGraph);
}

absl::StatusOr<bool> CheckDump(std::string_view file) {
  return Judge(DeserializeDump(file), [](const Dump& dump) {
    const absl::StatusOr<Dump> copy = DeserializeDump(SerializeDump(dump));
    if (!copy.ok() || copy->inputs != dump.inputs ||
        copy->outputs != dump.outputs) {
      return Broken("the dump is not read back", copy.status());
    }
    return CheckGraph(dump.graph);
  });
}

absl::StatusOr<bool> CheckNpy(std::string_view file) {
  const DType wanted = kAllDTypes[file.size() % std::size(kAllDTypes)];
  return Judge(cli::ParseNpy(file, wanted), [](const Tensor& tensor) {
    const absl::StatusOr<Tensor> copy =
        cli::ParseNpy(cli::SerializeNpy(tensor).value_or(""), tensor.dtype());
    if (copy.ok() && copy->type() == tensor.type()) return absl::OkStatus();
    return Broken("the array is not read back", copy.status());
  });
}

absl::StatusOr<bool> CheckTuning(std::string_view file) {
  return Judge(ParseTuningFile(file), [](const Tuning& tuning) {
    const absl::StatusOr<Tuning> copy =
        ParseTuningFile(PrintTuningFile(tuning));
    if (copy.ok() && *copy == tuning) return absl::OkStatus();
    return Broken("the choices are not read back", copy.status());
  });
}

// The importer takes a path. The model has a folder to itself, which bounds
// what its external data can name.
absl::StatusOr<bool> CheckOnnx(std::string_view file) {
  const char* parent = std::getenv("TEST_TMPDIR");
  std::string folder =
      absl::StrCat(parent != nullptr ? parent : "/tmp", "/ferrite-fuzz-XXXXXX");
  if (mkdtemp(folder.data()) == nullptr)
    return Broken("cannot create " + folder);
  const absl::Cleanup remove = [&] { std::filesystem::remove_all(folder); };
  FERRITE_RETURN_IF_ERROR(
      WriteFile(folder + "/weights.bin", "0123456789abcdef"));
  FERRITE_RETURN_IF_ERROR(WriteFile(folder + "/model.onnx", file));
  return Judge(ImportOnnx(folder + "/model.onnx"), CheckGraph);
}

using enum Reader::Syntax;

constexpr Reader kReaders[] = {
    {"fir", kText, CheckText},       {"firb", kContainer, CheckBinary},
    {"fird", kContainer, CheckDump}, {"npy", kBytes, CheckNpy},
    {"onnx", kMessage, CheckOnnx},   {"tuning", kText, CheckTuning}};

}  // namespace

std::span<const Reader> Readers() { return kReaders; }

}  // namespace ferrite::fuzz
