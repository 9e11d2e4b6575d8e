#include "ferrite/runtime/jit/cxx_compiler.h"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <optional>
#include <string_view>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/environment.h"
#include "ferrite/runtime/jit/digest.h"
#include "ferrite/runtime/jit/subprocess.h"

namespace ferrite::jit {
namespace {

namespace fs = std::filesystem;

// Leaving out the C++ library and the start-up files shortens the link.
constexpr const char* kLinkFlags[] = {
    "-shared", "-nostdlib", "-Wl,-z,defs,--as-needed", "-lm", "-lc", "-lgcc"};

bool IsProgram(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::optional<fs::path> FindProgram(std::string_view name,
                                    std::string_view search_path) {
  if (absl::StrContains(name, '/')) {
    return IsProgram(name) ? std::optional<fs::path>(name) : std::nullopt;
  }
  for (std::string_view folder :
       absl::StrSplit(search_path, ':', absl::SkipEmpty())) {
    if (fs::path path = fs::path(folder) / name; IsProgram(path)) return path;
  }
  return std::nullopt;
}

absl::StatusOr<fs::path> FindCompiler(std::string name) {
  const Environment environment = Environment::Read();
  if (name.empty()) name = environment.compiler;
  if (!name.empty()) {
    if (auto path = FindProgram(name, environment.path)) return *path;
    return absl::UnavailableError(
        absl::StrCat("cannot find the C++ compiler \"", name,
                     "\"; set FERRITE_CXX to the path of g++ or clang++"));
  }
  for (const char* usual : {"c++", "g++", "clang++"}) {
    if (auto path = FindProgram(usual, environment.path)) return *path;
  }
  return absl::UnavailableError(
      "there is no C++ compiler (c++, g++ or clang++) on the PATH; install one "
      "or set FERRITE_CXX");
}

// Tells one compiler from another without the cost of running it.
std::string Identify(const fs::path& compiler) {
  struct stat file = {};
  stat(compiler.c_str(), &file);
  utsname system = {};
  uname(&system);
  std::error_code ignored;
  return absl::StrCat(system.machine, " ", file.st_size, " ", file.st_mtime,
                      " ", fs::canonical(compiler, ignored).native());
}

}  // namespace

absl::StatusOr<CxxCompiler> CxxCompiler::Find(Cache cache, Options options) {
  FERRITE_ASSIGN_OR_RETURN(options.compiler, FindCompiler(options.compiler));
  std::vector<std::string> parts = options.flags;
  parts.insert(parts.end(), std::begin(kLinkFlags), std::end(kLinkFlags));
  parts.insert(parts.end(), {Identify(options.compiler), options.headers_digest,
                             options.prelude});
  return CxxCompiler(std::move(cache), std::move(options), DigestList(parts));
}

// A precompiled header records where its sources were, so it is keyed on that.
CxxCompiler::CxxCompiler(Cache cache, Options options, std::string identity)
    : cache_(std::move(cache)),
      options_(std::move(options)),
      identity_(std::move(identity)),
      prelude_key_(Digest(identity_ + cache_.folder().native()) + ".prelude"),
      include_folder_(cache_.folder() / (prelude_key_ + ".d")),
      gcc_header_(include_folder_ / (options_.prelude + ".gch")),
      clang_header_(include_folder_ / (options_.prelude + ".pch")) {}

absl::StatusOr<CxxCompiler::Libraries> CxxCompiler::Compile(
    std::span<const std::string> sources) const {
  Libraries libraries;
  std::vector<Unit> missing;
  for (const std::string& source : sources) {
    std::string key = Digest(identity_ + source) + ".so";
    libraries.paths.push_back(cache_.folder() / key);
    if (!cache_.Load(key)) missing.push_back({std::move(key), &source});
  }
  if (missing.empty()) return libraries;
  libraries.were_cached = false;

  FERRITE_RETURN_IF_ERROR(PreparePrelude(/*verify=*/false));
  absl::Status status = Build(missing);
  if (absl::IsInternal(status)) {
    // The fault may lie in a damaged prelude, which another thread or process
    // may have mended since.
    FERRITE_RETURN_IF_ERROR(PreparePrelude(/*verify=*/true));
    status = Build(missing);
  }
  FERRITE_RETURN_IF_ERROR(status);
  return libraries;
}

std::vector<std::string> CxxCompiler::Command(
    std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), options_.flags.begin(),
                   options_.flags.end());
  arguments.insert(arguments.begin(),
                   {options_.compiler, "-pipe", "-I", include_folder_});
  return arguments;
}

