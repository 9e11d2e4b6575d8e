#include "ferrite/runtime/tuning_file.h"

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {
namespace {

constexpr std::string_view kLastLine = "end";

}  // namespace

std::string PrintTuningFile(const Tuning& tuning) {
  return absl::StrCat(PrintTuning(tuning), kLastLine, "\n");
}

absl::StatusOr<Tuning> ParseTuningFile(std::string_view text) {
  const std::string_view trimmed = absl::StripTrailingAsciiWhitespace(text);
  const size_t last = trimmed.rfind('\n') + 1;
  if (absl::StripLeadingAsciiWhitespace(trimmed.substr(last)) == kLastLine)
    return ParseTuning(trimmed.substr(0, last));
  FERRITE_RETURN_IF_ERROR(ParseTuning(text).status());
  return absl::InvalidArgumentError(absl::StrCat(
      "the file may be cut short: its last line is not '", kLastLine, "'"));
}

absl::StatusOr<Tuning> LoadTuning(const std::string& path) {
  FERRITE_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  absl::StatusOr<Tuning> tuning = ParseTuningFile(text);
  if (tuning.ok()) return tuning;
  return absl::InvalidArgumentError(
      absl::StrCat(path, ": ", tuning.status().message()));
}

absl::StatusOr<Tuning> LoadTuningIfAny(const std::string& path) {
  absl::StatusOr<Tuning> tuning = LoadTuning(path);
  return absl::IsNotFound(tuning.status()) ? Tuning() : tuning;
}

absl::Status AddToTuningFile(const Tuning& tuning, const std::string& path) {
  const absl::StatusOr<Tuning> old = LoadTuning(path);
  if (!absl::IsNotFound(old.status())) FERRITE_RETURN_IF_ERROR(old.status());
  Tuning all = old.value_or(Tuning());
  all.insert(tuning.begin(), tuning.end());
  return old.ok() && all == *old ? absl::OkStatus()
                                 : ReplaceFile(path, PrintTuningFile(all));
}

}  // namespace ferrite
