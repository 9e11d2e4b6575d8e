#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/graph_file.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/file_kind.h"
#include "ferrite/tools/cli/hints.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/cli/output_guard.h"
#include "ferrite/tools/cli/subcommands.h"

namespace ferrite::cli {
namespace {

constexpr Flag kOutputFlag = {"--output", "FILE",
                              "the .fir or .firb file to write", "-o"};

absl::Status FixInputs(const CommandLine& line, Graph& graph) {
  FERRITE_ASSIGN_OR_RETURN(auto given, ReadTensors(line, kConstantFlag, graph));
  const std::vector<GraphInput> inputs = std::exchange(graph.inputs, {});
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!given[i]) {
      graph.inputs.push_back(inputs[i]);
      continue;
    }
    Node& node = graph.nodes[inputs[i].value.node];
    if (given[i]->type() != node.results[0]) {
      return absl::InvalidArgumentError(absl::StrCat(
          "input ", Quote(inputs[i].name), " is ", ToString(node.results[0]),
          ", but its file holds ", ToString(given[i]->type())));
    }
    node.primitive = Primitive::kConstant;
    node.op = "constant";
    node.data = std::make_shared<const Tensor>(*std::move(given[i]));
  }
  return absl::OkStatus();
}

absl::StatusOr<Outcome> Convert(const CommandLine& line, Console /*console*/) {
  const std::optional<std::string> path = line.Text(kOutputFlag);
  if (!path) return absl::InvalidArgumentError("convert needs -o FILE");
  // SaveGraph refuses any other name.
  if (const std::optional<FileKind> kind = KindOfGraphPath(*path)) {
    FERRITE_RETURN_IF_ERROR(OutputGuard(line).Check(*path, *kind));
  }
  FERRITE_ASSIGN_OR_RETURN(Graph graph, LoadAnyGraph(line.graph_path()));
  FERRITE_RETURN_IF_ERROR(FixInputs(line, graph));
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
      .flags = {kOutputFlag, kConstantFlag},
      .run = Convert,
  };
}

}  // namespace ferrite::cli
