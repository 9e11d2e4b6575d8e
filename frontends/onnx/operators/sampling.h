// Reading an image between its pixels.

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_SAMPLING_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_SAMPLING_H_

#include <span>
#include <string_view>
#include <vector>

#include "ferrite/frontends/onnx/tracer.h"

namespace ferrite::onnx {

// A neighbour along one axis. Its position is a whole number, as a float.
struct Tap {
  Var position, weight;
};
using Taps = std::vector<Tap>;

// The two neighbours of each of `sources`.
Taps LinearTaps(Var sources);

// The weight of cubic convolution at a distance that is not negative.
Var CubicWeight(Var distance, double coefficient);

// Combines, by the operator `combine`, the weighted pixels of `images` at each
// choice of a tap for each spatial axis. Those outside count as zero. The
// images are [N, C, ...], and the result has the shape to which the taps and
// the integers `which` broadcast, and then the channels.
Var Sample(Var images, Var which, std::span<const Taps> axes,
           std::string_view combine = "add");

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_SAMPLING_H_
