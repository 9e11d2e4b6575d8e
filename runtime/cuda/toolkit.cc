#include "ferrite/runtime/cuda/toolkit.h"

#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <filesystem>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/runtime/environment.h"

namespace ferrite::cuda {
namespace {

namespace fs = std::filesystem;

// The folders for Python packages from which this process has loaded a library.
std::vector<fs::path> PythonPackageFolders() {
  std::vector<fs::path> folders;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* result) {
        auto& found = *static_cast<std::vector<fs::path>*>(result);
        fs::path folder;
        for (const fs::path& part : fs::path(library->dlpi_name)) {
          folder /= part;
          if ((part == "site-packages" || part == "dist-packages") &&
              (found.empty() || found.back() != folder)) {
            found.push_back(folder);
          }
        }
        return 0;
      },
      &folders);
  return folders;
}

// Where to look, in order. The empty path stands for the loader's own search.
std::vector<fs::path> SearchFolders(std::string_view package) {
  std::vector<fs::path> folders;
  if (const fs::path home = Environment::Read().cuda_home; !home.empty()) {
    folders = {home / "lib64", home / "lib"};
  }
  folders.emplace_back();
  for (const fs::path& packages : PythonPackageFolders()) {
    folders.push_back(packages / "nvidia/cu13/lib");
    folders.push_back(packages / "nvidia" / package / "lib");
  }
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

void* OpenIn(const fs::path& folder, std::string_view name, int newest_major,
             int flags) {
  for (int major = newest_major; major >= kOldestMajor; --major) {
    const fs::path path = folder / absl::StrCat(name, ".so.", major);
    if (void* library = dlopen(path.c_str(), RTLD_NOW | flags)) return library;
  }
  return nullptr;
}

}  // namespace

void* OpenToolkitLibrary(std::string_view name, std::string_view package,
                         int newest_major) {
  if (void* loaded = OpenIn("", name, newest_major, RTLD_NOLOAD)) return loaded;
  for (const fs::path& folder : SearchFolders(package)) {
    if (void* library = OpenIn(folder, name, newest_major, RTLD_LOCAL))
      return library;
  }
  return nullptr;
}

}  // namespace ferrite::cuda
