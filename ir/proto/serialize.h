// The binary form of a graph, .firb: a versioned protobuf header, and then the
// constants as aligned blobs, which protobuf's 2 GB limit does not bind.
// docs/text-form.md gives the layout.

#ifndef FERRITE_IR_PROTO_SERIALIZE_H_
#define FERRITE_IR_PROTO_SERIALIZE_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/mapped_file.h"

namespace ferrite {

// Equal graphs give equal bytes. `graph` must be valid.
std::string SerializeGraph(const Graph& graph);
void WriteGraph(const Graph& graph, ByteSink sink);

// The result is verified. It points into `bytes` only if they are those of a
// mapped `file`. An error says whether the file is of another kind, truncated,
// corrupt or from a newer Ferrite.
absl::StatusOr<Graph> DeserializeGraph(
    std::string_view bytes, std::shared_ptr<const MappedFile> file = nullptr);

}  // namespace ferrite

#endif  // FERRITE_IR_PROTO_SERIALIZE_H_
