// Whole files in and out. An error names the path and the system's cause.

#ifndef FERRITE_IR_FILE_IO_H_
#define FERRITE_IR_FILE_IO_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ferrite {

absl::StatusOr<std::string> ReadFile(std::string_view path);

// Creates the file, or replaces its contents in place.
absl::Status WriteFile(std::string_view path, std::string_view contents);

// Creates or replaces the file in one step, so that no reader sees part of it.
absl::Status ReplaceFile(std::string_view path, std::string_view contents);

}  // namespace ferrite

#endif  // FERRITE_IR_FILE_IO_H_
