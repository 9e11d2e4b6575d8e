// Gives a GPU whole vectors to copy where an image has few channels, as a
// network's first has three.
//
// The taps along the last axis become channels: a window of 7 by 7 over 3
// channels turns into one of 7 by 1 over 3 * 8, with a zero for the eighth tap.
// To pad the channels instead would make 56 of each row. In the gradient of the
// weights, the batch stands for the channels and the steps for the taps.

#ifndef FERRITE_SCHEDULER_LOWER_WINDOW_ROWS_H_
#define FERRITE_SCHEDULER_LOWER_WINDOW_ROWS_H_

#include <cstdint>
#include <optional>

#include "ferrite/ir/builder.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/lower/convolution.h"
#include "ferrite/scheduler/nest/context.h"

namespace ferrite {

struct WindowRows {
  int axis;  // of the image, which takes in the taps
  // With their zeros.
  int64_t channels, taps;
};

// Empty unless that leaves a good deal less to multiply.
std::optional<WindowRows> FindWindowRows(const Convolution& conv,
                                         const Graph& graph,
                                         const ScheduleContext& context);

// What replaces the convolution `dot`.
Value FoldWindowRows(Builder& builder, const Node& dot, const WindowRows& rows);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_WINDOW_ROWS_H_
