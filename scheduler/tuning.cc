#include "ferrite/scheduler/tuning.h"

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

constexpr std::string_view kHeading = "ferrite-tuning";
constexpr std::string_view kVersion = "1";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

using Words = std::vector<std::string_view>;

std::string Quoted(std::string_view text) {
  return absl::StrCat("'", absl::Utf8SafeCEscape(text.substr(0, 60)), "'");
}

absl::Status CheckHeading(const Words& words) {
  if (words.size() != 2 || words[0] != kHeading)
    return Invalid("this is not a tuning file");
  if (words[1] == kVersion) return absl::OkStatus();
  return Invalid("the file has version ", Quoted(words[1]),
                 ", but this Ferrite reads only version ", kVersion);
}

absl::Status SetKnob(std::string_view word, Choice& choice) {
  const std::pair<std::string_view, std::string_view> setting =
      absl::StrSplit(word, absl::MaxSplits('=', 1));
  const auto knob = std::ranges::find(kKnobs, setting.first, &Knob::name);
  if (knob == kKnobs.end())
    return Invalid("there is no setting ", Quoted(setting.first));
  int& value = choice.*knob->field;
  if (!absl::SimpleAtoi(setting.second, &value) || value < knob->least ||
      value > knob->most) {
    return Invalid(knob->name, " must be from ", knob->least, " to ",
                   knob->most, ", not ", Quoted(setting.second));
  }
  return absl::OkStatus();
}

absl::Status AddEntry(const Words& words, std::string_view label,
                      Tuning& tuning) {
  if (absl::StrContains(words[0], '='))
    return Invalid("a kernel's key must come first");
  const auto [entry, is_new] = tuning.try_emplace(std::string(words[0]));
  if (!is_new)
    return Invalid("the kernel ", Quoted(words[0]), " is listed twice");
  entry->second.label = absl::StripAsciiWhitespace(label);
  for (const std::string_view word : std::span(words).subspan(1)) {
    FERRITE_RETURN_IF_ERROR(SetKnob(word, entry->second.choice));
  }
  return absl::OkStatus();
}

}  // namespace

std::string PrintTuning(const Tuning& tuning) {
  std::string text = absl::StrCat(kHeading, " ", kVersion, "\n");
  for (const auto& [key, tuned] : tuning) {
    text += key;
    for (const Knob& knob : kKnobs) {
      const int value = tuned.choice.*knob.field;
      if (value != 0) absl::StrAppend(&text, " ", knob.name, "=", value);
    }
    const std::string_view label =
        std::string_view(tuned.label).substr(0, tuned.label.find('\n'));
    absl::StrAppend(&text, label.empty() ? "" : "  # ", label, "\n");
  }
  return text;
}

absl::StatusOr<Tuning> ParseTuning(std::string_view text) {
  absl::ConsumePrefix(&text, kByteOrderMark);
  Tuning tuning;
  bool has_heading = false;
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    const std::pair<std::string_view, std::string_view> halves =
        absl::StrSplit(line, absl::MaxSplits('#', 1));
    const Words words = absl::StrSplit(halves.first, absl::ByAnyChar(" \t\r"),
                                       absl::SkipEmpty());
    if (words.empty()) continue;
    const absl::Status status = has_heading
                                    ? AddEntry(words, halves.second, tuning)
                                    : CheckHeading(words);
    if (!status.ok()) return Invalid("line ", number, ": ", status.message());
    has_heading = true;
  }
  if (!has_heading) return Invalid("this is not a tuning file: it is empty");
  return tuning;
}

}  // namespace ferrite
