#include "ferrite/runtime/jit/cxx_compiler.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/environment.h"
#include "ferrite/runtime/jit/compiler_version.h"
#include "ferrite/runtime/jit/digest.h"
#include "ferrite/runtime/jit/subprocess.h"
#include "ferrite/runtime/progress_line.h"

namespace ferrite::jit {
namespace {

namespace fs = std::filesystem;

#ifdef __SANITIZE_ADDRESS__
// A program that is built with sanitizers gets kernels that are too. It lends
// them the sanitizers' functions. Checks that are calls compile in half the
// time of inline ones.
constexpr const char* kOwnFlags[] = {
    "-w",
    "-O1",
    "-g1",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
    "--param=asan-instrumentation-with-call-threshold=0"};
constexpr const char* kLinkFlags[] = {"-shared", "-nostdlib", "-lm", "-lc",
                                      "-lgcc"};
#else
// Nobody would see a warning.
constexpr const char* kOwnFlags[] = {"-w"};
// Leaving out the C++ library and the start-up files shortens the link.
constexpr const char* kLinkFlags[] = {
    "-shared", "-nostdlib", "-Wl,-z,defs,--as-needed", "-lm", "-lc", "-lgcc"};
#endif

constexpr std::string_view kPreparing =
    "preparing the compiler, for the first use";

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
      "there is no C++ compiler (c++, g++ or clang++) on the PATH; "
      "install one, name one in FERRITE_CXX, "
      "or do without by FERRITE_TIER=prebuilt");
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

// A compiler's exit status is lost if the host ignores SIGCHLD, and loading
// half a library ends the process. Linkers put the table of sections last.
bool IsWholeLibrary(std::string_view file) {
  Elf64_Ehdr header = {};
  if (!file.starts_with(ELFMAG) || file.size() < sizeof header) return false;
  std::memcpy(&header, file.data(), sizeof header);
  return header.e_shoff <= file.size() &&
         file.size() - header.e_shoff >=
             size_t{header.e_shnum} * header.e_shentsize;
}

}  // namespace

class CxxCompiler::Progress {
 public:
  Progress(const Interrupt& interrupt, bool is_shown)
      : interrupt_(interrupt), is_shown_(is_shown) {}

  absl::Duration elapsed() const { return absl::Now() - start_; }

  // Fails if the compilation is to stop.
  absl::Status Show(std::string_view stage) {
    if (is_shown_)
      line_.Show(
          absl::StrCat(stage, ", ", absl::ToInt64Seconds(elapsed()), " s"));
    return interrupt_.Check();
  }

 private:
  const Interrupt& interrupt_;
  bool is_shown_;
  absl::Time start_ = absl::Now();
  ProgressLine line_;
};

absl::StatusOr<CxxCompiler> CxxCompiler::Find(Cache cache, Options options) {
  FERRITE_ASSIGN_OR_RETURN(const fs::path path, FindCompiler(options.compiler));
  std::error_code ignored;
  options.compiler = fs::absolute(path, ignored);
  options.flags.insert(options.flags.end(), std::begin(kOwnFlags),
                       std::end(kOwnFlags));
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
      prelude_key_(DigestList({{identity_, cache_.folder()}}) + ".prelude"),
      include_folder_(cache_.folder() / (prelude_key_ + ".d")),
      gcc_header_(include_folder_ / (options_.prelude + ".gch")),
      clang_header_(include_folder_ / (options_.prelude + ".pch")) {}

absl::StatusOr<CxxCompiler::Libraries> CxxCompiler::Compile(
    std::span<const std::string> sources) const {
  Libraries libraries;
  std::vector<Unit> missing;
  for (const std::string& source : sources) {
    std::string key = Key(source);
    const std::optional<fs::path> found = cache_.FindFile(key);
    libraries.push_back(found.value_or(cache_.folder() / key));
    if (!found) missing.push_back({std::move(key), &source});
  }
  if (missing.empty()) return libraries;

  Progress progress(options_.interrupt, is_attended_);
  FERRITE_RETURN_IF_ERROR(PreparePrelude(/*verify=*/false, progress));
  absl::Status status = Build(missing, progress);
  if (absl::IsDataLoss(status) || absl::IsInternal(status)) {
    // The fault may lie in the prelude, which another thread or process may
    // have been mending.
    FERRITE_RETURN_IF_ERROR(PreparePrelude(/*verify=*/true, progress));
    status = Build(missing, progress);
  }
  FERRITE_RETURN_IF_ERROR(status);
  return libraries;
}

CxxCompiler CxxCompiler::Unattended(Interrupt interrupt) const {
  CxxCompiler copy = *this;
  copy.options_.interrupt = std::move(interrupt);
  copy.is_attended_ = false;
  return copy;
}

std::string CxxCompiler::Key(const std::string& source) const {
  return Digest(identity_ + source) + ".so";
}

std::vector<std::string> CxxCompiler::Command(
    std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), options_.flags.begin(),
                   options_.flags.end());
  arguments.insert(arguments.begin(),
                   {options_.compiler, "-pipe", "-I", include_folder_});
  return arguments;
}

