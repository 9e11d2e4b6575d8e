#include "ferrite/tools/cli/command.h"

#include <algorithm>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/subcommands.h"

namespace ferrite::cli {
namespace {

// As in pyproject.toml and MODULE.bazel.
constexpr std::string_view kVersion = "0.1.0";

std::vector<Subcommand> Subcommands() {
  return {RunSubcommand(),     BenchSubcommand(),   TuneSubcommand(),
          ExplainSubcommand(), CompileSubcommand(), ConvertSubcommand(),
          ReplaySubcommand(),  CutSubcommand(),     MinimizeSubcommand()};
}

std::string Overview() {
  std::string text =
      "Usage: ferrite COMMAND GRAPH [OPTION]...\n\n"
      "Compiles a tensor graph into fused kernels. GRAPH is a .fir, .firb or\n"
      ".onnx file, or a .fird dump of a call.\n\n"
      "Commands:\n";
  for (const Subcommand& subcommand : Subcommands()) {
    absl::StrAppendFormat(&text, "  %-9s %s\n", subcommand.name,
                          subcommand.summary);
  }
  return text +
         "\n'ferrite COMMAND --help' lists a command's options.\n"
         "'ferrite --version' prints the version.\n"
         "Exit status: 0 done, 1 results differ, 2 bad input or usage.\n";
}

bool AsksForHelp(const std::string& word) {
  return word == "--help" || word == "-h";
}

absl::StatusOr<Outcome> Dispatch(std::span<const std::string> words,
                                 Console console) {
  if (words[0] == "--version") {
    console.out << "ferrite " << kVersion << "\n";
    return Outcome::kDone;
  }
  const bool help_first = words[0] == "help" || AsksForHelp(words[0]);
  if (help_first) words = words.subspan(1);
  if (words.empty()) {
    console.out << Overview();
    return Outcome::kDone;
  }
  const std::vector<Subcommand> subcommands = Subcommands();
  const auto found =
      std::ranges::find(subcommands, words[0], &Subcommand::name);
  if (found == subcommands.end()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "unknown command ", Quote(words[0]), "; see 'ferrite --help'"));
  }
  if (help_first || std::ranges::any_of(words, AsksForHelp)) {
    console.out << Help(*found);
    return Outcome::kDone;
  }
  FERRITE_ASSIGN_OR_RETURN(const CommandLine line,
                           CommandLine::Parse(*found, words.subspan(1)));
  return found->run(line, console);
}

}  // namespace

int RunCommand(std::span<const std::string> words, std::ostream& out,
               std::ostream& err) {
  constexpr int kError = static_cast<int>(Outcome::kError);
  if (words.empty()) {
    err << Overview();
    return kError;
  }
  absl::StatusOr<Outcome> outcome = Dispatch(words, {out, err});
  if (!out.flush() && outcome.ok()) {
    outcome = absl::DataLossError("cannot write to standard output");
  }
  if (outcome.ok()) return static_cast<int>(*outcome);
  err << "ferrite: " << outcome.status().message() << '\n';
  return kError;
}

}  // namespace ferrite::cli
