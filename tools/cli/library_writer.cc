#include "ferrite/tools/cli/library_writer.h"

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/mapped_file.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/file_kind.h"

namespace ferrite::cli {
namespace {

namespace fs = std::filesystem;

constexpr FileKind kGenerated = FileKind::kGeneratedSource;

// The build file of any library in `folder`, which shows that the runtime there
// is Ferrite's copy. Empty if there is none.
fs::path FindBuildFile(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if ((path.extension() == ".mk" || path.extension() == ".cmake") &&
        IsOfKind(path.native(), kGenerated)) {
      return path;
    }
  }
  return {};
}

// The file whose banner shows that the one called `name` was generated. Flags,
// data and copies of the runtime's sources have none of their own.
fs::path Witness(const std::string& name, const aot::GeneratedLibrary& library,
                 const aot::LibraryNames& names, const fs::path& folder) {
  if (name == names.File(".flags")) return folder / names.File(".cc");
  if (name == names.File(".data.bin")) return folder / names.File(".data.S");
  return name == names.File(".firw") || aot::HasBanner(library.files.at(name))
             ? folder / name
             : FindBuildFile(folder);
}

bool Holds(const fs::path& path, ByteSource contents) {
  const auto file = MappedFile::Open(path.native());
  if (!file.ok()) return false;
  std::string_view rest = (*file)->bytes();
  bool is_same = true;
  contents([&](std::string_view piece) {
    is_same = is_same && rest.starts_with(piece);
    if (!is_same) return;
    (*file)->Evict(rest.substr(0, piece.size()));
    rest.remove_prefix(piece.size());
  });
  return is_same && rest.empty();
}

absl::Status Write(const fs::path& path, ByteSource contents) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (!error) return ReplaceFile(path.native(), contents);
  return absl::ErrnoToStatus(
      error.value(),
      absl::StrCat("cannot make ", Quote(path.parent_path().native())));
}

}  // namespace

absl::Status WriteLibrary(const aot::GeneratedLibrary& library,
                          const aot::LibraryNames& names,
                          const fs::path& folder, const OutputGuard& guard) {
  std::map<std::string, aot::LargeFile> files = library.large_files;
  for (const auto& file : library.files)
    files[file.first] = [&](ByteSink sink) { sink(file.second); };
  std::vector<std::string> changed;
  for (const auto& [name, contents] : files) {
    if (Holds(folder / name, contents)) continue;
    FERRITE_RETURN_IF_ERROR(guard.CheckByWitness(
        folder / name, kGenerated, Witness(name, library, names, folder)));
    changed.push_back(name);
  }
  for (const std::string& name : changed) {
    FERRITE_RETURN_IF_ERROR(Write(folder / name, files.at(name)));
  }
  return absl::OkStatus();
}

}  // namespace ferrite::cli
