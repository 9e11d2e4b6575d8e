// Writes a graph in the text form, which docs/text-form.md describes.

#ifndef FERRITE_IR_TEXT_PRINTER_H_
#define FERRITE_IR_TEXT_PRINTER_H_

#include <string>

#include "ferrite/ir/graph.h"

namespace ferrite {

// One operation to a line, with the types of its results:
//
//   graph f(x: f32[n]) {
//     v0: f32[n] = exp(x)
//     y: f16[n] = cast(v0, dtype=f16)
//     return y
//   }
//
// ParseGraph gives the same graph back, except that every value then has a name
// of its own and no node has an origin. `graph` must be valid.
std::string PrintGraph(const Graph& graph);

}  // namespace ferrite

#endif  // FERRITE_IR_TEXT_PRINTER_H_
