#include "ferrite/runtime/dump/dump.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/mapped_file.h"
#include "ferrite/ir/proto/container.h"
#include "ferrite/ir/proto/graph_proto.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/dump/dump.pb.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {
namespace {

using proto::Corrupt;
using SizeList = google::protobuf::RepeatedPtrField<proto::Size>;

constexpr std::string_view kDeviceNames[] = {"cpu", "cuda"};

using Names = std::span<const std::string_view>;

template <typename Enum>
std::string_view NameOf(Names names, Enum value) {
  const auto position = static_cast<size_t>(value);
  return position < names.size() ? names[position] : "unknown";
}

absl::Status UnknownOption(std::string_view name) {
  return absl::InvalidArgumentError(absl::StrCat(
      "the dump's options hold '", absl::CEscape(name), "', which is unknown"));
}

template <typename Enum>
absl::Status Choose(Names names, std::string_view name, Enum& value) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return UnknownOption(name);
  value = static_cast<Enum>(found - names.begin());
  return absl::OkStatus();
}

void Write(const SizeBindings& sizes, SizeList& list) {
  for (const auto& [name, value] : sizes) {
    proto::Size& size = *list.Add();
    size.set_name(name);
    size.set_value(value);
  }
}

void Write(const CompileOptions& options, proto::Options& message) {
  message.set_device(NameOf(kDeviceNames, options.device));
  if (options.isa) message.set_isa(cpu::Name(*options.isa));
  Write(options.schedule.size_hints, *message.mutable_size_hints());
  message.set_unfused(!options.schedule.fuse);
  for (const std::string& name : options.schedule.unfused_operators) {
    message.add_unfused_operators(name);
  }
  message.set_no_size_variants(!options.schedule.size_variants);
  if (!options.schedule.tuning.empty())
    message.set_tuning(PrintTuning(options.schedule.tuning));
  message.set_reduction(
      NameOf(kForcedReductionNames, options.schedule.reduction));
  message.set_lanes(NameOf(kForcedLanesNames, options.schedule.lanes));
  if (options.schedule.gemm != ForcedGemm::kAuto)
    message.set_product(NameOf(kForcedGemmNames, options.schedule.gemm));
  message.set_no_shared_launches(!options.schedule.share_launches);
}

void Write(std::span<const Tensor> tensors, proto::ContainerWriter& container,
           proto::Tensors& message) {
  for (const Tensor& tensor : tensors) {
    *message.add_items() = ToProto(tensor, container);
  }
}

SizeBindings ReadSizes(const SizeList& list) {
  SizeBindings sizes;
  for (const proto::Size& size : list) {
    sizes[std::string(size.name())] = size.value();
  }
  return sizes;
}

absl::StatusOr<CompileOptions> ReadOptions(const proto::Options& message) {
  CompileOptions options;
  FERRITE_RETURN_IF_ERROR(
      Choose(kDeviceNames, message.device(), options.device));
  if (!message.isa().empty()) {
    options.isa = cpu::IsaFromName(message.isa());
    if (!options.isa) return UnknownOption(message.isa());
  }
  ScheduleOptions& schedule = options.schedule;
  schedule.size_hints = ReadSizes(message.size_hints());
  schedule.fuse = !message.unfused();
  schedule.unfused_operators = {message.unfused_operators().begin(),
                                message.unfused_operators().end()};
  schedule.size_variants = !message.no_size_variants();
  if (!message.tuning().empty()) {
    FERRITE_ASSIGN_OR_RETURN(schedule.tuning, ParseTuning(message.tuning()));
  }
  schedule.share_launches = !message.no_shared_launches();
  FERRITE_RETURN_IF_ERROR(
      Choose(kForcedReductionNames, message.reduction(), schedule.reduction));
  FERRITE_RETURN_IF_ERROR(
      Choose(kForcedLanesNames, message.lanes(), schedule.lanes));
  if (!message.product().empty()) {
    FERRITE_RETURN_IF_ERROR(
        Choose(kForcedGemmNames, message.product(), schedule.gemm));
  }
  return options;
}

absl::StatusOr<proto::Dump> ReadHeader(
    const proto::ContainerReader& container) {
  proto::Dump header;
  if (header.ParseFromString(container.header())) return header;
  return Corrupt("the header is not a dump");
}

bool BindsEverySize(const SizeBindings& sizes, const Graph& graph) {
  return sizes.size() == graph.sizes.size() &&
         std::ranges::all_of(graph.sizes, [&](const std::string& name) {
           return sizes.contains(name) && sizes.at(name) >= 0;
         });
}

bool HasType(const Tensor& tensor, const TensorType& type,
             const SizeBindings& sizes) {
  // An extent that comes from data may be any.
  const auto fits = [&](const Expr& size, int64_t extent) {
    bool is_free = false;
    size.ForEachLeaf(
        [&](const Atom& leaf) { is_free |= !sizes.contains(leaf.name); });
    return is_free || size.Evaluate(sizes) == extent;
  };
  return tensor.dtype() == type.dtype &&
         std::ranges::equal(type.shape, tensor.shape(), fits);
}

