#include "ferrite/runtime/dump/minimize.h"

#include <ostream>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/dump/child.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/dump/replay.h"
#include "ferrite/tools/cli/call_writer.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/cli/subcommands.h"
#include "ferrite/tools/text.h"

namespace ferrite::cli {
namespace {

using Trial = absl::StatusOr<Verdict>;

// Keeps the search from sliding off to some other failure.
bool FailsAlike(const Trial& a, const Trial& b) {
  return a.status().code() == b.status().code() &&
         (!a.ok() || a->kind == b->kind);
}

// As comments of the text form.
std::string Describe(const Trial& trial) {
  std::string text(trial.ok() ? trial->summary : trial.status().message());
  if (trial.ok()) {
    for (const std::string& detail : trial->details) text += "\n" + detail;
  }
  return absl::StrCat("# ", absl::StrReplaceAll(text, {{"\n", "\n# "}}), "\n");
}

std::string SizeOf(const Dump& dump) {
  return absl::StrCat(FormatCount(CountOperations(dump.graph), "operation"),
                      dump.sizes.empty() ? "" : " with ",
                      FormatSizes(dump.sizes));
}

absl::StatusOr<Outcome> Shrink(const CommandLine& line, Console console) {
  FERRITE_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(line));
  FERRITE_ASSIGN_OR_RETURN(const CallWriter writer, CallWriter::Create(line));
  FERRITE_ASSIGN_OR_RETURN(Dump dump,
                           LoadCall(line.graph_path(), line, console));
  const ReplayOptions options = {.against_interpreter = true,
                                 .tolerance = settings.tolerance,
                                 .find_kernel = false,
                                 .threads = settings.threads};
  Trial failure = ReplayInChild(dump, options);
  if (!failure.ok() && !absl::IsInternal(failure.status())) {
    return failure.status();
  }
  if (failure.ok() && !failure->found_difference()) {
    return absl::FailedPreconditionError(
        absl::StrCat(line.graph_path(), ": there is nothing to minimize: it ",
                     failure->summary));
  }

  console.err << "ferrite: fails at " << SizeOf(dump) << '\n';
  int trials = 0;
  const Dump small = Minimize(std::move(dump), [&](const Dump& candidate) {
    ++trials;
    Trial trial = ReplayInChild(candidate, options);
    if (!FailsAlike(trial, failure)) return false;
    failure = std::move(trial);
    console.err << "ferrite: trial " << trials << " fails at "
                << SizeOf(candidate) << '\n';
    return true;
  });
  console.err << "ferrite: done after " << FormatCount(trials, "trial") << '\n';
  console.out << Describe(failure);
  FERRITE_RETURN_IF_ERROR(writer.Write(small, console));
  return Outcome::kDone;
}

}  // namespace

Subcommand MinimizeSubcommand() {
  return {
      .name = "minimize",
      .summary = "shrink a failing call to a few lines",
      .details =
          R"(Takes a call that differs from the interpreter, crashes, or meets an internal
error of the compiler. Halves its sizes and removes its operations for as long
as it fails in the same way, and prints what is left.)",
      .flags = {CallWriter::kFlag, kDeviceFlag, kRtolFlag, kAtolFlag,
                kInputFlag, kSizeFlag, kSeedFlag, kThreadsFlag},
      .run = Shrink,
  };
}

}  // namespace ferrite::cli
