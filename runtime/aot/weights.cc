#include "ferrite/runtime/aot/weights.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/failure.h"

namespace ferrite::aot {
namespace {

std::string DefaultPath(std::string_view relative) {
  std::string path(PATH_MAX, '\0');
  const ssize_t length = readlink("/proc/self/exe", path.data(), path.size());
  path.resize(path.rfind('/', length) + 1);
  path += relative.substr(relative.rfind('/') + 1);
  return access(path.c_str(), F_OK) == 0 ? path : std::string(relative);
}

}  // namespace

FerriteStatus OpenWeights(const Weights& weights, std::string_view path,
                          std::shared_ptr<const unsigned char>* bytes,
                          FerriteError* error) {
  if (weights.linked != nullptr) {
    *bytes = {std::shared_ptr<void>(), weights.linked};
    return FERRITE_OK;
  }
  const std::string name =
      path.empty() ? DefaultPath(weights.path) : std::string(path);
  const int64_t size = Weights::kStampBytes + weights.bytes;
  const int file = open(name.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return core::Failure(FERRITE_NOT_FOUND, error)
           << "cannot open the weights \"" << name
           << "\": " << std::strerror(errno)
           << "; put them beside the executable, or set "
              "LoadOptions::weights_path";
  }
  const bool is_whole = lseek(file, 0, SEEK_END) == size;
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const int cause = errno;
  close(file);
  if (start == MAP_FAILED) {
    return core::Failure(FERRITE_RESOURCE_EXHAUSTED, error)
           << "cannot map the weights \"" << name
           << "\": " << std::strerror(cause);
  }
  const std::shared_ptr<void> mapping(start,
                                      [size](void* all) { munmap(all, size); });
  if (!is_whole || std::string_view(static_cast<char*>(start),
                                    weights.stamp.size()) != weights.stamp) {
    return core::Failure(FERRITE_INVALID_ARGUMENT, error)
           << "\"" << name
           << "\" is not the whole file of weights that was made with this "
              "library";
  }
  *bytes = {mapping, static_cast<unsigned char*>(start) + Weights::kStampBytes};
  return FERRITE_OK;
}

}  // namespace ferrite::aot
