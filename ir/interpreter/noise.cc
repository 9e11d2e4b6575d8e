#include "ferrite/ir/interpreter/noise.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <cstdint>
#include <span>
#include <variant>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/float_limits.h"
#include "ferrite/ir/interpreter/as_real.h"
#include "ferrite/ir/interpreter/pointwise.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {

void Noise::Perturb(Tensor& tensor, double relative, double limit) {
  const DType type = tensor.dtype();
  const FloatLimits limits(type);
  const double least_normal = limits.least_normal;
  limit = std::min<double>(limit, limits.greatest);
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    // Drawn for every element, so that opposite trials stay in step.
    const double draw = random_.Uniform() - 0.5;
    const double value = std::get<double>(tensor.Get(i));
    if (value == 0 || !std::isfinite(value)) continue;
    const double error = sign_ * (draw + std::copysign(0.5, draw)) * relative *
                         std::max(std::abs(value), least_normal);
    tensor.Set(i, std::copysign(std::clamp(std::abs(value) + error, 0.0, limit),
                                value));
  }
}

void Noise::Step(Tensor& tensor) {
  constexpr int kTurns = 4;
  const DType type = tensor.dtype();
  const bool is_narrow = ComputeType(type) != type;
  for (int64_t i = turn_ % kTurns; i < tensor.size(); i += kTurns) {
    const int step = random_.Bits() % 2 == 0 ? sign_ : -sign_;
    const double old = AsReal(tensor.Get(i));
    if (!std::isfinite(old) || (is_narrow && old == 0)) continue;
    const uint64_t bits =
        is_narrow ? tensor.GetBits(i) + step : Encode(old + step, type);
    // At the end of its type's range, it would overflow or wrap around.
    const double moved = AsReal(Decode(bits, type));
    if (is_narrow ? std::isfinite(moved) : moved == old + step) {
      tensor.SetBits(i, bits);
    }
  }
}

int FixedPointDigits(std::span<const Tensor* const> tensors) {
  constexpr int kDoubleDigits = 53;
  int highest = INT_MIN, lowest = INT_MAX;
  for (const Tensor* tensor : tensors) {
    for (int64_t i = 0, size = tensor->size(); i < size; ++i) {
      const double value = std::abs(std::get<double>(tensor->Get(i)));
      if (value == 0 || !std::isfinite(value)) continue;
      int exponent = 0;
      const auto digits = static_cast<uint64_t>(
          std::ldexp(std::frexp(value, &exponent), kDoubleDigits));
      highest = std::max(highest, exponent);
      lowest =
          std::min(lowest, exponent - kDoubleDigits + std::countr_zero(digits));
    }
  }
  return highest < lowest ? 0 : highest - lowest;
}

}  // namespace ferrite::interpreter
