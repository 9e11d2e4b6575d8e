// Recognises a dot as ir/composites/convolutions.cc makes it.

#ifndef FERRITE_SCHEDULER_LOWER_CONVOLUTION_H_
#define FERRITE_SCHEDULER_LOWER_CONVOLUTION_H_

#include <optional>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/nest/context.h"

namespace ferrite {

inline constexpr int kChannelAxis = 1;
// The same channels, in the operands of the dot.
inline constexpr int kInputAxis = 3;

struct Convolution {
  // The outputs of one channel of one image, and the points of a window.
  Expr steps() const { return Product(slide->Get<Shape>("steps")); }
  Expr points() const { return Product(slide->Get<Shape>("kernel")); }

  // The gradient of the weights has a whole image for its window.
  bool IsGradient(const ScheduleContext& context) const {
    return !points().is_constant() ||
           points().constant_term() > 16 * context.Hint(steps());
  }

  Value image;
  Value padded;  // it may be the image
  const Node* slide;
  Expr groups;
  Expr outputs, inputs;  // the channels of a group
};

std::optional<Convolution> AsConvolution(const Node& dot, const Graph& graph);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_CONVOLUTION_H_
