#include "ferrite/tools/cli/file_kind.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/proto/container.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/tools/cli/npy.h"
#include "ferrite/tools/compile/files.h"

namespace ferrite::cli {
namespace {

// Room for the comments above a graph.
constexpr size_t kBytesToRead = 1 << 20;

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

bool StartsAGraph(std::string_view text) {
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  while ((text = absl::StripLeadingAsciiWhitespace(text)).starts_with('#')) {
    TakeLine(text);
  }
  return absl::ConsumePrefix(&text, "graph") && !text.empty() &&
         !absl::ascii_isalnum(text[0]);
}

bool StartsAReport(std::string_view text) {
  if (text.starts_with("<?xml")) text.remove_prefix(text.find('>') + 1);
  return absl::StripLeadingAsciiWhitespace(text).starts_with("<testsuite");
}

}  // namespace

std::string_view Describe(FileKind kind) {
  switch (kind) {
    case FileKind::kTextGraph:
      return "a graph in the text form";
    case FileKind::kBinaryGraph:
      return "a graph in the binary form";
    case FileKind::kDump:
      return "a dump";
    case FileKind::kNpy:
      return "a NumPy array";
    case FileKind::kJunitReport:
      return "a JUnit report";
    case FileKind::kTrace:
      return "a trace";
    case FileKind::kGeneratedSource:
      return "a file that 'ferrite compile' wrote";
  }
  return "";
}

std::optional<FileKind> KindOfGraphPath(std::string_view path) {
  if (absl::EndsWithIgnoreCase(path, ".fir")) return FileKind::kTextGraph;
  if (absl::EndsWithIgnoreCase(path, ".firb")) return FileKind::kBinaryGraph;
  if (absl::EndsWithIgnoreCase(path, ".fird")) return FileKind::kDump;
  return std::nullopt;
}

bool IsOfKind(std::string_view path, FileKind kind) {
  const std::string bytes = ReadFileStart(path, kBytesToRead).value_or("");
  std::string_view start = bytes;
  switch (kind) {
    case FileKind::kTextGraph:
      return StartsAGraph(start);
    case FileKind::kBinaryGraph:
      return start.starts_with(proto::kGraphFile.signature);
    case FileKind::kDump:
      return start.starts_with(kDumpFile.signature);
    case FileKind::kNpy:
      return start.starts_with(kNpySignature);
    case FileKind::kJunitReport:
      return StartsAReport(start);
    case FileKind::kTrace:
      return absl::StrContains(TakeLine(start), "\"traceEvents\":");
    case FileKind::kGeneratedSource:
      return aot::HasBanner(start);
  }
  return false;
}

}  // namespace ferrite::cli
