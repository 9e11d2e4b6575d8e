// Hands out the scratch memory of one call to a kernel.

#ifndef FERRITE_CODEGEN_CPU_SUPPORT_ARENA_H_
#define FERRITE_CODEGEN_CPU_SUPPORT_ARENA_H_

#include <cstddef>
#include <cstdint>

namespace ferrite::cpu {

// Where the counts are constants, so are the offsets, and the test folds away.
class Arena {
 public:
  static constexpr int64_t kAlignment = 64;

  Arena(void* memory, int64_t bytes)
      : next_(static_cast<std::byte*>(memory)), left_(bytes) {}

  template <class E>
  __attribute__((always_inline)) E* Take(int64_t count) {
    const int64_t bytes = (count * sizeof(E) + kAlignment - 1) & -kAlignment;
    if (bytes > left_) __builtin_trap();
    left_ -= bytes;
    next_ += bytes;
    return reinterpret_cast<E*>(next_ - bytes);
  }

 private:
  std::byte* next_;
  int64_t left_;
};

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_ARENA_H_
