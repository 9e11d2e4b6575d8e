// Each of these is defined in the file of its name.

#ifndef FERRITE_TOOLS_CLI_SUBCOMMANDS_H_
#define FERRITE_TOOLS_CLI_SUBCOMMANDS_H_

#include "ferrite/tools/cli/command_line.h"

namespace ferrite::cli {

Subcommand RunSubcommand();
Subcommand BenchSubcommand();
Subcommand TuneSubcommand();
Subcommand ExplainSubcommand();
Subcommand CompileSubcommand();
Subcommand ConvertSubcommand();
Subcommand ReplaySubcommand();
Subcommand CutSubcommand();
Subcommand MinimizeSubcommand();

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_SUBCOMMANDS_H_
