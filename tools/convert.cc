#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/graph_file.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/tools/command_line.h"
#include "ferrite/tools/job.h"
#include "ferrite/tools/subcommands.h"

namespace ferrite::cli {
namespace {

constexpr Flag kOutputFlag = {"--output", "FILE",
                              "the .fir or .firb file to write", "-o"};

absl::StatusOr<Outcome> Convert(const CommandLine& line, Console /*console*/) {
  const std::optional<std::string> path = line.Text(kOutputFlag);
  if (!path) return absl::InvalidArgumentError("convert needs -o FILE");
  FERRITE_ASSIGN_OR_RETURN(const Graph graph, LoadAnyGraph(line.graph_path()));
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
          "output's name says.\nOf a dump, it writes the graph alone.",
      .flags = {kOutputFlag},
      .run = Convert,
  };
}

}  // namespace ferrite::cli
