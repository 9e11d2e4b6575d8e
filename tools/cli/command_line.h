// Subcommands as data, from which come both their parser and their help.

#ifndef FERRITE_TOOLS_CLI_COMMAND_LINE_H_
#define FERRITE_TOOLS_CLI_COMMAND_LINE_H_

#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ferrite::cli {

struct Flag {
  std::string_view name;   // such as "--size"
  std::string_view value;  // such as "NAME=N"; empty if it takes none
  std::string_view help;
  std::string_view short_name;  // such as "-o"
};

struct Console {
  std::ostream& out;
  std::ostream& err;
};

// The exit status. A subcommand gives kError if it has reported errors itself.
enum class Outcome : uint8_t { kDone = 0, kResultsDiffer = 1, kError = 2 };

class CommandLine;

struct Subcommand {
  std::string_view name;
  std::string_view summary;  // one line
  std::string_view details;  // a paragraph, wrapped
  std::vector<Flag> flags;
  bool takes_many_graphs = false;
  absl::StatusOr<Outcome> (*run)(const CommandLine& line, Console console);
};

std::string Help(const Subcommand& subcommand);

// The paths of graphs, and any flags, as "--flag value" or "--flag=value".
// Where a flag holds one value, the last given counts.
class CommandLine {
 public:
  static absl::StatusOr<CommandLine> Parse(const Subcommand& subcommand,
                                           std::span<const std::string> words);

  // There is at least one, and no more unless the subcommand takes many.
  std::span<const std::string> graph_paths() const { return graph_paths_; }
  const std::string& graph_path() const { return graph_paths_.front(); }

  bool Has(const Flag& flag) const { return !All(flag).empty(); }
  std::span<const std::string> All(const Flag& flag) const;
  std::optional<std::string> Text(const Flag& flag) const;

  // These fail on anything but a finite number that is not negative.
  absl::StatusOr<std::optional<int>> SmallInteger(const Flag& flag) const;
  absl::StatusOr<std::optional<int64_t>> Integer(const Flag& flag) const;
  absl::StatusOr<std::optional<double>> Real(const Flag& flag) const;

 private:
  std::vector<std::string> graph_paths_;
  std::map<std::string_view, std::vector<std::string>> values_;
};

// "--flag takes <expected>, not '<given>'".
absl::Status BadValue(const Flag& flag, std::string_view expected,
                      std::string_view given);

// A user's text, safe to show on a terminal; the second in quotes.
std::string Printable(std::string_view text);
std::string Quote(std::string_view text);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_COMMAND_LINE_H_