absl::StatusOr<std::string> CxxCompiler::Run(std::vector<std::string> command,
                                             Progress& progress) const {
  FERRITE_ASSIGN_OR_RETURN(const ScratchFolder scratch,
                           ScratchFolder::Create(cache_.folder()));
  FERRITE_ASSIGN_OR_RETURN(Subprocess process,
                           Subprocess::Start(std::move(command), environment_,
                                             scratch.path() / "log"));
  return process.Wait(options_.timeout,
                      [&] { return progress.Show(kPreparing); });
}

absl::Status CxxCompiler::Build(std::span<const Unit> units,
                                Progress& progress) const {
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
        Subprocess::Start(std::move(command), environment_, file(i, ".log")));
    processes.push_back(std::move(process));
  }
  // A compiler trusts a precompiled header, so damage could give wrong code.
  // Looking for it now overlaps with the compilation.
  if (cache_.Load(prelude_key_) != ChecksumPrelude()) {
    return absl::DataLossError(
        absl::StrCat(include_folder_.native(), " is damaged"));
  }
  for (size_t i = 0; i < units.size(); ++i) {
    const std::string stage = absl::StrCat("compiling kernels, ", i, " of ",
                                           units.size(), " parts done");
    FERRITE_RETURN_IF_ERROR(progress.Show(stage));
    FERRITE_ASSIGN_OR_RETURN(const std::string output,
                             processes[i].Wait(options_.timeout, [&] {
                               return progress.Show(stage);
                             }));
    const std::string library = ReadFile(file(i, ".so")).value_or("");
    if (!IsWholeLibrary(library)) {
      return absl::InternalError(
          absl::StrCat(options_.compiler, " did not write a whole library",
                       output.empty() ? "" : ":\n", output));
    }
    FERRITE_RETURN_IF_ERROR(cache_.Store(units[i].key, library));
  }
  return absl::OkStatus();
}

// The folder is complete if the cache holds its checksum.
absl::Status CxxCompiler::PreparePrelude(bool verify,
                                         Progress& progress) const {
  const auto prepare = [&] {
    const std::optional<std::string> checksum = cache_.Load(prelude_key_);
    if (checksum && (!verify || *checksum == ChecksumPrelude())) {
      return absl::OkStatus();
    }
    std::error_code ignored;
    fs::remove(cache_.folder() / prelude_key_, ignored);
    fs::remove_all(include_folder_, ignored);
    if (absl::Status status = BuildPrelude(progress); !status.ok()) {
      fs::remove_all(include_folder_, ignored);
      return status;
    }
    int64_t bytes = 0;
    for (const fs::path& path : PreludeFiles()) {
      if (struct stat file = {}; stat(path.c_str(), &file) == 0)
        bytes += file.st_size;
    }
    cache_.Charge(bytes);
    return cache_.Store(prelude_key_, ChecksumPrelude());
  };
  return cache_.WithLock(prelude_key_, prepare, [&] {
    if (progress.elapsed() < options_.timeout) return progress.Show(kPreparing);
    return absl::DeadlineExceededError(
        absl::StrCat("another compilation has kept ", include_folder_.native(),
                     " locked for ", absl::FormatDuration(options_.timeout)));
  });
}

absl::Status CxxCompiler::BuildPrelude(Progress& progress) const {
  for (const EmbeddedFile& header : options_.headers) {
    const fs::path path = include_folder_ / header.path;
    std::error_code ignored;  // WriteFile reports it.
    fs::create_directories(path.parent_path(), ignored);
    FERRITE_RETURN_IF_ERROR(WriteFile(path.native(), header.contents));
  }
  const std::string probe = include_folder_ / "version.cc";
  FERRITE_RETURN_IF_ERROR(WriteFile(probe, kVersionProbe));
  FERRITE_ASSIGN_OR_RETURN(
      const std::string version,
      Run({options_.compiler, "-E", "-P", probe}, progress));
  FERRITE_ASSIGN_OR_RETURN(const CompilerFamily family,
                           CheckCompilerVersion(options_.compiler, version));
  const bool is_clang = family == CompilerFamily::kClang;
  std::vector<std::string> command =
      Command({"-c", "-x", "c++-header", include_folder_ / options_.prelude,
               "-o", is_clang ? clang_header_ : gcc_header_});
  if (is_clang) {
    command.insert(command.end(), {"-fpch-instantiate-templates", "-Xclang",
                                   "-fno-pch-timestamp"});
  }
  return Run(std::move(command), progress).status();
}

std::vector<fs::path> CxxCompiler::PreludeFiles() const {
  std::vector<fs::path> paths = {gcc_header_, clang_header_};
  for (const EmbeddedFile& header : options_.headers) {
    paths.push_back(include_folder_ / header.path);
  }
  return paths;
}

std::string CxxCompiler::ChecksumPrelude() const {
  std::vector<std::string> checksums;
  for (const fs::path& path : PreludeFiles())
    checksums.push_back(ChecksumFile(path));
  return DigestList(checksums);
}

}  // namespace ferrite::jit
