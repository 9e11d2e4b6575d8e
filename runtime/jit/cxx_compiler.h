// Turns C++ into shared libraries in the cache, with GCC or Clang.

#ifndef FERRITE_RUNTIME_JIT_CXX_COMPILER_H_
#define FERRITE_RUNTIME_JIT_CXX_COMPILER_H_

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "ferrite/codegen/embedded_file.h"
#include "ferrite/runtime/interrupt.h"
#include "ferrite/runtime/jit/cache.h"
#include "ferrite/runtime/jit/subprocess.h"

namespace ferrite::jit {

// Parsing the headers is most of the cost of a small source. So they are
// unpacked into the cache and precompiled, once for each compiler and flags.
class CxxCompiler {
 public:
  struct Options {
    std::string compiler;  // as CompileOptions::compiler
    std::vector<std::string> flags;
    std::span<const EmbeddedFile> headers;
    std::string headers_digest;  // their DigestFiles
    std::string prelude;         // the header that every source includes first
    absl::Duration timeout = absl::InfiniteDuration();
    Interrupt interrupt;
  };

  using Libraries = std::vector<std::filesystem::path>;  // one for each source

  // Fails with kUnavailable if there is no such compiler.
  static absl::StatusOr<CxxCompiler> Find(Cache cache, Options options);

  // Compiles, all at once, those of `sources` that are not in the cache. They
  // may use the C and maths libraries, but not the C++ one. A terminal is shown
  // the progress. Fails with kUnavailable if the compiler is too old.
  absl::StatusOr<Libraries> Compile(std::span<const std::string> sources) const;

  // A copy for another thread, which shows no progress.
  CxxCompiler Unattended(Interrupt interrupt) const;

  const Cache& cache() const { return cache_; }
  // That of the library which `source` becomes.
  std::string Key(const std::string& source) const;

 private:
  class Progress;

  struct Unit {
    std::string key;
    const std::string* source = nullptr;
  };

  CxxCompiler(Cache cache, Options options, std::string identity);

  // The compiler with its flags, and then `arguments`.
  std::vector<std::string> Command(std::vector<std::string> arguments) const;
  absl::StatusOr<std::string> Run(std::vector<std::string> command,
                                  Progress& progress) const;

  // Fails with kDataLoss, and stores nothing, if the prelude is damaged.
  absl::Status Build(std::span<const Unit> units, Progress& progress) const;

  // Precompiles the prelude unless that is done. With `verify`, it first checks
  // every byte.
  absl::Status PreparePrelude(bool verify, Progress& progress) const;
  absl::Status BuildPrelude(Progress& progress) const;
  std::vector<std::filesystem::path> PreludeFiles() const;
  std::string ChecksumPrelude() const;

  Cache cache_;
  Options options_;
  std::vector<std::string> environment_ = Subprocess::CopyEnvironment();
  bool is_attended_ = true;
  std::string identity_;  // of all that affects a library, but for its source
  std::string prelude_key_;
  std::filesystem::path include_folder_;
  // Where each compiler's precompiled header goes.
  std::filesystem::path gcc_header_;
  std::filesystem::path clang_header_;
};

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_CXX_COMPILER_H_
