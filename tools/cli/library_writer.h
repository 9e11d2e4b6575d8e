// Puts a generated library into the user's folder.

#ifndef FERRITE_TOOLS_CLI_LIBRARY_WRITER_H_
#define FERRITE_TOOLS_CLI_LIBRARY_WRITER_H_

#include <filesystem>

#include "absl/status/status.h"
#include "ferrite/tools/cli/output_guard.h"
#include "ferrite/tools/compile/files.h"
#include "ferrite/tools/compile/names.h"

namespace ferrite::cli {

// Writes nothing if that would replace a file that was not generated. A file
// that would not change keeps its date, so it is not built again.
absl::Status WriteLibrary(const aot::GeneratedLibrary& library,
                          const aot::LibraryNames& names,
                          const std::filesystem::path& folder,
                          const OutputGuard& guard);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_LIBRARY_WRITER_H_
