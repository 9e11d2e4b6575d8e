// Keeps a subcommand from writing over what the user would miss. It asks before
// it starts work, so a refusal is quick and leaves every file as it was.

#ifndef FERRITE_TOOLS_CLI_OUTPUT_GUARD_H_
#define FERRITE_TOOLS_CLI_OUTPUT_GUARD_H_

#include <set>
#include <string>

#include "absl/status/status.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/file_kind.h"

namespace ferrite::cli {

class OutputGuard {
 public:
  // Guards the files that `line` names as inputs, and a model's external data.
  explicit OutputGuard(const CommandLine& line);

  // Fails if `path` leads to one of those, by any name or link.
  absl::Status RefuseInput(const std::string& path) const;

  // Also fails if it leads to a file that holds anything but a `kind`.
  absl::Status Check(const std::string& path, FileKind kind) const;

  // The same for a file whose contents tell nothing. It is taken to be of the
  // kind of `witness`, which is always written with it.
  absl::Status CheckByWitness(const std::string& path, FileKind kind,
                              const std::string& witness) const;

 private:
  std::set<std::string> inputs_;
};

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_OUTPUT_GUARD_H_
