#include "ferrite/frontends/onnx/operators/sampling.h"

#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/operand.h"

namespace ferrite::onnx {

Taps LinearTaps(Var sources) {
  const Var low = sources.Op("floor"), part = sources - low, rest = 1 - part;
  return {{low, rest}, {low + 1, part}};
}

Var CubicWeight(Var distance, double coefficient) {
  const double a = coefficient;
  const Var near = (distance * (a + 2) - (a + 3)) * distance * distance + 1;
  const Var far = (((distance - 5) * distance + 8) * distance - 4) * a;
  const Var beyond = Select(distance < 2, far, 0);
  return Select(distance <= 1, near, beyond);
}

Var Sample(Var images, Var which, std::span<const Taps> axes,
           std::string_view combine) {
  struct Pixel {
    std::vector<Operand> indices;
    Var weight, is_inside;
  };
  Tracer& tracer = images.tracer();
  std::vector<Pixel> pixels = {{{which},
                                tracer.Full(1, images.dtype()),
                                tracer.Full(true, DType::kBool)}};
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    const std::vector<Pixel> earlier = std::exchange(pixels, {});
    for (const auto& [position, weight] : axes[axis]) {
      const Var is_after_start = position >= 0,
                is_inside = is_after_start & (position < images.dim(2 + axis));
      const Var index = Select(is_inside, position, 0).Cast(DType::kI32);
      for (Pixel pixel : earlier) {
        pixel.indices.emplace_back(index);
        pixel.weight = pixel.weight * weight.Cast(images.dtype());
        pixel.is_inside = pixel.is_inside & is_inside;
        pixels.push_back(std::move(pixel));
      }
    }
  }
  std::vector<int> indexed = AxesFrom(1, images.rank());
  indexed[0] = 0;
  std::optional<Var> total;
  for (const auto& [indices, weight, is_inside] : pixels) {
    const Var values =
        images.Op("gather", indices, {{"axes", AsSizes(indexed)}});
    const Var weighted = values * weight.Unsqueeze(-1),
              term = Select(is_inside.Unsqueeze(-1), weighted, 0);
    total = total ? total->Op(combine, {term}) : term;
  }
  return *total;
}

}  // namespace ferrite::onnx
