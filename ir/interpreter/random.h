// Seeded random numbers. The standard library's distributions differ between
// implementations, and a seed should mean the same everywhere.

#ifndef FERRITE_IR_INTERPRETER_RANDOM_H_
#define FERRITE_IR_INTERPRETER_RANDOM_H_

#include <cmath>
#include <cstdint>
#include <numbers>

namespace ferrite {

// Steele, Lea and Flood's SplitMix64 generator.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Bits() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  // From `low` to `high`, both included.
  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(Bits() % (high - low + 1));
  }

  // In [0, 1).
  double Uniform() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }

  // With mean 0 and variance 1.
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
    return radius * std::cos(2 * std::numbers::pi * Uniform());
  }

 private:
  uint64_t state_;
};

}  // namespace ferrite

#endif  // FERRITE_IR_INTERPRETER_RANDOM_H_
