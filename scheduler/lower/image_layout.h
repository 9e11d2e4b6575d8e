// The layout in which a convolution wants its image.
//
// Convolutions read and write with their channels innermost, and pointwise work
// inherits the layout of what it reads. So a network needs one copy, where an
// image enters it, and that copy fuses with whatever made the image. One that
// ends by enlarging an image leaves that layout while the image is still small.

#ifndef FERRITE_SCHEDULER_LOWER_IMAGE_LAYOUT_H_
#define FERRITE_SCHEDULER_LOWER_IMAGE_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/lower/buffer_assignment.h"
#include "ferrite/scheduler/nest/context.h"

namespace ferrite {

// The channels of one pixel make runs that are too short, if they are fewer.
inline constexpr int64_t kFewChannels = 16;

struct ImageLayout {
  // A value to be stored for this convolution, with its axes in `order`.
  std::optional<Value> staged;
  std::vector<int> order;
  // True if it is then to become a DepthwiseKernel.
  bool is_depthwise = false;
};

// It asks for nothing if `dot` is no convolution.
ImageLayout ChooseImageLayout(const Node& dot, const Graph& graph,
                              const BufferAssignment& assigned,
                              const ScheduleContext& context);

// The sums of gathers, as in interpolation, by which a row-major output is
// enlarged. They are to be stored row-major too.
std::set<int> FindFinalInterpolations(const Graph& graph,
                                      const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_IMAGE_LAYOUT_H_
