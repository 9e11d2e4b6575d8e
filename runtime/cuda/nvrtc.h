// NVRTC, which compiles CUDA C++ and needs neither a driver nor a GPU.

#ifndef FERRITE_RUNTIME_CUDA_NVRTC_H_
#define FERRITE_RUNTIME_CUDA_NVRTC_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "ferrite/codegen/embedded_file.h"
#include "ferrite/runtime/cuda/api.h"

namespace ferrite::cuda {

// Cheap to copy, and safe to share between threads.
class Nvrtc {
 public:
  // Loads a version from 12 to `newest_major`. It tries a library that the
  // process already has, then $CUDA_HOME, the loader's path, the packages that
  // pip installs, and /usr/local/cuda. Fails with kUnavailable.
  static absl::StatusOr<Nvrtc> Load(int newest_major = 13);

  // Tells this compiler from any other.
  const std::string& identity() const { return identity_; }

  // PTX ends in a NUL, as the driver wants.
  enum class Output { kCubin, kPtx };

  // Returns the code, or an error that holds the compiler's messages. `flags`
  // must name a real architecture.
  absl::StatusOr<std::string> Compile(const std::string& source,
                                      std::span<const EmbeddedFile> headers,
                                      std::span<const std::string> flags,
                                      Output output = Output::kCubin) const;

 private:
  Nvrtc() = default;

  NvrtcApi api_;
  std::string identity_;
  bool has_cache_ = false;
};

}  // namespace ferrite::cuda

#endif  // FERRITE_RUNTIME_CUDA_NVRTC_H_
