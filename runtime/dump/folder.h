// A folder of recorded calls. The first dump that has some large tensors holds
// them, and later ones name it, so a model's weights are there once.

#ifndef FERRITE_RUNTIME_DUMP_FOLDER_H_
#define FERRITE_RUNTIME_DUMP_FOLDER_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/runtime/dump/dump.h"

namespace ferrite {

// The name for `call`, which has no outcome yet. It follows from the contents,
// so processes can share a folder, and a job that is run again adds no files.
std::string RecordedName(const Dump& call);

// Saves `call` under that name, and returns its path.
absl::StatusOr<std::string> AddToFolder(const Dump& call,
                                        const std::string& folder);

// Saves the same call again, with its outcome.
absl::Status CompleteInFolder(const Dump& dump, const std::string& path);

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_DUMP_FOLDER_H_