// `declared` is the inputs or the outputs of the dump's graph.
template <typename Parameter>
absl::StatusOr<std::vector<Tensor>> ReadTensors(
    std::string_view role, const std::vector<Parameter>& declared,
    const proto::Tensors& message, proto::ContainerReader& container,
    const Dump& dump) {
  if (message.items_size() != std::ssize(declared)) {
    return Corrupt(absl::StrCat("it has ", message.items_size(), " ", role,
                                "s, but its graph has ", declared.size()));
  }
  std::vector<Tensor> tensors;
  for (const Parameter& parameter : declared) {
    const std::string what =
        absl::StrCat(role, " '", absl::Utf8SafeCEscape(parameter.name), "'");
    FERRITE_ASSIGN_OR_RETURN(
        Tensor tensor,
        FromProto(message.items(tensors.size()), container, what));
    if (!HasType(tensor, dump.graph.type(parameter.value), dump.sizes)) {
      return Corrupt(absl::StrCat(what, " does not have its declared type"));
    }
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

}  // namespace

CompileOptions OptionsForReplay(const Dump& dump) {
  CompileOptions options = dump.options;
  options.dump_dir = "";
  if (options.isa && !cpu::HostSupports(*options.isa)) options.isa.reset();
  return options;
}

std::string SerializeDump(const Dump& dump) {
  return Collect([&](ByteSink sink) { WriteDump(dump, sink); });
}

void WriteDump(const Dump& dump, ByteSink sink,
               proto::ContainerWriter::Finder find) {
  proto::ContainerWriter container(std::move(find));
  proto::Dump header;
  *header.mutable_graph() = ToProto(dump.graph, container);
  Write(dump.options, *header.mutable_options());
  Write(dump.sizes, *header.mutable_sizes());
  header.set_misaligned(dump.misaligned);
  Write(dump.inputs, container, *header.mutable_inputs());
  if (dump.outputs) {
    Write(*dump.outputs, container, *header.mutable_outputs());
  } else if (!dump.fault.empty()) {
    header.set_fault(dump.fault);
  }
  container.Write(kDumpFile, header.SerializeAsString(), sink);
}

absl::StatusOr<Dump> DeserializeDump(std::string_view bytes,
                                     std::shared_ptr<const MappedFile> file) {
  FERRITE_ASSIGN_OR_RETURN(
      proto::ContainerReader container,
      proto::ContainerReader::Open(kDumpFile, bytes, std::move(file)));
  FERRITE_ASSIGN_OR_RETURN(const proto::Dump header, ReadHeader(container));
  Dump dump = {.sizes = ReadSizes(header.sizes()),
               .misaligned = header.misaligned(),
               .fault = std::string(header.fault())};
  FERRITE_ASSIGN_OR_RETURN(dump.graph, FromProto(header.graph(), container));
  FERRITE_ASSIGN_OR_RETURN(dump.options, ReadOptions(header.options()));
  if (!BindsEverySize(dump.sizes, dump.graph)) {
    return Corrupt("its sizes are not those of its graph");
  }
  FERRITE_ASSIGN_OR_RETURN(
      dump.inputs, ReadTensors("input", dump.graph.inputs, header.inputs(),
                               container, dump));
  if (header.has_outputs()) {
    FERRITE_ASSIGN_OR_RETURN(dump.outputs,
                             ReadTensors("output", dump.graph.outputs,
                                         header.outputs(), container, dump));
  }
  return dump;
}

absl::StatusOr<std::vector<proto::BlobLocation>> ListBlobs(
    const proto::ContainerReader& container) {
  FERRITE_ASSIGN_OR_RETURN(const proto::Dump header, ReadHeader(container));
  std::vector<proto::BlobLocation> blobs;
  const auto add = [&](const proto::Constant& blob) {
    blobs.push_back(
        {blob.offset(), blob.size(), blob.crc32c(), std::string(blob.file())});
  };
  for (const proto::Node& node : header.graph().nodes()) {
    if (node.has_constant()) add(node.constant());
  }
  for (const proto::Node& node : header.graph().nodes()) {
    if (node.input().has_initial()) add(node.input().initial());
  }
  for (const proto::Constant& input : header.inputs().items()) add(input);
  return blobs;
}

absl::Status SaveDump(const Dump& dump, std::string_view path,
                      const proto::ContainerWriter::Finder& find) {
  return ReplaceFile(
      path, [&](ByteSink sink) { WriteDump(dump, sink, find); },
      Readers::kOwnerOnly);
}

absl::StatusOr<Dump> LoadDump(std::string_view path) {
  FERRITE_ASSIGN_OR_RETURN(const auto file, MappedFile::Open(path));
  absl::StatusOr<Dump> dump = DeserializeDump(file->bytes(), file);
  if (dump.ok()) return dump;
  return absl::Status(dump.status().code(),
                      absl::StrCat(path, ": ", dump.status().message()));
}

bool IsDumpPath(std::string_view path) {
  return absl::EndsWithIgnoreCase(path, kDumpExtension);
}

}  // namespace ferrite
