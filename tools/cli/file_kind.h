// The kinds of file that the command writes, told apart by how they start.

#ifndef FERRITE_TOOLS_CLI_FILE_KIND_H_
#define FERRITE_TOOLS_CLI_FILE_KIND_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace ferrite::cli {

enum class FileKind : uint8_t {
  kTextGraph,
  kBinaryGraph,
  kDump,
  kNpy,
  kJunitReport,
  kTrace,
  kGeneratedSource,
};

// Such as "a dump".
std::string_view Describe(FileKind kind);

// What a name that ends in .fir, .firb or .fird asks for.
std::optional<FileKind> KindOfGraphPath(std::string_view path);

// Whether the file at `path` can be read, and starts as one of that kind does.
bool IsOfKind(std::string_view path, FileKind kind);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_FILE_KIND_H_