absl::StatusOr<std::string> CxxCompiler::Run(
    std::vector<std::string> command) const {
  FERRITE_ASSIGN_OR_RETURN(const ScratchFolder scratch,
                           ScratchFolder::Create(cache_.folder()));
  FERRITE_ASSIGN_OR_RETURN(
      Subprocess process,
      Subprocess::Start(std::move(command), scratch.path() / "log"));
  return process.Wait(options_.timeout);
}

absl::Status CxxCompiler::Build(std::span<const Unit> units) const {
  FERRITE_ASSIGN_OR_RETURN(const ScratchFolder scratch,
                           ScratchFolder::Create(cache_.folder()));
  const auto file = [&](size_t unit, std::string_view extension) {
    return std::string(scratch.path() / absl::StrCat("unit", unit, extension));
  };
  std::vector<Subprocess> processes;
  for (size_t i = 0; i < units.size(); ++i) {
    FERRITE_RETURN_IF_ERROR(WriteFile(file(i, ".cc"), *units[i].source));
    std::vector<std::string> command =
        Command({file(i, ".cc"), "-o", file(i, ".so")});
    // GCC finds its own, beside the prelude.
    if (std::error_code ignored; fs::exists(clang_header_, ignored)) {
      command.insert(command.end(), {"-include-pch", clang_header_});
    }
    command.insert(command.end(), std::begin(kLinkFlags), std::end(kLinkFlags));
    FERRITE_ASSIGN_OR_RETURN(
        Subprocess process,
        Subprocess::Start(std::move(command), file(i, ".log")));
    processes.push_back(std::move(process));
  }
  for (size_t i = 0; i < units.size(); ++i) {
    FERRITE_RETURN_IF_ERROR(processes[i].Wait(options_.timeout).status());
    FERRITE_ASSIGN_OR_RETURN(const std::string library,
                             ReadFile(file(i, ".so")));
    FERRITE_RETURN_IF_ERROR(cache_.Store(units[i].key, library));
  }
  return absl::OkStatus();
}

// The folder is complete if the cache holds its digest.
absl::Status CxxCompiler::PreparePrelude(bool verify) const {
  return cache_.WithLock(prelude_key_, [&] {
    const std::optional<std::string> digest = cache_.Load(prelude_key_);
    if (digest && (!verify || *digest == DigestPrelude())) {
      return absl::OkStatus();
    }
    std::error_code ignored;
    fs::remove(cache_.folder() / prelude_key_, ignored);
    fs::remove_all(include_folder_, ignored);
    FERRITE_RETURN_IF_ERROR(BuildPrelude());
    return cache_.Store(prelude_key_, DigestPrelude());
  });
}

absl::Status CxxCompiler::BuildPrelude() const {
  for (const EmbeddedFile& header : options_.headers) {
    const fs::path path = include_folder_ / header.path;
    std::error_code ignored;  // WriteFile reports it.
    fs::create_directories(path.parent_path(), ignored);
    FERRITE_RETURN_IF_ERROR(WriteFile(path.native(), header.contents));
  }
  FERRITE_ASSIGN_OR_RETURN(const std::string version,
                           Run({options_.compiler, "--version"}));
  const bool is_clang = absl::StrContains(version, "clang");
  std::vector<std::string> command =
      Command({"-c", "-x", "c++-header", include_folder_ / options_.prelude,
               "-o", is_clang ? clang_header_ : gcc_header_});
  if (is_clang) {
    command.insert(command.end(), {"-fpch-instantiate-templates", "-Xclang",
                                   "-fno-pch-timestamp"});
  }
  return Run(std::move(command)).status();
}

std::string CxxCompiler::DigestPrelude() const {
  std::vector<std::string> digests;
  const auto add = [&](const fs::path& path) {
    digests.push_back(Digest(ReadFile(path.native()).value_or("")));
  };
  for (const EmbeddedFile& header : options_.headers) {
    add(include_folder_ / header.path);
  }
  add(gcc_header_);
  add(clang_header_);
  return DigestList(digests);
}

}  // namespace ferrite::jit
