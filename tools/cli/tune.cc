#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/tuner.h"
#include "ferrite/runtime/tuning_file.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/hints.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/cli/model_flags.h"
#include "ferrite/tools/cli/subcommands.h"

namespace ferrite::cli {
namespace {

constexpr Flag kOutputFlag = {"--output", "FILE",
                              "the tuning file to create or add to", "-o"};
constexpr Flag kSecondsFlag = {"--seconds", "X",
                               "about how long to search (default: 60)"};
constexpr Flag kKeepBitsFlag = {
    "--keep-bits", "", "tune only what cannot change a result's rounding"};

absl::StatusOr<Outcome> TuneGraph(const CommandLine& line, Console console) {
  const std::string path = line.Text(kOutputFlag).value_or("");
  if (path.empty()) return absl::InvalidArgumentError("tune needs -o FILE");
  FERRITE_ASSIGN_OR_RETURN(const std::optional<double> seconds,
                           line.Real(kSecondsFlag));
  FERRITE_ASSIGN_OR_RETURN(Job job, Job::Load(line, console));
  // A stream has no earlier choices to add to.
  const bool is_stream = IsStream(path);
  if (!is_stream) {
    FERRITE_ASSIGN_OR_RETURN(job.compile.schedule.tuning,
                             LoadTuningIfAny(path));
    // A file that cannot be written should not cost a whole search.
    FERRITE_RETURN_IF_ERROR(AddToTuningFile({}, path));
  }

  TuneOptions how = {.keep_bits = line.Has(kKeepBitsFlag),
                     .run = job.run,
                     .report = ReportOnTerminal()};
  if (seconds) how.budget = absl::Seconds(*seconds);
  std::optional<std::vector<Tensor>> inputs;
  if (std::ranges::any_of(job.given, &std::optional<Tensor>::has_value)) {
    FERRITE_ASSIGN_OR_RETURN(inputs, job.Inputs());
  }
  const absl::StatusOr<Tuned> tuned = Tune(job.graph, inputs, job.compile, how);
  how.report = nullptr;  // erases its line
  FERRITE_RETURN_IF_ERROR(tuned.status());
  FERRITE_RETURN_IF_ERROR(
      is_stream ? ReplaceFile(path, PrintTuningFile(tuned->tuning))
                : AddToTuningFile(tuned->tuning, path));
  (is_stream ? console.err : console.out)
      << (tuned->progress.kernels == 0 ? "no kernel is left to tune"
                                       : ToString(tuned->progress))
      << "\n";
  return Outcome::kDone;
}

}  // namespace

Subcommand TuneSubcommand() {
  return {
      .name = "tune",
      .summary = "time variants of each kernel, and save the best",
      .details =
          R"(Adds to FILE the kernels of GRAPH that it lacks. Pass the file as --tuning to run,
bench, explain or compile, or as `tuning` to ferrite_library.)",
      .flags = {kOutputFlag, kSecondsFlag, kKeepBitsFlag, kInputFlag, kSizeFlag,
                kFixFlag, kConstantFlag, kExampleFlag, kDeviceFlag,
                kThreadsFlag},
      .run = TuneGraph,
  };
}

}  // namespace ferrite::cli
