// Tuning files: the text of scheduler/tuning.h, and then the line "end", which
// shows that nothing was cut off. Errors name the path.

#ifndef FERRITE_RUNTIME_TUNING_FILE_H_
#define FERRITE_RUNTIME_TUNING_FILE_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {

std::string PrintTuningFile(const Tuning& tuning);
absl::StatusOr<Tuning> ParseTuningFile(std::string_view text);

absl::StatusOr<Tuning> LoadTuning(const std::string& path);

// The same, but a file that does not exist is empty.
absl::StatusOr<Tuning> LoadTuningIfAny(const std::string& path);

// Adds to what the file now holds, and replaces it in one step. It is left
// alone if it has every entry already.
absl::Status AddToTuningFile(const Tuning& tuning, const std::string& path);

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_TUNING_FILE_H_
