// Large allocations that fail with a result. Any other failed allocation
// throws, through code that is compiled without exceptions.

#ifndef FERRITE_IR_RESERVE_H_
#define FERRITE_IR_RESERVE_H_

#include <cstddef>
#include <string>
#include <vector>

namespace ferrite {

// These do as `reserve` does, and return false if memory is exhausted.
[[nodiscard]] bool TryToReserve(std::vector<std::byte>& bytes, size_t size);
[[nodiscard]] bool TryToReserve(std::string& bytes, size_t size);

}  // namespace ferrite

#endif  // FERRITE_IR_RESERVE_H_
