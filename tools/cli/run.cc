#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <ostream>
#include <set>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/agreement.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/dump/folder.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/file_kind.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/cli/model_flags.h"
#include "ferrite/tools/cli/npy.h"
#include "ferrite/tools/cli/output_guard.h"
#include "ferrite/tools/cli/subcommands.h"
#include "ferrite/tools/text.h"

namespace ferrite::cli {
namespace {

constexpr Flag kOutputFlag = {"--output", "DIR",
                              "write each output to DIR/NAME.npy", "-o"};
constexpr Flag kCheckFlag = {"--check", "",
                             "compare with the reference interpreter"};
constexpr Flag kDumpFlag = {"--dump", "DIR",
                            "record the call in DIR, for 'ferrite replay'"};

std::string Preview(const Tensor& tensor) {
  constexpr int64_t kMostShown = 8;
  std::vector<std::string> elements;
  for (int64_t i = 0; i < std::min(tensor.size(), kMostShown); ++i) {
    elements.push_back(FormatElement(tensor, i));
  }
  if (tensor.size() > kMostShown) elements.emplace_back("...");
  return absl::StrCat(ToString(tensor.type()), " {",
                      absl::StrJoin(elements, ", "), "}");
}

// A graph may call its outputs anything. Each name here is plain, visible, and
// different from the others even where case is ignored.
std::vector<std::string> FileNames(const Graph& graph) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const GraphOutput& output : graph.outputs) {
    const std::string stem = FileStem(output.name);
    std::string name = stem;
    for (int n = 2; !taken.insert(absl::AsciiStrToLower(name)).second; ++n) {
      name = absl::StrCat(stem, "_", n);
    }
    names.push_back(name + ".npy");
  }
  return names;
}

// Asks about every file that the call would write.
absl::Status CheckFiles(const CommandLine& line, const Job& job,
                        const std::vector<Tensor>& inputs) {
  if (!line.Has(kOutputFlag) && !line.Has(kDumpFlag)) return absl::OkStatus();
  const OutputGuard guard(line);
  if (const std::optional<std::filesystem::path> folder =
          line.Text(kOutputFlag)) {
    for (const std::string& name : FileNames(job.graph)) {
      FERRITE_RETURN_IF_ERROR(guard.Check(*folder / name, FileKind::kNpy));
    }
  }
  const std::optional<std::filesystem::path> folder = line.Text(kDumpFlag);
  if (!folder || folder->empty()) return absl::OkStatus();
  const Dump call = {.graph = job.graph,
                     .options = job.compile,
                     .sizes = job.run.sizes,
                     .misaligned = job.run.misalignment != 0,
                     .inputs = inputs};
  return guard.Check(*folder / RecordedName(call), FileKind::kDump);
}

absl::Status Save(const Graph& graph, std::span<const Tensor> outputs,
                  const std::filesystem::path& directory, Console console) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) {
    return absl::InvalidArgumentError(absl::StrCat(
        directory.string(), ": cannot make the directory: ", error.message()));
  }
  const std::vector<std::string> names = FileNames(graph);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string path = directory / names[i];
    FERRITE_RETURN_IF_ERROR(SaveNpy(outputs[i], path));
    console.out << "wrote " << path << "\n";
  }
  return absl::OkStatus();
}

absl::StatusOr<Outcome> Check(const Job& job, std::span<const Tensor> inputs,
                              std::span<const Tensor> outputs,
                              const ToleranceOverrides& tolerance,
                              Console console) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> expected,
                           Interpret(job.graph, inputs, job.run.sizes));
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Agreement> checks,
                           CheckOutputs(job.graph, inputs, job.run.sizes,
                                        outputs, expected, tolerance));
  for (size_t i = 0; i < checks.size(); ++i) {
    console.out << "check " << Printable(job.graph.outputs[i].name) << ": "
                << checks[i].description << "\n";
  }
  if (!std::ranges::all_of(checks, &Agreement::agrees)) {
    return Outcome::kResultsDiffer;
  }
  if (TestsEveryOutput(checks)) return Outcome::kDone;
  console.err
      << "ferrite: there is no finite value to check; give other inputs "
         "with --input or --size\n";
  return Outcome::kResultsDiffer;
}

absl::StatusOr<Outcome> Run(const CommandLine& line, Console console) {
  FERRITE_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(line));
  if ((line.Has(kRtolFlag) || line.Has(kAtolFlag)) && !line.Has(kCheckFlag)) {
    return absl::InvalidArgumentError("--rtol and --atol need --check");
  }
  FERRITE_ASSIGN_OR_RETURN(Job job, Job::Load(line, console));
  if (line.Has(kDumpFlag)) job.compile.dump_dir = line.Text(kDumpFlag);
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> inputs, job.Inputs());
  FERRITE_RETURN_IF_ERROR(CheckFiles(line, job, inputs));
  FERRITE_ASSIGN_OR_RETURN(const Program program,
                           Compile(job.graph, job.compile));
  Warn(program.plan(), console);
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> outputs,
                           RunOnTensors(program, inputs, job.run));
  for (size_t i = 0; i < outputs.size(); ++i) {
    console.out << Printable(job.graph.outputs[i].name) << " = "
                << Preview(outputs[i]) << "\n";
  }
  if (const std::optional<std::string> directory = line.Text(kOutputFlag)) {
    FERRITE_RETURN_IF_ERROR(Save(job.graph, outputs, *directory, console));
  }
  if (!line.Has(kCheckFlag)) return Outcome::kDone;
  return Check(job, inputs, outputs, settings.tolerance, console);
}

}  // namespace

Subcommand RunSubcommand() {
  return {
      .name = "run",
      .summary = "compile and run a graph, and perhaps check its results",
      .details =
          R"(Compiles and runs GRAPH, and shows the start of each output. Inputs that are
not given are random, and valid where they are indices, divisors, masks or
variances.

Under --check, floats must be within atol + rtol * |expected|, and all else
must be equal. By default rtol is 1e-10 for f64, 1e-4 for f32, 4e-3 for f16 and
3.2e-2 for bf16, and each element's atol is what the graph makes of rounding
errors there. The exit status is 1 if any element differs, or if an output has
no finite one.)",
      .flags = {kInputFlag, kOutputFlag, kSizeFlag, kFixFlag, kConstantFlag,
                kExampleFlag, kDeviceFlag, kCheckFlag, kRtolFlag, kAtolFlag,
                kDumpFlag, kUnfusedFlag, kTuningFlag, kSeedFlag, kThreadsFlag},
      .run = Run,
  };
}

}  // namespace ferrite::cli
