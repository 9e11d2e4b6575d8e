#include "ferrite/ir/reserve.h"

#include <cstddef>
#include <exception>
#include <string>
#include <vector>

namespace ferrite {
namespace {

template <typename Container>
bool Reserve(Container& container, size_t size) {
  try {
    container.reserve(size);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

bool TryToReserve(std::vector<std::byte>& bytes, size_t size) {
  return Reserve(bytes, size);
}

bool TryToReserve(std::string& bytes, size_t size) {
  return Reserve(bytes, size);
}

}  // namespace ferrite
