// Recognises a dot as ir/composites/convolutions.cc makes it.

#ifndef FERRITE_SCHEDULER_LOWER_CONVOLUTION_H_
#define FERRITE_SCHEDULER_LOWER_CONVOLUTION_H_

#include <optional>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

inline constexpr int kChannelAxis = 1;

struct Convolution {
  // The outputs of one channel of one image, and the points of a window.
  Expr steps() const { return Product(slide->Get<Shape>("steps")); }
  Expr points() const { return Product(slide->Get<Shape>("kernel")); }

  Value image;
  Value padded;  // it may be the image
  const Node* slide;
  Expr groups;
  Expr outputs, inputs;  // the channels of a group
};

std::optional<Convolution> AsConvolution(const Node& dot, const Graph& graph);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_CONVOLUTION_H_
