#include "ferrite/tools/cli/output_guard.h"

#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/model_file.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/file_kind.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/cli/model_flags.h"

namespace ferrite::cli {
namespace {

namespace fs = std::filesystem;

bool HoldsData(const std::string& path) {
  std::error_code ignored;
  return !IsStream(path) && fs::is_regular_file(path, ignored) &&
         !fs::is_empty(path, ignored);
}

}  // namespace

OutputGuard::OutputGuard(const CommandLine& line) {
  for (const std::string& path : line.graph_paths()) {
    inputs_.insert(path);
    inputs_.merge(DataFilesOf(path));
  }
  for (const std::string& path : line.All(kTuningFlag)) inputs_.insert(path);
  for (const Flag& flag : {kInputFlag, kConstantFlag}) {
    // Only the graph can tell at which '=' a name ends, so each one counts.
    for (const std::string& word : line.All(flag)) {
      for (size_t at = 0; (at = word.find('=', at)) != std::string::npos;) {
        inputs_.insert(word.substr(++at));
      }
    }
  }
}

absl::Status OutputGuard::RefuseInput(const std::string& path) const {
  for (const std::string& input : inputs_) {
    if (std::error_code ignored; fs::equivalent(path, input, ignored)) {
      return absl::FailedPreconditionError(
          absl::StrCat(path, ": will not replace the input ", Quote(input)));
    }
  }
  return absl::OkStatus();
}

absl::Status OutputGuard::Check(const std::string& path, FileKind kind) const {
  return CheckByWitness(path, kind, path);
}

absl::Status OutputGuard::CheckByWitness(const std::string& path, FileKind kind,
                                         const std::string& witness) const {
  FERRITE_RETURN_IF_ERROR(RefuseInput(path));
  if (!HoldsData(path) || IsOfKind(witness, kind)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(path, ": will not replace this file, as it is not ",
                   Describe(kind), "; remove it, or write elsewhere"));
}

}  // namespace ferrite::cli
