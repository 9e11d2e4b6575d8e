#include "ferrite/tools/call_writer.h"

#include <ostream>

#include "ferrite/ir/graph_file.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/text/printer.h"
#include "ferrite/tools/job.h"

namespace ferrite::cli {

absl::StatusOr<CallWriter> CallWriter::Create(const CommandLine& line) {
  CallWriter writer;
  for (const std::string& path : line.All(kFlag)) {
    FERRITE_RETURN_IF_ERROR(CheckExtension(path));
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
