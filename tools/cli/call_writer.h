// Hands the user a call that a subcommand has made.

#ifndef FERRITE_TOOLS_CLI_CALL_WRITER_H_
#define FERRITE_TOOLS_CLI_CALL_WRITER_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/tools/cli/command_line.h"

namespace ferrite::cli {

class CallWriter {
 public:
  static constexpr Flag kFlag = {
      "--output", "FILE",
      "a .fird, or a .fir or .firb of its graph; may be repeated", "-o"};

  // Checks that the files may be written, before there is any work to lose.
  static absl::StatusOr<CallWriter> Create(const CommandLine& line);

  // Prints the graph and its sizes, and writes each file.
  absl::Status Write(const Dump& dump, Console console) const;

 private:
  std::vector<std::string> paths_;
};

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_CALL_WRITER_H_
