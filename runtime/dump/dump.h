// A dump: one call of one graph, with all that it takes to make the call again.
//
// Its file, .fird, is a container of the kind that .firb is, so it is versioned
// and checksummed. docs/replay.md gives the layout.

#ifndef FERRITE_RUNTIME_DUMP_DUMP_H_
#define FERRITE_RUNTIME_DUMP_DUMP_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/mapped_file.h"
#include "ferrite/ir/proto/container.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/compile_options.h"

namespace ferrite {

inline constexpr std::string_view kDumpExtension = ".fird";
inline constexpr proto::FileKind kDumpFile = {kDumpExtension, "\211FIRD\r\n\n",
                                              3};

struct Dump {
  Graph graph;
  // A file keeps `device`, `isa` and `schedule`. The rest describe a machine.
  CompileOptions options;
  SizeBindings sizes;  // binds every size of the graph
  // True if a tensor's address was not a multiple of 16, for which a GPU has
  // other kernels.
  bool misaligned = false;
  // Tensors are row-major, whatever layout the graph declares.
  std::vector<Tensor> inputs;

  // What the call gave: outputs, or the message of a bad index or divisor, or
  // neither if it never returned.
  std::optional<std::vector<Tensor>> outputs;
  std::string fault;
};

// The options with which to make a dump's call again here: it is not recorded
// again, and an instruction set that this machine lacks gives way to its best.
CompileOptions OptionsForReplay(const Dump& dump);

// Equal dumps give equal bytes. The graph must be valid.
std::string SerializeDump(const Dump& dump);

// The same, without the tensors that `find` finds in neighbouring files.
void WriteDump(const Dump& dump, ByteSink sink,
               proto::ContainerWriter::Finder find = nullptr);

// The graph is verified, and every tensor has the type that it declares. An
// error says whether the file is of another kind, truncated, corrupt or from a
// newer Ferrite.
absl::StatusOr<Dump> DeserializeDump(
    std::string_view bytes, std::shared_ptr<const MappedFile> file = nullptr);

// The same for files. An error's message starts with the path, and a reader
// sees all of a saved dump or none. Only its owner may read a new file.
absl::Status SaveDump(const Dump& dump, std::string_view path,
                      const proto::ContainerWriter::Finder& find = nullptr);
absl::StatusOr<Dump> LoadDump(std::string_view path);

// Where a dump has each tensor but the outputs, in the order of writing.
absl::StatusOr<std::vector<proto::BlobLocation>> ListBlobs(
    const proto::ContainerReader& container);

// True if `path` ends in kDumpExtension.
bool IsDumpPath(std::string_view path);

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_DUMP_DUMP_H_
