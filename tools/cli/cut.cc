#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/dump/replay.h"
#include "ferrite/tools/cli/call_writer.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/cli/subcommands.h"

namespace ferrite::cli {
namespace {

constexpr Flag kKernelFlag = {"--kernel", "N",
                              "which one, in launch order from 0"};

absl::StatusOr<Outcome> Cut(const CommandLine& line, Console console) {
  FERRITE_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(line));
  FERRITE_ASSIGN_OR_RETURN(const std::optional<int> step,
                           line.SmallInteger(kKernelFlag));
  if (!step) return absl::InvalidArgumentError("cut needs --kernel N");
  FERRITE_ASSIGN_OR_RETURN(const CallWriter writer, CallWriter::Create(line));
  FERRITE_ASSIGN_OR_RETURN(const Dump dump,
                           LoadCall(line.graph_path(), line, console));
  FERRITE_ASSIGN_OR_RETURN(
      const Dump kernel, CutKernel(dump, *step, {.threads = settings.threads}));
  FERRITE_RETURN_IF_ERROR(writer.Write(kernel, console));
  return Outcome::kDone;
}

}  // namespace

Subcommand CutSubcommand() {
  return {
      .name = "cut",
      .summary = "take one kernel out of a call, as a dump of its own",
      .details =
          R"(Runs GRAPH up to one kernel, and makes a dump of that kernel's operations with
the tensors that it would read as their inputs.)",
      .flags = {kKernelFlag, CallWriter::kFlag, kDeviceFlag, kInputFlag,
                kSizeFlag, kSeedFlag, kThreadsFlag},
      .run = Cut,
  };
}

}  // namespace ferrite::cli
