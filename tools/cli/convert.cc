#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/graph_file.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/file_kind.h"
#include "ferrite/tools/cli/hints.h"
#include "ferrite/tools/cli/model_flags.h"
#include "ferrite/tools/cli/output_guard.h"
#include "ferrite/tools/cli/subcommands.h"

namespace ferrite::cli {
namespace {

constexpr Flag kOutputFlag = {"--output", "FILE",
                              "the .fir, .firb or .fird file to write", "-o"};

// Writes a dump that needs no other file.
absl::Status MakeWhole(const CommandLine& line, const std::string& path) {
  if (!IsDumpPath(line.graph_path()) || line.Has(kConstantFlag) ||
      line.Has(kFixFlag))
    return absl::InvalidArgumentError(
        "a dump can be made only of a dump, as it is");
  FERRITE_RETURN_IF_ERROR(OutputGuard(line).Check(path, FileKind::kDump));
  FERRITE_ASSIGN_OR_RETURN(const Dump dump, LoadDump(line.graph_path()));
  return SaveDump(dump, path);
}

absl::StatusOr<Outcome> Convert(const CommandLine& line, Console /*console*/) {
  const std::optional<std::string> path = line.Text(kOutputFlag);
  if (!path) return absl::InvalidArgumentError("convert needs -o FILE");
  if (IsDumpPath(*path)) {
    FERRITE_RETURN_IF_ERROR(MakeWhole(line, *path));
    return Outcome::kDone;
  }
  // SaveGraph refuses any other name.
  if (const std::optional<FileKind> kind = KindOfGraphPath(*path)) {
    FERRITE_RETURN_IF_ERROR(OutputGuard(line).Check(*path, *kind));
  }
  FERRITE_ASSIGN_OR_RETURN(const Graph graph,
                           LoadAnyGraph(line.graph_path(), line));
  FERRITE_RETURN_IF_ERROR(SaveGraph(graph, *path));
  return Outcome::kDone;
}

}  // namespace

Subcommand ConvertSubcommand() {
  return {
      .name = "convert",
      .summary = "convert between the text and binary forms",
      .details =
          "Writes GRAPH as text (.fir) or binary (.firb), as the "
          "output's name says.\nOf a dump, it writes the graph alone, or as "
          ".fird a dump that needs no other.",
      .flags = {kOutputFlag, kFixFlag, kConstantFlag, kExampleFlag},
      .run = Convert,
  };
}

}  // namespace ferrite::cli
