// The `ferrite` command, as a function. docs/cli.md is its manual.

#ifndef FERRITE_TOOLS_CLI_COMMAND_H_
#define FERRITE_TOOLS_CLI_COMMAND_H_

#include <iosfwd>
#include <span>
#include <string>

namespace ferrite::cli {

// `words` are those after the program's name. Results go to `out`, and notes
// and errors to `err`. Returns the exit status: 0 if done, 1 if results differ,
// and 2 on any error.
//
// `replay` and `minimize` fork; runtime/dump/child.h says what that asks of the
// caller.
int RunCommand(std::span<const std::string> words, std::ostream& out,
               std::ostream& err);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_COMMAND_H_
