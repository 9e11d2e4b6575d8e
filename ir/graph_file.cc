#include "ferrite/ir/graph_file.h"

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/mapped_file.h"
#include "ferrite/ir/proto/serialize.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "ferrite/ir/verifier.h"

namespace ferrite {
namespace {

// True for .fir, and false for .firb.
absl::StatusOr<bool> IsText(std::string_view path) {
  if (absl::EndsWithIgnoreCase(path, ".fir")) return true;
  if (absl::EndsWithIgnoreCase(path, ".firb")) return false;
  return absl::InvalidArgumentError(
      absl::StrCat(path, ": a graph's file must end in .fir or .firb"));
}

absl::StatusOr<Graph> Prefixed(const std::string& prefix,
                               absl::StatusOr<Graph> graph) {
  if (graph.ok()) return graph;
  return absl::Status(graph.status().code(),
                      absl::StrCat(prefix, graph.status().message()));
}

}  // namespace

absl::StatusOr<Graph> LoadGraph(std::string_view path) {
  FERRITE_ASSIGN_OR_RETURN(const bool is_text, IsText(path));
  if (is_text) {
    FERRITE_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
    // This gives "f.fir:3:14: cause".
    return Prefixed(absl::StrCat(path, ":"), ParseGraph(text));
  }
  FERRITE_ASSIGN_OR_RETURN(const auto file, MappedFile::Open(path));
  return Prefixed(absl::StrCat(path, ": "),
                  DeserializeGraph(file->bytes(), file));
}

absl::Status SaveGraph(const Graph& graph, std::string_view path) {
  FERRITE_ASSIGN_OR_RETURN(const bool is_text, IsText(path));
  if (const absl::Status status = Verify(graph); !status.ok()) {
    return {status.code(), absl::StrCat(path, ": ", status.message())};
  }
  if (is_text) return ReplaceFile(path, PrintGraph(graph));
  return ReplaceFile(path, [&](ByteSink sink) { WriteGraph(graph, sink); });
}

}  // namespace ferrite
