#include "ferrite/runtime/cuda/nvrtc.h"

#include <dlfcn.h>

#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "ferrite/runtime/cuda/toolkit.h"

namespace ferrite::cuda {
namespace {

namespace fs = std::filesystem;

}  // namespace

// The library stays loaded, as loading it can take half a second.
absl::StatusOr<Nvrtc> Nvrtc::Load(int newest_major) {
  void* library = OpenToolkitLibrary("libnvrtc", "cuda_nvrtc", newest_major);
  if (library == nullptr) {
    return absl::UnavailableError(absl::StrCat(
        "cannot find NVRTC (libnvrtc.so) of a version from ", kOldestMajor,
        " to ", newest_major,
        "; set CUDA_HOME to a CUDA toolkit that the driver supports"));
  }
  Nvrtc nvrtc;
  if (const char* missing = nvrtc.api_.Bind(library)) {
    return absl::UnavailableError(absl::StrCat("NVRTC lacks ", missing));
  }
  int major = 0;
  int minor = 0;
  nvrtc.api_.nvrtcVersion(&major, &minor);
  nvrtc.has_cache_ = std::pair(major, minor) >= std::pair(12, 9);

  Dl_info info = {};
  dladdr(reinterpret_cast<void*>(nvrtc.api_.nvrtcVersion), &info);
  const fs::path path = info.dli_fname;
  // NVRTC opens this by name alone, which the loader may not find.
  const std::string builtins =
      absl::StrCat("libnvrtc-builtins.so.", major, ".", minor);
  dlopen((path.parent_path() / builtins).c_str(), RTLD_NOW | RTLD_LOCAL);

  // The size tells apart patch releases, which the version does not.
  std::error_code ignored;
  nvrtc.identity_ = absl::StrCat("NVRTC ", major, ".", minor, " ",
                                 fs::file_size(path, ignored));
  return nvrtc;
}

absl::StatusOr<std::string> Nvrtc::Compile(
    const std::string& source, std::span<const EmbeddedFile> headers,
    std::span<const std::string> flags, Output output) const {
  std::vector<std::string> paths, contents;
  for (const EmbeddedFile& header : headers) {
    paths.emplace_back(header.path);
    contents.emplace_back(header.contents);
  }
  const auto c_strings = [](std::span<const std::string> strings) {
    std::vector<const char*> pointers;
    for (const std::string& text : strings) pointers.push_back(text.c_str());
    return pointers;
  };

  void* program = nullptr;
  if (const int result = api_.nvrtcCreateProgram(
          &program, source.c_str(), "kernels.cu", headers.size(),
          c_strings(contents).data(), c_strings(paths).data())) {
    return absl::InternalError(
        absl::StrCat("NVRTC cannot start: error ", result));
  }
  const absl::Cleanup destroy = [&] { api_.nvrtcDestroyProgram(&program); };
  const auto fetch = [&](auto get_size, auto get_bytes) {
    size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    if (size > 0) get_bytes(program, bytes.data());
    return bytes;
  };

  std::vector<const char*> options = c_strings(flags);
  // Kernels have a cache already.
  if (has_cache_) options.push_back("--no-cache");
  const int result =
      api_.nvrtcCompileProgram(program, options.size(), options.data());
  if (result == 0) {
    std::string code = output == Output::kPtx
                           ? fetch(api_.nvrtcGetPTXSize, api_.nvrtcGetPTX)
                           : fetch(api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN);
    if (!code.empty()) return code;
  }
  std::string log = fetch(api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog);
  std::erase(log, '\0');
  return absl::InternalError(
      absl::StrCat("NVRTC made no code (error ", result, "):\n", log));
}

}  // namespace ferrite::cuda
