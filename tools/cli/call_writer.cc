#include "ferrite/tools/cli/call_writer.h"

#include <optional>
#include <ostream>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/graph_file.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/text/printer.h"
#include "ferrite/tools/cli/file_kind.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/cli/output_guard.h"

namespace ferrite::cli {

absl::StatusOr<CallWriter> CallWriter::Create(const CommandLine& line) {
  CallWriter writer;
  const OutputGuard guard(line);
  for (const std::string& path : line.All(kFlag)) {
    const std::optional<FileKind> kind = KindOfGraphPath(path);
    if (!kind) {
      return absl::InvalidArgumentError(
          absl::StrCat(path, ": the name must end in .fir, .firb or .fird"));
    }
    FERRITE_RETURN_IF_ERROR(guard.Check(path, *kind));
    writer.paths_.push_back(path);
  }
  return writer;
}

absl::Status CallWriter::Write(const Dump& dump, Console console) const {
  if (!dump.sizes.empty()) {
    console.out << "# with " << FormatSizes(dump.sizes) << "\n";
  }
  console.out << PrintGraph(dump.graph) << std::flush;
  for (const std::string& path : paths_) {
    FERRITE_RETURN_IF_ERROR(IsDumpPath(path) ? SaveDump(dump, path)
                                             : SaveGraph(dump.graph, path));
  }
  return absl::OkStatus();
}

}  // namespace ferrite::cli
