// Tuning files: the text of scheduler/tuning.h, and then the line "end", which
// shows that nothing was cut off.

#ifndef FERRITE_RUNTIME_TUNING_FILE_H_
#define FERRITE_RUNTIME_TUNING_FILE_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {

// To and from the contents of a file.
std::string PrintTuningFile(const Tuning& tuning);
absl::StatusOr<Tuning> ParseTuningFile(std::string_view text);

// Its errors name the path.
absl::StatusOr<Tuning> LoadTuning(const std::string& path);

// The same, but a file that does not exist is empty.
absl::StatusOr<Tuning> LoadTuningIfAny(const std::string& path);

// Adds the entries that the file lacks, and replaces it in one step. Those that
// it has stay as they are.
absl::Status AddToTuningFile(const Tuning& tuning, const std::string& path);

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_TUNING_FILE_H_
