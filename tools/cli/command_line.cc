#include "ferrite/tools/cli/command_line.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::cli {

std::string Help(const Subcommand& subcommand) {
  std::string text =
      absl::StrCat("Usage: ferrite ", subcommand.name,
                   subcommand.takes_many_graphs ? " GRAPH..." : " GRAPH",
                   " [OPTION]...\n\n", subcommand.details, "\n\nOptions:\n");
  for (const Flag& flag : subcommand.flags) {
    const std::string usage =
        absl::StrCat(flag.short_name, flag.short_name.empty() ? "" : ", ",
                     flag.name, " ", flag.value);
    absl::StrAppendFormat(&text, "  %-22s %s\n", usage, flag.help);
  }
  return text;
}

absl::StatusOr<CommandLine> CommandLine::Parse(
    const Subcommand& subcommand, std::span<const std::string> words) {
  const auto misuse = [&](const auto&... parts) {
    return absl::InvalidArgumentError(
        absl::StrCat(parts..., "; see 'ferrite ", subcommand.name, " --help'"));
  };
  CommandLine line;
  std::vector<std::string>& paths = line.graph_paths_;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with('-')) {
      paths.push_back(word);
      continue;
    }
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const auto flag = std::ranges::find_if(
        subcommand.flags,
        [&](const Flag& f) { return name == f.name || name == f.short_name; });
    if (flag == subcommand.flags.end()) {
      return misuse("unknown option ", Quote(name));
    }
    std::string& value = line.values_[flag->name].emplace_back();
    if (equals != std::string::npos) {
      if (flag->value.empty()) return misuse(name, " takes no value");
      value = word.substr(equals + 1);
    } else if (!flag->value.empty() && ++i < words.size()) {
      value = words[i];
    }
    if (value.empty() && !flag->value.empty()) {
      return misuse(name, " needs a value, ", flag->value);
    }
  }
  if (paths.empty()) return misuse("no graph is given");
  if (paths.size() > 1 && !subcommand.takes_many_graphs) {
    return misuse("unexpected argument ", Quote(paths[1]));
  }
  return line;
}

std::span<const std::string> CommandLine::All(const Flag& flag) const {
  const auto found = values_.find(flag.name);
  if (found == values_.end()) return {};
  return found->second;
}

std::optional<std::string> CommandLine::Text(const Flag& flag) const {
  if (!Has(flag)) return std::nullopt;
  return All(flag).back();
}

absl::StatusOr<std::optional<int>> CommandLine::SmallInteger(
    const Flag& flag) const {
  FERRITE_ASSIGN_OR_RETURN(const std::optional<int64_t> value, Integer(flag));
  if (value > std::numeric_limits<int>::max()) {
    return BadValue(flag, "an integer below 2^31", *Text(flag));
  }
  return std::optional<int>(value);
}

absl::StatusOr<std::optional<int64_t>> CommandLine::Integer(
    const Flag& flag) const {
  const std::optional<std::string> text = Text(flag);
  if (!text) return std::nullopt;
  int64_t value = 0;
  if (absl::SimpleAtoi(*text, &value) && value >= 0) return value;
  return BadValue(flag, "an integer of 0 or more", *text);
}

absl::StatusOr<std::optional<double>> CommandLine::Real(
    const Flag& flag) const {
  const std::optional<std::string> text = Text(flag);
  if (!text) return std::nullopt;
  double value = 0;
  if (absl::SimpleAtod(*text, &value) && std::isfinite(value) && value >= 0) {
    return value;
  }
  return BadValue(flag, "a number of 0 or more", *text);
}

absl::Status BadValue(const Flag& flag, std::string_view expected,
                      std::string_view given) {
  return absl::InvalidArgumentError(
      absl::StrCat(flag.name, " takes ", expected, ", not ", Quote(given)));
}

std::string Printable(std::string_view text) {
  return absl::Utf8SafeCEscape(text);
}

std::string Quote(std::string_view text) {
  return absl::StrCat("'", Printable(text), "'");
}

}  // namespace ferrite::cli
